"""Decoding text, loading JSON and stripping colour codes: each is done here, and nowhere else."""

import json
from typing import Any

from gate.core.regex import regex

_ANSI_CODE = regex(r"\x1b\[[0-9;?]*[A-Za-z]")


def decode(data: bytes | bytearray) -> str:
    """UTF-8, without its byte order mark. Invalid bytes become U+FFFD, so this never raises."""
    return data.decode("utf-8-sig", "replace")


def strip_ansi(text: str) -> str:
    """The text without a terminal's colour and cursor codes."""
    return _ANSI_CODE.sub("", text)


def load_json(data: bytes | bytearray | str) -> Any:
    """Raises `ValueError`, and nothing else, for whatever is not JSON."""
    try:
        return json.loads(data)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def saved_encoding(start: bytes) -> str:
    """The encoding of a policy, task, skill or transcript that begins with these bytes.

    Those formats accept UTF-16 with a byte order mark, as PowerShell writes it. Use `decode` for anything new.
    """
    return "utf-16" if start[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"


def decode_saved(data: bytes, errors: str = "strict") -> str:
    return data.decode(saved_encoding(data), errors)
