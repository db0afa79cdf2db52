"""Which version each lock file gives to each dependency."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import yaml

from gate.core.digest import digest
from gate.core.regex import regex
from gate.core.text import decode, load_json
from gate.projects.javascript.package import DEPENDENCY_TABLES

_TABLES = (*DEPENDENCY_TABLES, "peerDependencies")
# Such a package can change and keep its version.
_FROM_GIT = regex(r"""(?:git\+|git://|github:|https://codeload\.)[^\s"',}]+""")
_VERSION = regex(r"\d+\.\d+\.\d+\S*")
_PNPM_PACKAGE = regex(r"/?(?:([^:(]+?)[@/])??(\d+\.\d+\.\d+[^(_/]*)(?:[(_].*)?")
_TRAILING_COMMA = regex(r'("(?:\\.|[^"\\])*+")|,(?=\s*[]}])')

Place = tuple[str, ...]
"""Where a package is installed: the member or "", and then each package that it is nested in, and its own name."""


@dataclass
class Lock:
    by_parent: dict[tuple[str, str], set[str]] = field(default_factory=lambda: defaultdict(set))
    """By the parent and the dependency's name. A parent is `name@version`, or a member's folder from the lock's."""
    by_range: dict[tuple[str, str], set[str]] = field(default_factory=lambda: defaultdict(set))
    """By the name and the range that is asked for. Under the range "" are all the versions of that name."""
    names: set[str] = field(default_factory=set)
    unversioned: set[str] = field(default_factory=set)
    """What the lock says that no installed version number can confirm."""

    def versions(self, parent: str, name: str, wanted: str) -> set[str]:
        """Empty if the lock does not say."""
        found = self.by_parent.get((parent, name)) or self.by_range.get((name, wanted.removeprefix("npm:")))
        return found or self.by_range.get((name, ""), set())

    def add(self, parent: str, name: str, version: object) -> None:
        self.names.add(name)
        if _VERSION.fullmatch(str(version)):
            self.by_parent[parent, name].add(plain_version(version))


def plain_version(version: object) -> str:
    return str(version).lstrip("v=").partition("+")[0]


@lru_cache(maxsize=4)
def read_lock(name: str, content: bytes) -> Lock:
    """Of a lock that is binary or damaged, the gate can tell only whether it changed."""
    text = decode(content)
    lock = Lock(unversioned=set(_FROM_GIT.findall(text)))
    try:
        _READERS[name](text, lock)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, yaml.YAMLError):
        return Lock(unversioned={digest(content)})
    return lock


def _read_npm(text: str, lock: Lock) -> None:
    data = load_json(text)
    entries = data["packages"] if "packages" in data else dict(_flat_npm_1(data, ""))
    places = {}
    for path, entry in entries.items():
        place = tuple(part.strip("/") for part in path.split("node_modules/"))
        places[place] = {"name": place[-1], **entry}
    _add_nested(places, lock)


def _flat_npm_1(entry: dict[str, Any], path: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """The first format nests its entries, and does not say which of them the project itself asks for."""
    nested = entry.get("dependencies", {})
    yield path, {"version": entry.get("version"), "dependencies": entry.get("requires", {}) if path else nested}
    for name, inner in nested.items():
        yield from _flat_npm_1(inner, f"{path}/node_modules/{name}")


def _read_bun(text: str, lock: Lock) -> None:
    data = load_json(_TRAILING_COMMA.sub(lambda found: found[1] or "", text))
    workspaces = data.get("workspaces", {})
    folders = {entry.get("name"): folder for folder, entry in workspaces.items() if folder}
    places: dict[Place, dict[str, Any]] = {(folder,): entry for folder, entry in workspaces.items()}
    for path, (resolved, *details) in data.get("packages", {}).items():
        first, *others = re.findall(r"(?:@[^/]*/)?[^/]+", path)
        place = (folders[first], *others) if first in folders and others else ("", first, *others)
        name, _, version = resolved.rpartition("@")
        tables = next((detail for detail in details if isinstance(detail, dict)), {})
        places[place] = {**tables, "name": name, "version": version}
    _add_nested(places, lock)


def _add_nested(places: dict[Place, dict[str, Any]], lock: Lock) -> None:
    """For the locks that lay out node_modules. A dependency is the nearest of its name, as node finds it."""
    for place, entry in places.items():
        is_member = len(place) == 1
        parent = place[0] if is_member else f"{entry['name']}@{entry.get('version')}"
        lock.names.add(place[-1])
        around = [*(place[:depth] for depth in range(len(place), 0, -1)), ("",)]
        for name in {name for table in _TABLES for name in entry.get(table, ())}:
            nearest = next((places[*each, name] for each in around if (*each, name) in places), None)
            if nearest:
                lock.add(parent, name, nearest.get("version"))


def _read_pnpm(text: str, lock: Lock) -> None:
    # A first document, where there are two, locks pnpm itself.
    *_, data = yaml.load_all(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    parents = [(folder.removeprefix("."), entry) for folder, entry in (data.get("importers") or {".": data}).items()]
    for key, entry in (data.get("snapshots") or data.get("packages") or {}).items():
        if package := _PNPM_PACKAGE.fullmatch(key):
            parents.append((f"{package[1]}@{package[2]}", entry))

    for parent, entry in parents:
        for table in DEPENDENCY_TABLES:
            for name, locked in (entry or {}).get(table, {}).items():
                package = _PNPM_PACKAGE.fullmatch(locked["version"] if isinstance(locked, dict) else locked)
                lock.add(parent, name, package and package[2])


def _read_yarn(text: str, lock: Lock) -> None:
    """Yarn's two formats differ only in their quotes and colons."""
    requests: list[tuple[str, str]] = []
    for line in text.splitlines():
        if line.rstrip().endswith(":") and not line.startswith((" ", "#")):
            requests = re.findall(r'(?:^|, )"?(@?[^@", ]+)@(?:npm:)?([^",]*)', line.rstrip()[:-1])
        elif found := re.fullmatch(r'  version:? "?([^"\s]+)"?\s*', line):
            for name, wanted in requests:
                lock.names.add(name)
                if not wanted.startswith(("workspace:", "link:", "portal:")):
                    lock.by_range[name, wanted].add(plain_version(found[1]))
                    # A `resolutions` entry takes the place of the range that a package asks for.
                    lock.by_range[name, ""].add(plain_version(found[1]))


_READERS: dict[str, Callable[[str, Lock], None]] = {
    "package-lock.json": _read_npm,
    "npm-shrinkwrap.json": _read_npm,
    "bun.lock": _read_bun,
    "pnpm-lock.yaml": _read_pnpm,
    "yarn.lock": _read_yarn,
}
