"""Sorts the working tree's ignored files by what they could do to a test run."""

import os
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from gate.core.policy import LOCAL_SETTINGS
from gate.system.git import Repository, split_nul
from gate.system.patterns import Patterns

_PACKAGE_FOLDERS = ("node_modules", "*.egg-info", "*.dist-info", ".eggs", "__pypackages__", ".pixi")
# Built from the sources or installed; a fresh checkout would have to make them again before its tests could run.
_BUILD_PRODUCTS = (
    *_PACKAGE_FOLDERS,
    ".python-version",
    *("*.so", "*.so.*", "*.dylib", "*.pyd", "*.node", "*.mo"),
    *("_version.py", "version.py", "__version__.py", "_version_meson.py", "*_pb2.py", "*_pb2_grpc.py"),
)
_DATABASES = ("*.sqlite", "*.sqlite3", "*.db", "*.sqlite-wal", "*.sqlite3-wal", "*.db-wal")
_LARGEST_DATABASE = 200 << 20
# Caches, reports, editors' files and hooks, which no suite reads.
_INERT = (
    *(".pytest_cache", ".mypy_cache", ".ruff_cache", ".import_linter_cache", ".hypothesis", ".tox", ".nox"),
    *(".benchmarks", ".coverage", ".coverage.*", "coverage.xml", "htmlcov"),
    *(".idea", ".vscode", ".DS_Store", "*.swp", "*~", ".ipynb_checkpoints", ".claude", ".cursor", ".aider*"),
    *(".husky", "pre-push", "post-commit", "*.chained"),
)


@dataclass
class IgnoredFiles:
    borrowed: list[str] = field(default_factory=list)
    """Lent to the subject wherever it is tested. A folder has no trailing slash."""
    bytecode: list[str] = field(default_factory=list)
    foreign: list[str] = field(default_factory=list)
    """No part of the subject, yet able to change its result: a conftest.py, a data file, a build."""

    @property
    def withheld(self) -> list[str]:
        """What a scratch checkout lacks."""
        return [path for path in self.foreign if path not in self.borrowed]


def ignored_files(repo: Repository, borrow: tuple[str, ...]) -> IgnoredFiles:
    listing = split_nul(repo.run("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"))
    wanted = Patterns(borrow)
    refused = Patterns(pattern[1:] for pattern in borrow if pattern.startswith("!"))
    found = IgnoredFiles()
    for entry, following in zip(listing, [*listing[1:], ""], strict=False):
        if entry.endswith("/") and following.startswith(entry) and not is_environment(repo.root / entry):
            continue  # Not ignored itself; git lists it because all that it holds is.
        if found.borrowed and entry.startswith(found.borrowed[-1] + "/"):
            continue
        path = entry.rstrip("/")
        name = path.rpartition("/")[2]
        if wanted.match(entry) or _named(name, _BUILD_PRODUCTS) or is_environment(repo.root / path):
            found.borrowed.append(path)
        elif is_local_file(repo.root, path) and not refused.match(entry):
            found.borrowed.append(path)
            if _named(name, _DATABASES):
                found.foreign.append(entry)  # The suite then runs in a scratch checkout, and writes to a copy.
        elif "__pycache__" in path.split("/"):
            found.bytecode.append(path)
        elif borrow and entry.endswith("/") and (inside := _matching_files(repo.root, path, wanted)):
            found.borrowed += inside
            found.foreign.append(entry)
        elif not any(map(is_inert, path.split("/"))):
            found.foreign.append(entry)
    return found


def is_inert(name: str) -> bool:
    return name == "__pycache__" or _named(name, _INERT)


def holds_packages(folder: Path) -> bool:
    return is_environment(folder) or _named(folder.name, _PACKAGE_FOLDERS)


def is_environment(folder: Path) -> bool:
    return os.path.exists(folder / "pyvenv.cfg") or os.path.isdir(folder / "conda-meta")


def is_local_file(root: Path, path: str) -> bool:
    """Settings or a database that each developer makes for themselves."""
    if not _named(f"/{path}", (*LOCAL_SETTINGS, *_DATABASES)):
        return False
    return (root / path).is_file() and (root / path).stat().st_size <= _LARGEST_DATABASE


def _named(name: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def _matching_files(root: Path, folder: str, wanted: Patterns) -> list[str]:
    paths = (os.path.relpath(f"{parent}/{name}", root) for parent, _, names in os.walk(root / folder) for name in names)
    return [path for path in paths if wanted.match(path)]
