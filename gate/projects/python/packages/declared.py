"""The packages that a tree asks for: in a lock file, in pyproject.toml, in requirements files, or for its wrapper."""

import posixpath
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Literal

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from gate.core.errors import CannotVerify
from gate.core.nested import dig
from gate.core.regex import regex
from gate.core.text import decode_saved
from gate.projects.python.packages.requirements import RequirementsFile, parse
from gate.projects.python.wrappers import find_wrappers
from gate.system.git import Repository

LOCK_FILES = {"uv.lock": "uv", "poetry.lock": "poetry", "pdm.lock": "pdm"}
_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")
_REQUIREMENTS_FILE = regex(r"(?:tests?/)?(?:requirements/[\w.-]+|[\w.-]*requirements[\w.-]*)\.txt")
_MAIN_FILES = ("requirements.txt", "requirements/base.txt", "requirements/common.txt", "requirements/main.txt")
_FOR_TESTS = regex(r"(?<![a-z])(?:tests?|testing|dev|devel|develop|development|local)(?![a-z])")
_LOCAL_SOURCES = {"editable", "virtual", "directory"}


@dataclass
class Group:
    """Requirements that are installed together."""

    kind: Literal["main", "extra", "group", "file", "wrapper"]
    name: str
    file: str
    requirements: list[Requirement]
    constraints: list[Requirement] = field(default_factory=list)
    is_required: bool = False
    """No test can be expected to run without it."""
    is_for_tests: bool = False
    """A new environment gets it."""


@dataclass
class Declared:
    prefix: str
    """That of the folder which has the lock file, or else the other declarations."""
    lock_file: str | None = None
    locked: dict[str, set[str]] = field(default_factory=dict)
    """By name: the versions, of which a platform gets one. A commit of a git dependency counts as a version."""
    groups: list[Group] = field(default_factory=list)
    own_names: set[str] = field(default_factory=set)
    """The project and its workspace's members."""
    overridden: set[str] = field(default_factory=set)
    """The packages whose locked version may contradict a requirement on purpose."""
    is_complete: bool = True
    """No program, such as setup.py, works out further requirements."""
    is_installable: bool = False
    files: list[str] = field(default_factory=list)
    """All that were read."""

    @property
    def manager(self) -> str:
        return LOCK_FILES[posixpath.basename(self.lock_file)] if self.lock_file else "pip"

    @property
    def names(self) -> set[str]:
        return {canonicalize_name(each.name) for group in self.groups for each in group.requirements}


@lru_cache(maxsize=64)
def declared_by(repo: Repository, tree: str, suite_prefix: str) -> Declared:
    """Raises `CannotVerify` for a lock file that cannot be read."""
    reader = _Reader(repo, tree, _home_of(repo, tree, suite_prefix))
    declared = reader.declared
    members = reader.add_lock()
    for prefix in dict.fromkeys([declared.prefix, *members]):
        # Another member of the workspace need not be installed for this one's tests.
        is_own = prefix == suite_prefix or suite_prefix not in members
        reader.add_pyproject(prefix, is_required=is_own and (prefix == declared.prefix or prefix == suite_prefix))
    if declared.lock_file is None:
        reader.add_requirements_files()
    reader.add_wrapper(suite_prefix)
    return declared


def _home_of(repo: Repository, tree: str, suite_prefix: str) -> str:
    """The nearest folder with a lock file, or else with any declaration."""
    files = repo.entries(tree)
    parts = suite_prefix.split("/")[:-1]
    prefixes = ["".join(f"{part}/" for part in parts[:depth]) for depth in range(len(parts), -1, -1)]
    for prefix in prefixes:
        if any(prefix + name in files for name in LOCK_FILES):
            return prefix
        if prefix + "requirements.txt" in files:
            return prefix
    return next((prefix for prefix in prefixes if any(prefix + name in files for name in _MANIFESTS)), suite_prefix)


class _Reader:
    def __init__(self, repo: Repository, tree: str, prefix: str) -> None:
        self.declared = Declared(prefix)
        self._repo, self._tree = repo, tree
        self._files = repo.entries(tree)
        self._has_main_group = False

    def add_lock(self) -> list[str]:
        """Returns the prefixes of the workspace's members."""
        declared = self.declared
        locks = [declared.prefix + name for name in LOCK_FILES if declared.prefix + name in self._files]
        if not locks:
            return []
        declared.lock_file = locks[0]
        members = []
        locked: dict[str, set[str]] = defaultdict(set)
        try:
            for package in tomllib.loads(self._text(locks[0])).get("package", ()):
                name, source = canonicalize_name(package["name"]), package.get("source", {})
                if _LOCAL_SOURCES & {*source, source.get("type")} or "path" in package:
                    declared.own_names.add(name)
                    members += [source[kind] for kind in _LOCAL_SOURCES if kind in source]
                else:
                    commit = source.get("resolved_reference") or package.get("revision")
                    commit = commit or source.get("git", "").partition("#")[2]
                    locked[name] |= set(filter(None, [package["version"], commit]))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            next_step = f"Resolve any conflict in it, or make it anew with `{declared.manager} lock`."
            raise CannotVerify(f"{locks[0]} cannot be read: {error}", next_step, "wrong-dependencies") from error
        declared.locked = dict(locked)
        folders = (posixpath.normpath(declared.prefix + member) for member in members)
        return ["" if folder == "." else f"{folder}/" for folder in folders]

    def add_pyproject(self, prefix: str, *, is_required: bool) -> None:
        declared, path = self.declared, f"{prefix}pyproject.toml"
        try:
            settings = tomllib.loads(self._text(path))
        except (ValueError, RecursionError):
            settings = {}  # The test runner reports a broken file.
        project, poetry = _table(settings, "project"), _table(settings, "tool", "poetry")
        has_script = bool(self._text(f"{prefix}setup.py")) | ("install_requires" in self._text(f"{prefix}setup.cfg"))
        if name := project.get("name") or poetry.get("name"):
            declared.own_names.add(canonicalize_name(str(name)))
        declared.is_installable |= has_script or bool(name and "build-system" in settings)
        if (has_script and not project) or "dependencies" in _list(project.get("dynamic")):
            declared.is_complete = declared.lock_file is not None
        self._has_main_group |= has_script or "dependencies" in project or "dependencies" in poetry

        overrides = parse(_list(dig(settings, "tool", "uv", "override-dependencies")))
        names = [*(each.name for each in overrides), *_table(settings, "tool", "pdm", "resolution", "overrides")]
        declared.overridden.update(map(canonicalize_name, names))

        main = parse(_list(project.get("dependencies"))) or _poetry_names(_table(poetry, "dependencies"))
        declared.groups.append(Group("main", "main", path, main, is_required=is_required, is_for_tests=True))
        for kind, name, requirements in _optional_groups(settings):
            declared.groups.append(Group(kind, name, path, requirements, is_for_tests=bool(_FOR_TESTS.search(name))))

    def add_requirements_files(self) -> None:
        prefix = self.declared.prefix
        names = [path.removeprefix(prefix) for path in self._files if path.startswith(prefix) and path.endswith(".txt")]
        for name in filter(_REQUIREMENTS_FILE.fullmatch, names):
            file = RequirementsFile([f"-r {name}"], prefix, self._text)
            is_main = name in _MAIN_FILES
            group = Group("file", name, prefix + name, file.requirements, file.constraints)
            # Beside a package's own list, a requirements.txt may well be for its docs.
            group.is_required = is_main and not self._has_main_group
            group.is_for_tests = is_main or bool(_FOR_TESTS.search(name))
            self.declared.groups.append(group)

    def add_wrapper(self, suite_prefix: str) -> None:
        for wrapper in find_wrappers(self._repo, self._tree, suite_prefix):
            for group in self.declared.groups:
                group.is_for_tests |= group.kind in ("extra", "group") and group.name in wrapper.extras
            if wrapper.requirements and self.declared.lock_file is None:
                file = RequirementsFile(wrapper.requirements, suite_prefix, self._text)
                source = wrapper.files[0]
                self._text(source)
                group = Group("wrapper", source, source, file.requirements, file.constraints, is_for_tests=True)
                self.declared.groups.append(group)
                return

    def _text(self, path: str) -> str:
        if path not in self._files:
            return ""
        self.declared.files.append(path)
        return decode_saved(self._repo.read_file(self._tree, path) or b"", "replace")  # `pip freeze >` may be UTF-16.


def _optional_groups(settings: dict[str, Any]) -> Iterator[tuple[Literal["extra", "group"], str, list[Requirement]]]:
    for name, lines in _table(settings, "project", "optional-dependencies").items():
        yield "extra", name, parse(_list(lines))
    for table in (_table(settings, "dependency-groups"), _table(settings, "tool", "pdm", "dev-dependencies")):
        for name in table:
            yield "group", name, parse(_group_lines(table, name))
    if lines := _list(dig(settings, "tool", "uv", "dev-dependencies")):
        yield "group", "dev", parse(lines)
    poetry = _table(settings, "tool", "poetry")
    for name in _table(poetry, "group"):
        yield "group", name, _poetry_names(_table(poetry, "group", name, "dependencies"))
    if "dev-dependencies" in poetry:
        yield "group", "dev", _poetry_names(_table(poetry, "dev-dependencies"))


def _group_lines(table: dict[str, Any], name: str) -> Iterator[str]:
    others = {key: value for key, value in table.items() if key != name}  # A group cannot include itself.
    for line in _list(table.get(name)):
        if isinstance(line, str):
            yield line
        else:
            yield from _group_lines(others, str(dig(line, "include-group")))


def _poetry_names(table: dict[str, Any]) -> list[Requirement]:
    """Poetry has a syntax of its own for versions, and its lock has them. Only what every platform gets counts."""
    names = []
    for name, wanted in table.items():
        is_plain = isinstance(wanted, str) or (isinstance(wanted, dict) and wanted.keys() <= {"version", "extras"})
        if is_plain and name != "python":
            names.append(name)
    return parse(names)


def _table(settings: object, *keys: str) -> dict[str, Any]:
    table = dig(settings, *keys)
    return table if isinstance(table, dict) else {}


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
