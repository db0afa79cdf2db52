"""Finds the JavaScript, Go and Rust suites of a tree. Every cached run does this, so it reads little."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from gate.core.policy import SuitePolicy
from gate.projects.javascript.package import Package
from gate.system.git import Repository

Language = Literal["javascript", "go", "rust"]
MANIFESTS: dict[Language, str] = {"javascript": "package.json", "go": "go.mod", "rust": "Cargo.toml"}
JS_TEST = re.compile(
    r"(?:[._-](?:test|spec)|(?:^|/)test(?:-[^/]*)?|(?:^|/)(?:__tests__|tests?|spec)/.*)\.[cm]?[jt]sx?$"
)
_PROGRAMS: dict[Language, str] = {"javascript": "node", "go": "go", "rust": "cargo"}
_NO_PROJECT = re.compile(
    r"(?:^|/)(?:[._][^/]*|docs?|examples?|samples?|templates?|vendor|third_party|node_modules|site-packages"
    r"|tests?|test_?data|fixtures?|fuzz)/"
)
_RUST_TEST = r"#\[([a-z_]+::)?(rs)?test|^[[:space:]]*//[/!] ?```"


@dataclass(frozen=True)
class NativeSuite(SuitePolicy):
    """Its `command` is only the toolchain's program, so that an upgrade of that voids a cached pass."""

    language: Language = "javascript"

    @property
    def manifest(self) -> str:
        return self.prefix + MANIFESTS[self.language]


def native_suites(repo: Repository, tree: str, listed: str | None = None) -> list[NativeSuite]:
    """All of them, or those of one folder that the policy lists."""
    files = repo.entries(tree)
    names = tuple(MANIFESTS.values())
    manifests = [posixpath.split(path) for path in files if path.endswith(names)]
    found = []
    for language, find in _FINDERS.items():
        prefixes = [f"{folder}/" if folder else "" for folder, name in manifests if name == MANIFESTS[language]]
        prefixes = [p for p in prefixes if ((p[:-1] or ".") == listed if listed else not _NO_PROJECT.search(p))]
        for prefix in sorted(find(repo, tree, prefixes)) if prefixes else ():
            found.append(NativeSuite(prefix[:-1] or ".", _PROGRAMS[language], language=language))
    return found


def _packages(repo: Repository, tree: str, prefixes: list[str]) -> Iterator[str]:
    holders = _owners(filter(JS_TEST.search, repo.entries(tree)), prefixes)
    packages = {p: Package.parse(repo.read_file(tree, f"{p}package.json")) for p in prefixes if not p or p in holders}
    tested = [prefix for prefix, package in packages.items() if package.has_tests]
    for prefix in tested:
        # A script that only starts its members' scripts gives way to them: they report test by test.
        if not (packages[prefix].delegates and any(other != prefix and other.startswith(prefix) for other in tested)):
            yield prefix


def _modules(repo: Repository, tree: str, prefixes: list[str]) -> set[str]:
    return _owners((path for path in repo.entries(tree) if path.endswith("_test.go")), prefixes)


def _workspaces(repo: Repository, tree: str, prefixes: list[str]) -> set[str]:
    def holding(pattern: str, pathspec: str) -> list[str]:
        return repo.grep(tree, ["-E", "-e", pattern], pathspec)

    roots = [path.removesuffix("Cargo.toml") for path in holding(r"^\[workspace[].]", "*Cargo.toml")]
    tops = [
        prefix
        for prefix in prefixes
        if prefix in roots or not any(r in prefixes and prefix.startswith(r) for r in roots)
    ]
    return _owners(holding(_RUST_TEST, "*.rs"), tops)


def _owners(paths: Iterable[str], prefixes: list[str]) -> set[str]:
    """The prefixes that are the nearest to at least one of the paths."""
    deepest_first = sorted(prefixes, key=len, reverse=True)
    folders = {posixpath.dirname(path) + "/" for path in paths}
    nearest = (next(filter(folder.startswith, deepest_first), None) for folder in folders)
    return {prefix for prefix in nearest if prefix is not None}


_FINDERS: dict[Language, Callable[[Repository, str, list[str]], Iterable[str]]] = {
    "javascript": _packages,
    "go": _modules,
    "rust": _workspaces,
}
