"""Which units of a module differ between the map's tree and the subject."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from gate.projects.python.reach.outline import Code, Unit


class Difference(NamedTuple):
    changed: list[Code]
    """New, edited or moved."""
    removed: list[Unit]
    kept: dict[Unit, Code]
    """By its old form, each unit that is the same."""
    old: Sequence[Unit]

    def is_new(self, unit: Unit) -> bool:
        return not any(_identity(each) == _identity(unit) for each in self.old)


def compare(old: Sequence[Unit], new: Sequence[Code]) -> Difference:
    """The order counts, as it does for the fields of a dataclass. That of imports seldom does, and tools sort them."""
    before = sorted(old, key=_imports_first)
    after = sorted(((code.with_digest(), code) for code in new), key=lambda pair: _imports_first(pair[0]))
    matcher = SequenceMatcher(None, list(map(_content, before)), [_content(unit) for unit, _ in after], autojunk=False)
    kept = {}
    for start, new_start, size in matcher.get_matching_blocks():
        for offset in range(size):
            kept[before[start + offset]] = after[new_start + offset][1]

    same = set(kept.values())
    changed = [code for code in new if code not in same]
    # An effect has no name, so an edited one is also a removed one.
    edited = {_identity(code.unit) for code in changed if code.unit.kind != "effect"}
    removed = [unit for unit in old if unit not in kept and _identity(unit) not in edited]
    return Difference(changed, removed, kept, old)


def _identity(unit: Unit) -> object:
    return unit.kind, unit.owner, unit.names


def _content(unit: Unit) -> object:
    return _identity(unit), unit.digest


def _imports_first(unit: Unit) -> tuple[bool, str]:
    return (False, unit.digest) if unit.kind == "import" else (True, "")
