"""The packages that are installed together: a workspace with its members, or one package alone."""

import posixpath
from dataclasses import dataclass
from functools import cache
from typing import Literal

import yaml
from pathspec import GitIgnoreSpec

from gate.core.nested import dig
from gate.core.text import decode
from gate.projects.javascript.package import Package
from gate.system.git import Repository

Manager = Literal["npm", "pnpm", "yarn", "berry", "bun"]
"""`berry` is Yarn 2 and later."""

_LOCKS: dict[str, Manager] = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "npm-shrinkwrap.json": "npm",
    "package-lock.json": "npm",
}
_NAMED: dict[str, Manager] = {manager: manager for manager in _LOCKS.values()}
_LEFT_BY = {"pnpm": ".modules.yaml", "yarn": ".yarn-integrity", "npm": ".package-lock.json"}


@dataclass(frozen=True)
class Members:
    root: str
    """The prefix of the folder in which the package manager installs."""
    packages: dict[str, Package]
    """By prefix, the root's among them."""
    manager: Manager
    lock: str | None
    """The lock file's path."""
    is_plug_and_play: bool

    def prefix_of(self, name: str) -> str | None:
        for prefix, package in self.packages.items():
            if package.fields.get("name") == name:
                return prefix
        return None

    def needed_by(self, prefixes: list[str]) -> list[str]:
        """Those, and the members that they depend on. Each stands after all that it needs."""
        seen: set[str] = set()
        ordered: list[str] = []

        def visit(prefix: str | None) -> None:
            if prefix is None or prefix in seen:
                return
            seen.add(prefix)
            for name in self.packages[prefix].dependencies:
                visit(self.prefix_of(name))
            ordered.append(prefix)

        for prefix in prefixes:
            visit(prefix)
        return ordered

    def used_by(self, suite_prefix: str) -> list[str]:
        """The members whose code the suite in that folder may load."""
        return self.needed_by([prefix for prefix in self.packages if prefix.startswith(suite_prefix)])


@cache
def find_members(repo: Repository, tree: str, prefix: str) -> Members | None:
    """Those of the package in that folder. None if the tree has no package there."""
    entries = repo.entries(tree)
    if f"{prefix}package.json" not in entries:
        return None
    root = prefix
    while not any(root + name in entries for name in _LOCKS) and root:
        root = posixpath.dirname(root.rstrip("/"))
        root = root and f"{root}/"
        if prefix in _packages(repo, tree, root):
            return _members(repo, tree, root)
    return _members(repo, tree, prefix)


@cache
def _members(repo: Repository, tree: str, root: str) -> Members:
    packages = _packages(repo, tree, root)
    named, _, version = str(packages[root].fields.get("packageManager")).partition("@")
    locks = [name for name in _LOCKS if root + name in repo.entries(tree)]

    # Some projects keep the locks of several managers. The one that is named or was used counts.
    def is_in_use(lock: str) -> tuple[bool, bool]:
        trace = repo.root / root / "node_modules" / _LEFT_BY.get(_LOCKS[lock], "none")
        return _LOCKS[lock] == named, trace.exists()

    lock = max(locks, key=is_in_use, default=None)
    if lock:
        manager = _LOCKS[lock]
    elif f"{root}pnpm-workspace.yaml" in repo.entries(tree):
        manager = "pnpm"
    else:
        manager = _NAMED.get(named, "npm")

    if manager == "yarn":
        has_berry_lock = "\n__metadata:" in _text(repo, tree, f"{root}yarn.lock")
        if has_berry_lock or (named == "yarn" and not version.startswith("1.")):
            manager = "berry"
    linker = dig(_yaml(repo, tree, f"{root}.yarnrc.yml"), "nodeLinker") or "pnp"
    return Members(root, packages, manager, lock and root + lock, manager == "berry" and linker == "pnp")


@cache
def _packages(repo: Repository, tree: str, root: str) -> dict[str, Package]:
    entries = repo.entries(tree)
    top = Package.parse(repo.read_file(tree, f"{root}package.json"))
    declared = top.fields.get("workspaces")
    globs = dig(_yaml(repo, tree, f"{root}pnpm-workspace.yaml"), "packages") or dig(declared, "packages") or declared

    patterns = []
    for glob in globs if isinstance(globs, list) else ():
        negation = "!" * str(glob).startswith("!")
        patterns.append(f"{negation}/{posixpath.normpath(str(glob).removeprefix('!'))}/package.json")
    is_member = GitIgnoreSpec.from_lines(patterns).match_file

    packages = {root: top}
    for path in entries:
        is_manifest = path.startswith(root) and path.endswith("/package.json") and "node_modules/" not in path
        if is_manifest and is_member(path.removeprefix(root)):
            packages[path.removesuffix("package.json")] = Package.parse(repo.read_file(tree, path))
    return packages


def _text(repo: Repository, tree: str, path: str) -> str:
    return decode(repo.read_file(tree, path) or b"") if path in repo.entries(tree) else ""


def _yaml(repo: Repository, tree: str, path: str) -> object:
    try:
        return yaml.load(_text(repo, tree, path), yaml.BaseLoader)
    except yaml.YAMLError:
        return None  # The package manager says what is wrong with it.
