"""What a Cargo.toml says about its crate and its tests."""

import tomllib
from collections import Counter
from collections.abc import Callable
from typing import Any

from gate.core.nested import dig
from gate.core.regex import regex

# The lines that take tests out of a run.
_SWITCH = regex(r"\s*(?:(?:test|doctest|harness|autotests)\s*=\s*false|(?:required-features|default-members)\s*=.*\])")


def parse(text: str) -> dict[str, Any] | None:
    """None if it is not TOML 1.0. Cargo then reports the mistake, or reads the newer syntax that it is."""
    try:
        return tomllib.loads(text.removeprefix("\ufeff"))
    except tomllib.TOMLDecodeError:
        return None


def crate_name(text: str) -> str | None:
    name = dig(parse(text), "package", "name")
    return name if isinstance(name, str) else None


def leaves_members_out(text: str) -> bool:
    """Whether it is a workspace of which a plain `cargo test` may test only a part, though nobody chose which."""
    manifest = parse(text)
    if manifest is None:
        return True  # `--workspace` does a single crate no harm, and no member may go untested.
    return "workspace" in manifest and dig(manifest, "workspace", "default-members") is None


def with_old_harness(path: str, old: str, new: str, exists: Callable[[str], bool]) -> str:
    folder = path.removesuffix("Cargo.toml")
    dropped_members = _members(old) - _members(new)
    if any(exists(f"{folder}{member}/Cargo.toml") for member in dropped_members):
        return old
    added_switches = _switches(new) - _switches(old)
    return "".join(line for line in new.splitlines(keepends=True) if line.rstrip("\r\n") not in added_switches)


def _switches(text: str) -> Counter[str]:
    return Counter(filter(_SWITCH.match, text.splitlines()))


def _members(text: str) -> set[str]:
    members = dig(parse(text), "workspace", "members")
    return set(map(str, members)) if isinstance(members, list) else set()
