"""Compares node_modules with what a tree asks for, by following each dependency as node would.

This reads only the packages' own manifests, so it holds whichever manager installed them.
"""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gate.projects.javascript.locks import Lock, plain_version, read_lock
from gate.projects.javascript.members import Members
from gate.projects.javascript.package import Package
from gate.system.git import Repository

_SOURCES = ("*.js", "*.[cm]js", "*.jsx", "*.ts", "*.[cm]ts", "*.tsx", "*.vue", "*.svelte")


def lock_of(repo: Repository, tree: str, members: Members) -> Lock:
    if members.lock is None:
        return Lock()
    return read_lock(members.lock.removeprefix(members.root), repo.read_file(tree, members.lock) or b"")


class Comparison:
    def __init__(self, repo: Repository, tree: str, members: Members, earlier: Members | None, checkout: Path) -> None:
        """`earlier` are the members before the change. `checkout` is the folder that holds the node_modules."""
        self._repo = repo
        self._tree = tree
        self._members = members
        self._earlier = earlier.packages if earlier else {}
        self._checkout = checkout
        self._lock = lock_of(repo, tree, members)
        self._reached: set[str] = set()
        self._seen: dict[str, Package] = {}
        self._waiting: list[tuple[Path, Package]] = []

    def differences(self, suite_prefix: str) -> Iterator[str]:
        prefixes = list(dict.fromkeys([*self._members.used_by(suite_prefix), self._members.root]))
        for prefix in prefixes:
            yield from self._of_member(prefix)
        while self._waiting:
            yield from self._of_package(*self._waiting.pop())
        for prefix in prefixes:
            yield from self._undeclared(prefix)

    def _of_member(self, prefix: str) -> Iterator[str]:
        package = self._members.packages[prefix]
        parent = prefix.removeprefix(self._members.root).rstrip("/")
        for name, wanted in (package.table("peerDependencies") | package.dependencies).items():
            installed = self._find(self._checkout / prefix, name)
            if installed is None:
                if name in package.required:
                    yield f"{name} is not installed, and {prefix}package.json needs it"
            elif self._members.prefix_of(name) is None or self._lock.by_parent.get((parent, name)):
                yield from self._against_lock(parent, name, wanted, installed)
                if self._range_counts(prefix, name) and not _satisfies(installed.version, wanted):
                    yield f"{name} is {installed.version}, and {prefix}package.json asks for {wanted}"

    def _of_package(self, folder: Path, package: Package) -> Iterator[str]:
        parent = f"{package.fields.get('name')}@{package.version}"
        if package.fields.get("bundleDependencies") or package.fields.get("bundledDependencies"):
            return  # They come in its own archive, whatever the lock says of their names.
        for name in package.table("peerDependencies"):
            self._find(folder, name)
        for name, wanted in (package.table("dependencies") | package.table("optionalDependencies")).items():
            installed = self._find(folder, name)
            if installed:
                yield from self._against_lock(parent, name, wanted, installed)
            elif name in package.required and self._lock.versions(parent, name, wanted):
                yield f"{name} is not installed, and {parent} needs it"

    def _against_lock(self, parent: str, name: str, wanted: str, installed: Package) -> Iterator[str]:
        locked = self._lock.versions(parent, name, wanted)
        if locked and plain_version(installed.version) not in locked:
            yield f"{name} is {installed.version}, and {self._members.lock} has {' or '.join(sorted(locked))}"

    def _range_counts(self, prefix: str, name: str) -> bool:
        """A lock is the finer rule, unless the change edits the range and may have left the lock behind."""
        fields = self._members.packages[self._members.root].fields
        overrides = json.dumps([fields.get(key) for key in ("overrides", "resolutions", "pnpm")])
        wanted = self._members.packages[prefix].dependencies.get(name)
        if wanted is None or re.search(rf'["/>]{re.escape(name)}["@]', overrides):
            return False
        return name not in self._lock.names or wanted != self._asked_before(prefix).get(name)

    def _undeclared(self, prefix: str) -> Iterator[str]:
        """What the code imports and finds here, though an install from this tree might not bring it."""
        package = self._members.packages[prefix]
        removed = self._asked_before(prefix).keys() - package.dependencies.keys()
        # Where nothing at all is declared, the packages are put there in some other way.
        is_managed = self._members.lock or any(each.dependencies for each in self._members.packages.values())
        names = []
        for name in _names_in(self._checkout / prefix / "node_modules"):
            is_brought = name in self._reached or name in self._lock.names or self._members.prefix_of(name) is not None
            # pnpm shows a package only what it declares.
            is_hidden = name in removed and self._members.manager == "pnpm"
            if is_hidden or (not is_brought and (is_managed or name in removed)):
                names.append(name)
        for name in names:
            imports = rf"""(from|import|require)[ (]*["']{name.replace(".", "[.]")}["'/]"""
            if self._repo.grep(self._tree, ["-E", "-e", imports], *(prefix + glob for glob in _SOURCES)):
                yield f"{name} is installed and imported, and {prefix}package.json does not ask for it"

    def _asked_before(self, prefix: str) -> dict[str, str]:
        return self._earlier[prefix].dependencies if prefix in self._earlier else {}

    def _find(self, folder: Path, name: str) -> Package | None:
        """The package that code in that folder gets by that name. It is then compared in its turn."""
        # This runs for every edge between two packages, and pathlib would take most of the time.
        for around in self._folders_around(str(folder)):
            place = f"{around}/node_modules/{name}"
            if not os.path.isfile(f"{place}/package.json"):
                continue
            with suppress(OSError):
                package = self._package_in(os.path.realpath(place))
                self._reached.add(name)
                return package
        return None

    def _folders_around(self, folder: str) -> Iterator[str]:
        """The nearest first. From inside the checkout, they end at its top."""
        yield folder
        while folder not in (str(self._checkout), "/"):
            folder = os.path.dirname(folder)
            yield folder

    def _package_in(self, folder: str) -> Package:
        if folder not in self._seen:
            real = Path(folder)
            self._seen[folder] = Package.parse((real / "package.json").read_bytes())
            # A link out of every node_modules leads to a member, or to a project that the user has linked.
            if "node_modules" in real.parts:
                self._waiting.append((real, self._seen[folder]))
        return self._seen[folder]


def _names_in(node_modules: Path) -> list[str]:
    names = []
    for manifest in (*node_modules.glob("[!.@]*/package.json"), *node_modules.glob("@*/*/package.json")):
        names.append(os.path.relpath(manifest.parent, node_modules))
    return names


def _satisfies(version: str, wanted: str) -> bool:
    from semantic_version import NpmSpec, Version

    try:
        return wanted in ("", "*") or Version(plain_version(version)) in NpmSpec(wanted)
    except (ValueError, AttributeError):
        return True  # A tag, a path or an address says nothing of the version.
