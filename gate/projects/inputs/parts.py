"""Splits a tree into parts, each with the names by which the rest can refer to it."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from gate.core.regex import regex
from gate.core.text import decode
from gate.projects.protocol import Ecosystem, Suite
from gate.system.git import Repository

MANIFEST = regex(r"(?:^|/)(?:package\.json|go\.mod|Cargo\.toml|pyproject\.toml|setup\.(?:py|cfg))$")
LONGEST_FILE = 1_000_000
_DECLARED_NAME = regex(r"""(?m)(?:^module\s+"?|"name"\s*:\s*"|\bname\s*=\s*["']?)([\w@][\w@./~-]*)""")
_PROGRAMS = regex(r"""(?m)^\[[\w.]*scripts\]\n((?:[^\[\n].*\n?|\n)*)|"bin"\s*:\s*\{([^}]*)\}""")
_KEY = regex(r"""([\w-]+)["']?\s*(?:=|:\s*")""")
_PLUG_IN = regex(r"pytest11|entry.points|poetry\.plugins")
_NEVER_IMPORTED = {"conftest", "setup", "noxfile", "manage", "__init__", "__main__"}


@dataclass(eq=False)
class Part:
    """A suite's own files, or else shared ones: a package with no tests, a folder, or a file at the top."""

    place: str
    suite: Suite | None = None
    files: list[str] = field(default_factory=list)
    languages: set[Ecosystem] = field(default_factory=set)
    names: set[str] = field(default_factory=set)
    """Those of its packages and programs."""
    modules: set[str] = field(default_factory=set)
    """What Python could import from it."""
    is_plug_in: bool = False
    """Once it is installed, it can be loaded without being named."""


def split(repo: Repository, tree: str, suites: Sequence[Suite], ecosystems: Sequence[Ecosystem]) -> dict[str, Part]:
    """Each file's part."""
    entries = repo.entries(tree)
    manifests = repo.read_files(tree, filter(MANIFEST.search, entries), LONGEST_FILE)
    packages = {posixpath.dirname(path) for path in manifests}
    by_folder: dict[str, list[Suite]] = {}
    for suite in suites:
        by_folder.setdefault(suite.folder, []).append(suite)

    parts: dict[Suite | str, Part] = {}
    homes = {}
    for path in entries:
        folders = list(folders_above(path))
        owner = _owner(path, folders, by_folder)
        if owner:
            part = parts.setdefault(owner, Part(owner.folder, owner))
        else:
            place = next((folder for folder in folders if folder in packages), path.partition("/")[0])
            part = parts.setdefault(place, Part(place))
        part.files.append(path)
        part.languages.update(each for each in ecosystems if path.endswith(each.suffixes))
        homes[path] = part

    for part in parts.values():
        _name(part, manifests)
    return homes


def folders_above(path: str) -> Iterator[str]:
    """The nearest first. The top is "."."""
    while path := posixpath.dirname(path):
        yield path
    yield "."


def _owner(path: str, folders: list[str], by_folder: dict[str, list[Suite]]) -> Suite | None:
    for folder in folders:
        here = by_folder.get(folder, [])
        # Every file lies in a suite at the top, and suites may share a folder. There only code is plainly one's own.
        if len(here) == 1 and folder != ".":
            return here[0]
        if here:
            return next((suite for suite in here if path.endswith(suite.ecosystem.suffixes)), None)
    return None


def _name(part: Part, manifests: dict[str, bytes]) -> None:
    for path, content in manifests.items():
        if (posixpath.dirname(path) or ".") != part.place:
            continue
        text = decode(content)
        declared = _DECLARED_NAME.findall(text)
        # Cargo.toml also names its library and its programs. Elsewhere, later names are those of authors.
        part.names.update(declared if path.endswith("Cargo.toml") else declared[:1])
        part.names.update(name for tables in _PROGRAMS.findall(text) for name in _KEY.findall("".join(tables)))
        part.is_plug_in |= bool(_PLUG_IN.search(text))
    part.names |= {name.replace("-", "_") for name in part.names} | {name.replace("_", "-") for name in part.names}

    # Any folder that is not inside a package may be on the import path.
    sources = {path for path in part.files if path.endswith(".py")}
    for path in sources:
        words = path.removesuffix(".py").split("/")
        for depth, word in enumerate(words, 1):
            part.modules.add(word)
            if "/".join([*words[:depth], "__init__.py"]) in sources:
                break
    part.modules -= _NEVER_IMPORTED
