"""JSON that the gate stored, back into dataclasses. The annotations say which types are right."""

from typing import TypeVar

Stored = TypeVar("Stored")


def from_stored(kind: type[Stored], data: object) -> Stored:
    """Raises `ValueError`, which names the field. Unknown keys are passed over, since later releases may add some.

    It takes what `load_json` gave: msgspec's own decoder refuses the lone surrogates of odd file names.
    """
    import msgspec  # It takes 17 ms, so nothing on the path of an already verified tree may call this.

    try:
        return msgspec.convert(data, kind)
    except msgspec.ValidationError as error:
        raise ValueError(str(error)) from None
