"""Which other parts of a tree some files may use. It reads only text, and errs on the side of a use."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from gate.core.change import SYMLINK
from gate.core.regex import regex
from gate.core.text import decode
from gate.projects.affected.question import is_inert
from gate.projects.inputs.parts import LONGEST_FILE, Part, folders_above
from gate.projects.inputs.whole_repository import code_sees_everything, command_asks_git
from gate.projects.protocol import Suite
from gate.system.git import Repository

_BATCH = 100
# A lock file names every member of its workspace. What a member uses is in its manifest too.
_LOCK = regex(r"(?:\.lock|-lock\.(?:json|yaml)|go\.sum)$")
# What stands between the pieces of `join("..", "api")` or `Path("..") / "api"`.
_JOINT = regex(r"""["'`]\)?\s*[,/]\s*["'`]""")
_RELATIVE_PATH = regex(r"""\.\.(?<![\w.]\.\.)(?!\.)(?=[/"'`]|(?<=cd \.\.)|(?<=-C \.\.)|(?<=/\.\.))(?:/[\w@.-]+)*""")
_OWN_PLACE = regex(r"__file__|__dirname|__filename|import\.meta|cwd\(\)|Getwd|current_dir|CARGO_MANIFEST_DIR")
_STEP_UP = regex(r"\.parent\b|dirname\(|Dir\(|\.pardir\b|\.parents\[(\d{1,3})\]")
_LEAVES_ITS_FOLDER = (
    *(".parent", "dirname(", "filepath.Dir(", ".pardir", '".."', "'..'", "getParent"),
    *("subprocess", "os.system", "child_process", "execa", "os/exec", "process::Command", "ProcessBuilder"),
)
_WALKS_FOLDERS = ("rglob(", "os.walk(", "filepath.Walk", "WalkDir")
_IMPORT = regex(r"""(?m)^\s*(?:from\s+(\w+)|import\s+([\w., ]+))|(?:import\w*\(|plugins\W+|-[pm]\W+)["']?(\w+)""")
_DOTTED_NAME = regex(r"""["'](\w+)(?:[.:][\w.:]+)?["'],?\s*(?:$|[])])""", re.M)


@dataclass
class _Signs:
    paths: set[str] = field(default_factory=set)
    """The files and folders that it names, from the top."""
    leaves_its_folder: bool = False
    """It works out a path, or starts a program."""
    modules: set[str] = field(default_factory=set)
    named: set[Part] = field(default_factory=set)
    """By a package's or a program's name."""
    located: set[Part] = field(default_factory=set)
    """By a piece of their path."""


class References:
    def __init__(self, repo: Repository, tree: str, homes: Mapping[str, Part]) -> None:
        self._repo = repo
        self._tree = tree
        self._homes = homes
        self._parts = list(dict.fromkeys(homes.values()))
        self._below: dict[str, set[Part]] = {}
        for path, part in homes.items():
            for folder in folders_above(path):
                self._below.setdefault(folder, set()).add(part)
        self._known: dict[Part, set[Part]] = {}

    def of(self, part: Part) -> set[Part]:
        if part not in self._known:
            self._known[part] = self._find(part)
        return self._known[part]

    def in_command(self, suite: Suite, command: str) -> set[Part]:
        """For words of the policy's. A path in them may be absolute, or start at the suite's folder."""
        if command_asks_git(command):
            return set(self._parts)
        words = re.split(r"""[\s:=;&|"']+""", command.replace(f"{self._repo.root}/", "../" * suite.prefix.count("/")))
        paths = {_join(suite.folder, word) for word in words if "/" in word or word == ".."}
        return {part for path in paths for part in self._at(path)}

    def _find(self, part: Part) -> set[Part]:
        signs = _Signs()
        for batch in self._texts(part.files):
            for path, text in batch.items():
                if _sees_everything(path, text, part):
                    return set(self._parts)
                signs.paths.update(self._paths_in(path, text, part))
                if path.endswith((".py", ".toml", ".ini", ".cfg")):
                    signs.modules.update(_imported_by(text))
            self._read_names(part, "\n".join(batch.values()), signs)

        used = {other for path in signs.paths for other in self._at(path)}
        for other in self._parts:
            shares_a_language = bool(part.languages & other.languages)
            # Where the folders overlap, a path to the other part needs no step up.
            can_reach = signs.leaves_its_folder or part.suite is None or _overlap(part.place, other.place)
            is_named = other in signs.named and (shares_a_language or can_reach)
            is_imported = bool((signs.modules - part.modules) & other.modules)
            is_loaded = other.is_plug_in and shares_a_language
            if is_named or is_imported or is_loaded or (can_reach and other in signs.located):
                used.add(other)
        return used

    def _texts(self, files: Sequence[str]) -> Iterator[dict[str, str]]:
        entries = self._repo.entries(self._tree)
        paths = [path for path in files if entries[path].mode == SYMLINK or not (is_inert(path) or _LOCK.search(path))]
        for start in range(0, len(paths), _BATCH):
            contents = self._repo.read_files(self._tree, paths[start : start + _BATCH], LONGEST_FILE)
            yield {path: decode(content) for path, content in contents.items() if b"\0" not in content[:8000]}

    def _read_names(self, part: Part, text: str, signs: _Signs) -> None:
        signs.leaves_its_folder |= any(sign in text for sign in _LEAVES_ITS_FOLDER)
        for other in self._parts:
            if other is part:
                continue
            if other not in signs.named and any(_has_name(text, name) for name in other.names - part.names):
                signs.named.add(other)
            if other not in signs.located and _locates(text, part, other):
                signs.located.add(other)

    def _paths_in(self, path: str, text: str, part: Part) -> Iterator[str]:
        folder = posixpath.dirname(path)
        if self._repo.entries(self._tree)[path].mode == SYMLINK:
            # An absolute link may lead back into the repository.
            yield "." if text.startswith("/") else _join(folder, text)
            return

        for relative in set(_RELATIVE_PATH.findall(_JOINT.sub("/", text))) if ".." in text else ():
            from_file = _join(folder, relative)
            targets = [from_file]
            if not self._exists(from_file):
                targets.append(_join(part.place, relative))  # The tests run in the suite's folder.
            yield from (target for target in targets if not _is_inside(target, part.place) or self._homes.get(target))

        for line in text.splitlines() if _OWN_PLACE.search(text) else ():
            if start := _OWN_PLACE.search(line):
                steps = sum(int(number or 0) + 1 for number in _STEP_UP.findall(line))
                is_file = start[0] in ("__file__", "__filename", "import.meta")
                origin = path if is_file else folder if start[0] == "__dirname" else part.place
                target = _join(origin, "../" * steps)
                if not _is_inside(target, part.place):
                    yield "." if target.startswith("..") else target

    def _exists(self, path: str) -> bool:
        """An import may leave out the file's ending, or give that of its compiled form."""
        stem = posixpath.splitext(path)[0]
        endings = (".js", ".ts", ".tsx", ".jsx", ".json")
        is_module = any(name + ending in self._homes for name in (path, stem) for ending in endings)
        return is_module or path in self._homes or path in self._below

    def _at(self, path: str) -> set[Part]:
        """A path that the tree lacks, such as a build's output, stands for the project around it."""
        if path in self._homes:
            return {self._homes[path]}
        if path in self._below:
            return self._below[path]
        around = [part for part in self._parts if part.place != "." and _is_inside(path, part.place)]
        # The name may go on with a wildcard or a variable.
        return {*around, *(part for part in self._parts if part.place.startswith(path))}


def _sees_everything(path: str, text: str, part: Part) -> bool:
    is_source = any(path.endswith(language.suffixes) for language in part.languages)
    is_script = path.endswith((".sh", ".bash")) or text.startswith("#!")
    return code_sees_everything(text) if is_source or is_script else command_asks_git(text)


def _imported_by(text: str) -> Iterator[str]:
    for groups in _IMPORT.findall(text):
        for name in "".join(groups).split(","):
            yield name.strip().partition(" ")[0].partition(".")[0]
    yield from _DOTTED_NAME.findall(text)  # As in Django's INSTALLED_APPS.


def _has_name(text: str, name: str) -> bool:
    word = re.escape(name)
    return name in text and bool(re.search(rf"{word}(?<![\w@/-]{word})(?![\w-])", text))


def _locates(text: str, part: Part, other: Part) -> bool:
    if other.suite and _is_inside(part.place, other.place):
        # It has no folder to be named by, so its files' ending or its toolchain has to do.
        language = other.suite.ecosystem
        if language in part.languages and language is (part.suite and part.suite.ecosystem):
            return False
        programs = (language.program or "python", *(("cargo", "maturin") if ".rs" in language.suffixes else ()))
        endings = "|".join(map(re.escape, language.suffixes))
        return bool(re.search(rf"""(?:{endings})\b|["'`](?:{"|".join(programs)})[\d"'` ]""", text))
    if _is_inside(other.place, part.place):
        wildcards = [f"*{ending}" for language in other.languages - part.languages for ending in language.suffixes]
        if any(sign in text for sign in (*_WALKS_FOLDERS, *wildcards)):
            return True
    names = {other.place, posixpath.basename(other.place)}
    pieces = (re.escape(name) for name in names if name in text)
    # A URL such as "/api/users" is no path. One that follows a dot, a variable or a plus sign may be.
    start = r"""(?:["'`= ]|[.})>]/|[+,] ?["'`]/|\$\w+/)"""
    return any(re.search(rf"""{start}{piece}[/"'`]|(?:cd|-C) {piece}\b""", text) for piece in pieces)


def _join(folder: str, relative: str) -> str:
    return posixpath.normpath(posixpath.join(folder, relative))


def _is_inside(path: str, folder: str) -> bool:
    return folder in (".", path) or path.startswith(f"{folder}/")


def _overlap(one: str, other: str) -> bool:
    return _is_inside(one, other) or _is_inside(other, one)
