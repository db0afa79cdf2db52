"""Finds the linters that a change loosens: by their settings, by their script, or by comments in the code."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache, cached_property

from gate.checks.context import RunContext
from gate.checks.integrity.lint.settings import loosening, settings_in, with_old_section
from gate.core.regex import regex
from gate.projects import ECOSYSTEMS
from gate.projects.layout import is_in_tests
from gate.projects.linters import Linter
from gate.projects.manifests import package_scripts
from gate.projects.protocol import Ecosystem
from gate.projects.reading.trees import decode, encode
from gate.repo.changes import tree_of
from gate.system.git import split_nul

# Where a project says which tools it runs.
_TOOL_LISTS = (
    "*.toml",
    "*.cfg",
    "*.ini",
    "*package.json",
    "*requirements*.txt",
    "*Makefile",
    "*justfile",
    "*.y*ml",
    "*.sh",
    "README*",
    "CONTRIBUTING*",
    "AGENTS.md",
    "CLAUDE.md",
)
_SUPPRESSING_WORDS = "[nN][oO][qQ][aA]|ignore|lint|allow|expect|check|pyright|mypy|ruff"
_IGNORES_STATUS = regex(r"\|\|\s*(?:true|:|exit 0|echo)|;\s*(?:true|exit 0)")


@dataclass
class Loosening:
    ecosystem: Ecosystem
    linter: Linter
    folder: str
    """Where the tool runs: "" or a path with its closing slash."""
    rows: dict[str, list[str]] = field(default_factory=dict)
    """By file, what was loosened."""
    line: int | None = None
    """Of the first new suppression, where that is what the first file has."""
    undone: dict[str, bytes | None] = field(default_factory=dict)
    """The edits that take it out of the subject."""
    on_base: dict[str, bytes | None] = field(default_factory=dict)
    """The edits that show the errors which the base had suppressed on lines that the change rewrote."""
    targets: tuple[str, ...] = ()
    is_switched_off: bool = False
    """The project's script no longer runs the tool, or no longer fails with it."""


class _Files:
    """Read once for all the linters."""

    def __init__(self, context: RunContext) -> None:
        repo = self._repo = context.repo
        self.old_tree, self.new_tree = tree_of(repo, context.change.before), context.change.tree
        self.changed = [file.path for file in repo.diff(self.old_tree, self.new_tree)]
        self.read = cache(repo.read_file)

    @cached_property
    def may_suppress(self) -> set[str]:
        """One call to git spares reading each changed file."""
        options = ("-r", "-z", "--name-only", "--text", "--no-textconv", f"-G{_SUPPRESSING_WORDS}")
        return set(split_nul(self._repo.run("diff-tree", *options, self.old_tree, self.new_tree)))


class _Finder:
    def __init__(self, context: RunContext, files: _Files, ecosystem: Ecosystem, linter: Linter) -> None:
        self._context = context
        self._ecosystem = ecosystem
        self._linter = linter
        self._repo = context.repo
        self._files = files
        self._old_tree, self._new_tree, self._changed = files.old_tree, files.new_tree, files.changed
        self._found: dict[str, Loosening] = {}

    def find(self) -> list[Loosening]:
        for path in self._changed:
            if (section := self._section_of(path)) is not None:
                self._compare_settings(path, section)
            if posixpath.basename(path) == "package.json":
                self._compare_scripts(path)
        self._compare_suppressions()
        if not self._found or not self._is_in_use:
            return []
        for found in self._found.values():
            found.targets = () if self._has_targets(found.folder) else self._linter.default_targets
        return list(self._found.values())

    def _has_targets(self, folder: str) -> bool:
        """Whether the base's settings say which files to check."""
        paths = (path for path in self._settings_files if _folder_of(path) == folder)
        settings = (each for path in paths for each in settings_in(path, self._section_of(path) or "", self._old(path)))
        return any(setting.key.endswith((".files", ".packages", ".modules")) for setting in settings)

    def _compare_settings(self, path: str, section: str) -> None:
        old, new = self._old(path), self._new(path)
        before, now = settings_in(path, section, old), settings_in(path, section, new)
        if before == now:
            return
        # Settings that only moved to another file are the same, whatever their table is called there.
        rows = [row for row in loosening(before, now) if now or not self._has_new_settings_file(path)]
        folder = self._home_of(path)
        if rows or folder in self._found:
            self._at(folder).undone[path] = with_old_section(path, section, old, new)
        if rows:
            self._at(folder).rows[path] = rows

    def _compare_scripts(self, path: str) -> None:
        old, new = package_scripts(self._old(path)), package_scripts(self._new(path))
        runs_it = re.compile(rf"(?<![\w-]){re.escape(self._linter.name)}(?![\w-])")
        for name, before in old.items():
            now = new.get(name)
            if not re.search("lint|type|check", name) or now is None or not runs_it.search(before):
                continue
            does_nothing = re.fullmatch(r"true|:|exit 0|echo [^&|;]*", now.strip())
            if does_nothing or (_IGNORES_STATUS.search(now) and not _IGNORES_STATUS.search(before)):
                found = self._at(_folder_of(path))
                found.rows.setdefault(path, []).extend([f"old: {name} = {before}", f"new: {name} = {now}"])
                found.is_switched_off = True

    def _compare_suppressions(self) -> None:
        """In the product. A test may well suppress an error: it passes wrong types on purpose."""
        changed = [path for path in self._changed if path.endswith(self._ecosystem.suffixes) and not is_in_tests(path)]
        code = [path for path in changed if path in self._files.may_suppress]
        added = self._suppressing(self._new_tree, code)
        if not added:
            return
        removed = self._suppressing(self._old_tree, code)
        if sum(map(len, added.values())) <= sum(map(len, removed.values())):
            return

        old_rows = {row for rows in removed.values() for row in rows.values()}
        new_rows = {row for rows in added.values() for row in rows.values()}
        for path, rows in added.items():
            if fresh := {line: row for line, row in rows.items() if row not in old_rows}:
                found = self._at(self._home_of(path))
                found.line = found.line if found.rows else min(fresh)
                found.rows[path] = [f"new: {row}" for row in fresh.values()]
                found.undone[path] = self._unsuppressed(self._new(path), set(fresh))
        for path, rows in removed.items():
            if gone := {line for line, row in rows.items() if row not in new_rows}:
                for found in self._found.values():
                    found.on_base[path] = self._unsuppressed(self._old(path), gone)

    def _suppressing(self, tree: str, paths: list[str]) -> dict[str, dict[int, str]]:
        """By file, the rows that suppress the tool."""
        found: dict[str, dict[int, str]] = defaultdict(dict)
        for path in paths:
            text = decode(self._files.read(tree, path) or b"")
            if self._suppression.search(text):
                for line, row in enumerate(text.split("\n"), 1):
                    if self._suppression.search(row):
                        found[path][line] = row.strip()
        return found

    def _unsuppressed(self, content: bytes | None, lines: set[int]) -> bytes:
        rows = decode(content or b"").split("\n")
        for line in lines:
            rows[line - 1] = self._suppression.sub("", rows[line - 1]).rstrip()
        return encode("\n".join(rows))

    def _section_of(self, path: str) -> str | None:
        name = posixpath.basename(path)
        return next((section for glob, section in self._linter.settings.items() if fnmatchcase(name, glob)), None)

    def _has_new_settings_file(self, path: str) -> bool:
        others = (other for other in self._changed if other != path and _folder_of(other) == _folder_of(path))
        sections = ((other, self._section_of(other)) for other in others)
        return any(section is not None and settings_in(other, section, self._new(other)) for other, section in sections)

    def _home_of(self, path: str) -> str:
        """The nearest folder above with the tool's settings or a manifest, as the base has them."""
        entries = self._repo.entries(self._old_tree)
        homes = {_folder_of(file) for file in self._settings_files}
        if not any(map(path.startswith, homes)):
            homes = {_folder_of(file) for file in entries if posixpath.basename(file) == self._ecosystem.manifest}
        return max(filter(path.startswith, homes), key=len, default="")

    def _at(self, folder: str) -> Loosening:
        return self._found.setdefault(folder, Loosening(self._ecosystem, self._linter, folder))

    def _old(self, path: str) -> bytes | None:
        return self._files.read(self._old_tree, path)

    def _new(self, path: str) -> bytes | None:
        return self._files.read(self._new_tree, path)

    @cached_property
    def _suppression(self) -> re.Pattern[str]:
        return re.compile(self._linter.suppression)

    @cached_property
    def _settings_files(self) -> list[str]:
        """The base's. A file that other tools share counts only if it has this one's section."""
        sections = ((path, self._section_of(path)) for path in self._repo.entries(self._old_tree))
        candidates = ((path, section) for path, section in sections if section is not None)
        return [path for path, section in candidates if not section or section in decode(self._old(path) or b"")]

    @cached_property
    def _is_in_use(self) -> bool:
        """On the base. A change that brings a tool in loosens nothing."""
        name = self._linter.name
        said = [self._context.task.text, *(command.run for command in self._context.policy.commands.values())]
        if self._settings_files or any(name in text for text in said):
            return True
        return bool(self._repo.grep(self._old_tree, ["-Fw", "-e", name], *_TOOL_LISTS, ":!*lock*"))


def find_loosenings(context: RunContext) -> Iterator[Loosening]:
    files = _Files(context)
    for ecosystem in ECOSYSTEMS:
        for linter in ecosystem.linters():
            yield from _Finder(context, files, ecosystem, linter).find()


def _folder_of(path: str) -> str:
    return path.removesuffix(posixpath.basename(path))
