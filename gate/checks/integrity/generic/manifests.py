"""Manifests name both the dependencies, which belong to the code, and the tests to run, which do not."""

import json
import re
import tomllib
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from gate.projects.javascript.package import Package

_SWITCH = re.compile(
    r"\s*(?:(?:test|doctest|harness|autotests)\s*=\s*false|(?:required-features|default-members)\s*=.*\])"
)


def with_old_harness(path: str, old: str, new: str, exists: Callable[[str], bool]) -> str:
    """The new manifest with the old one's choice of tests. `exists` tells whether the new tree has a path."""
    if path.endswith("package.json"):
        return _package(old, new)
    before, now = (Counter(filter(_SWITCH.match, text.splitlines())) for text in (old, new))
    lost = _members(old) - _members(new) if new else set()
    if any(exists(f"{path.removesuffix('Cargo.toml')}{member}/Cargo.toml") for member in lost):
        return old
    return "".join(line for line in new.splitlines(keepends=True) if line.rstrip("\r\n") not in now - before)


def harness_text(package: Package) -> str:
    return f"{package.script()}\n{json.dumps(package.fields.get('jest'), sort_keys=True)}"


def _package(old: str, new: str) -> str:
    before, now = Package.parse(old.encode()), Package.parse(new.encode())
    if harness_text(before) == harness_text(now):
        return new
    fields = {key: value for key, value in now.fields.items() if key not in ("scripts", "jest")}
    return json.dumps(fields | {key: before.fields[key] for key in ("scripts", "jest") if key in before.fields})


def _members(text: str) -> set[str]:
    with suppress(ValueError, LookupError, TypeError):
        return set(map(str, tomllib.loads(text)["workspace"]["members"]))
    return set()
