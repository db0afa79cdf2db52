"""Which file of the tree each name in a coverage report stands for. A name that could be two files stands for none."""

import os
import posixpath
from collections import Counter, defaultdict
from collections.abc import Collection
from itertools import takewhile
from pathlib import Path

from gate.checks.coverage.reports import Report

_INSTALLED = {"node_modules", "site-packages", "dist-packages", "vendor"}


def paths_in(report: Report, file: Path, top: Path, tree: Collection[str]) -> dict[str, str]:
    """By name, the path from the top of the checkout. `file` is where the report lies."""
    spellings = {name: {_joined(source, name) for source in report.sources or [""]} for name in report.hits}
    places = _Places({each for group in spellings.values() for each in group}, file, top, tree)
    # Some tools name a source that is no folder at all.
    bare = _Places({_joined("", name) for name in report.hits}, file, top, tree)
    has_real_source = any(os.path.isabs(source) and os.path.isdir(source) for source in report.sources)
    paths = {}
    for name, group in spellings.items():
        found = {place for each in group if (place := places.find(each))}
        if not found and not has_real_source and (place := bare.find(_joined("", name))):
            found = {place}
        if len(found) == 1:
            paths[name] = found.pop()
    return paths


def _joined(source: str, name: str) -> str:
    parts = (part.removeprefix("file://").replace("\\", "/") for part in (source, name))
    return posixpath.normpath(posixpath.join(*parts))


class _Places:
    """A tool writes all of a report's names from one folder, so the names together show which it was."""

    def __init__(self, names: set[str], file: Path, top: Path, tree: Collection[str]) -> None:
        self._top = os.path.realpath(top)
        self._tree = tree
        self._homes = [os.path.relpath(folder, top) for folder in file.parents if folder.is_relative_to(top)]
        """The report's folder and those above it, the nearest first."""
        self._by_file_name: dict[str, list[str]] = defaultdict(list)
        for path in tree:
            self._by_file_name[posixpath.basename(path)].append(path)
        self._roots = {name: self._possible_roots(name) for name in names if not posixpath.isabs(name)}
        self._votes = Counter(root for roots in self._roots.values() for root in roots)
        self._moved = self._without_foreign_prefix(names)

    def find(self, name: str) -> str | None:
        """A file that exists is that file, even where it is not the tree's: a build, a package, another checkout."""
        if posixpath.isabs(name) and os.path.exists(name):
            folder, file_name = os.path.split(name)
            return os.path.relpath(os.path.join(os.path.realpath(folder), file_name), self._top)
        roots = self._roots.get(name)
        if not roots:
            return self._moved.get(name)
        most = max(self._votes[root] for root in roots)
        likeliest = [home for home in self._homes if home in roots and self._votes[home] == most]
        if likeliest:
            return _joined(likeliest[0], name)
        # A package's report does not speak for a file of another package.
        package = next((home for home in self._homes if self._votes[home]), ".")
        is_in_reach = package == "." or roots[0].startswith(f"{package}/")
        return _joined(roots[0], name) if len(roots) == 1 and is_in_reach else None

    def _possible_roots(self, name: str) -> list[str]:
        homes = [home for home in self._homes if os.path.isfile(os.path.join(self._top, _joined(home, name)))]
        alike = self._by_file_name.get(posixpath.basename(name), ())
        others = [path.removesuffix(f"/{name}") for path in alike if path.endswith(f"/{name}")]
        return list(dict.fromkeys([*homes, *others]))

    def _without_foreign_prefix(self, names: set[str]) -> dict[str, str]:
        """For a suite that ran in a container, and for Go's import paths. Every name must have the prefix."""
        columns = zip(*(name.split("/")[:-1] for name in names), strict=False)
        shared = [column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns)]
        is_foreign = bool(shared) and (not shared[0] or "." in shared[0].strip("."))
        is_in_checkout = "/".join([*shared, ""]).startswith(f"{self._top}/")
        if not is_foreign or is_in_checkout or not _INSTALLED.isdisjoint(shared):
            return {}
        readings = []
        for length in range(1, len(shared) + 1):
            for home in self._homes:
                paths = {name: _joined(home, name.split("/", length)[-1]) for name in names}
                readings.append({name: path for name, path in paths.items() if path in self._tree})
        return max(readings, key=len, default={})
