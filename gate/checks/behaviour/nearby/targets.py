"""Which functions a change alters, and through which public functions they are reached."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property

from gate.projects.calls.replayer import Definition, Replayer
from gate.projects.layout import Layout
from gate.repo.diff import FileDiff

_MOST_CHANGED_FILES = 40
_LARGEST_FILE = 400_000
# A file whose calls are recorded is parsed here, and compiled anew in the suite.
_MOST_BYTES_OF_CALLERS = 200_000
_MOST_NAMES = 40
_FILES_APART = 3


class Targets:
    def __init__(self, layout: Layout, replayer: Replayer, diff: Mapping[str, FileDiff]) -> None:
        self.layout = layout
        self.replayer = replayer
        files = [file for file in diff.values() if not file.is_deleted and layout.is_own_product(file.path)]
        self.diff = {file.path: file for file in files[:_MOST_CHANGED_FILES]}
        self.unread = [file.path for file in files[_MOST_CHANGED_FILES:]]
        """The changed files that are past the limit."""
        self.new = self._read(layout.new_tree, self.diff)
        deleted = [file for file in diff.values() if file.is_deleted and layout.is_own_product(file.path)]
        on_base = [file.old_path for file in (*self.diff.values(), *deleted[:_MOST_CHANGED_FILES]) if file.old_path]
        self.old = self._read(layout.old_tree, on_base)

    @cached_property
    def edited(self) -> list[Definition]:
        """The new side's definitions that the base lacks, or has otherwise."""
        return _lacking(self.new, self.old)

    @cached_property
    def replaced(self) -> list[Definition]:
        return _lacking(self.old, self.new)

    @cached_property
    def changed(self) -> list[Definition]:
        """The edited functions, and those that read an edited value."""
        return _functions_touched(self.edited, self._with_callers)

    @cached_property
    def changed_before(self) -> list[Definition]:
        names = {each.name for each in self.changed}
        return [*_functions_touched(self.replaced, self.old), *(each for each in self.old if each.name in names)]

    @cached_property
    def watched(self) -> dict[str, Definition]:
        """By id: the functions that can reach a changed one, with the other methods of their classes."""
        reaching = _reaching(self.edited, self._with_callers)
        classes = {(each.path, each.owner) for each in reaching if each.owner}
        siblings = [each for each in self._with_callers if (each.path, each.owner) in classes and each.is_public]
        public = [each for each in reaching if each.is_public]
        return {each.id: each for each in (*self.changed, *public, *siblings) if each.parameters is not None}

    @cached_property
    def imports_on_base(self) -> dict[str, str]:
        """For what has moved to another file: by the statement that imports it now, the one that did."""
        ids = {each.id for each in self.old} & {each.id for each in self.new}
        old = {each.name: each.empty_call for each in self.old if each.id not in ids}
        moved: dict[str, str] = {}
        for each in self.new:
            before = old.get(each.name)
            if each.id not in ids and each.empty_call and before:
                moved |= dict(zip(each.empty_call[0].form.imports, before[0].form.imports, strict=False))
        return moved

    @cached_property
    def edits_values(self) -> bool:
        """A value or a class is built on import, so a call can differ though no changed function runs in it."""
        return bool(_values([*self.edited, *self.replaced]))

    @property
    def can_differ(self) -> bool:
        """A new function that no old one calls has nothing to be compared with."""
        known = {each.name for each in self.old}
        return any(each.name in known or each.path not in self.diff for each in self.watched.values())

    def names_to_record(self) -> dict[str, dict[str, bool]]:
        changed = {each.id for each in self.changed}
        names: dict[str, dict[str, bool]] = defaultdict(dict)
        for function in self.watched.values():
            names[function.path][function.name] = function.id in changed
        return dict(names)

    @cached_property
    def _with_callers(self) -> list[Definition]:
        """The definitions of the changed files, and of the nearest files that name something affected."""
        known, room = list(self.new), _MOST_BYTES_OF_CALLERS
        seen, searched = set(self.diff), set[str]()
        for _ in range(_FILES_APART):
            names = {_name_in_callers(each) for each in _reaching(self.edited, known)} - searched
            searched |= names
            paths = [path for path in self._naming(sorted(names)[:_MOST_NAMES]) if path not in seen]
            seen.update(paths)
            for path, content in self.layout.repo.read_files(self.layout.new_tree, paths[:_MOST_NAMES], room).items():
                if len(content) <= room:
                    room -= len(content)
                    known += self._definitions(path, content, self.layout.new_tree)
        return known

    def _naming(self, names: list[str]) -> list[str]:
        """The product's files that hold any of the names, those beside the changed files first."""
        if not names:
            return []
        patterns = [word for name in names for word in ("-e", name)]
        kinds = [f"*{suffix}" for suffix in self.layout.called_language.suffixes]
        found = self.layout.repo.grep(self.layout.new_tree, ["-wF", *patterns], *kinds)
        paths = filter(self.layout.is_own_product, found)
        folders = {path.rpartition("/")[0] for path in self.diff}
        return sorted(paths, key=lambda path: path.rpartition("/")[0] not in folders)

    def _read(self, tree: str, paths: Iterable[str]) -> list[Definition]:
        contents = self.layout.repo.read_files(tree, paths, _LARGEST_FILE)
        return [each for path, content in contents.items() for each in self._definitions(path, content, tree)]

    def _definitions(self, path: str, content: bytes, tree: str) -> list[Definition]:
        with suppress(SyntaxError, ValueError, RecursionError):  # Such as a number too long to print.
            return self.replayer.definitions(path, content, self.layout.repo.entries(tree))
        return []


def _lacking(these: list[Definition], those: list[Definition]) -> list[Definition]:
    """Code that only moved to another file is the same code."""
    known = {(each.name, each.code) for each in those}
    return [each for each in these if (each.name, each.code) not in known]


def _name_in_callers(definition: Definition) -> str:
    """A method's own name is too common to search a whole project for."""
    return definition.name.partition(".")[0]


def _functions_touched(edited: list[Definition], known: list[Definition]) -> list[Definition]:
    values = _reaching(_values(edited), _values(known))
    names = {each.short_name for each in values}
    readers = [each for each in known if each.mentions & names or each.owner in names]
    return list({each.id: each for each in (*edited, *readers) if each.parameters is not None}.values())


def _values(definitions: list[Definition]) -> list[Definition]:
    return [each for each in definitions if each.parameters is None]


def _reaching(edited: list[Definition], known: list[Definition]) -> list[Definition]:
    """The edited definitions, and all that name one of them, or name one that does. The nearest come first."""
    users = defaultdict(list)
    for definition in known:
        for name in {*definition.mentions, f"class {definition.owner}"} - {""}:
            users[name].append(definition)

    found = list(edited)
    seen = {(each.id, each.lines) for each in found}
    for definition in found:  # The list grows as it is read.
        # Whoever makes an object may use any of its methods, and a subclass inherits them.
        names = [definition.owner, *[definition.short_name] * (not definition.is_implicit)]
        if definition.parameters is None:  # A class's heading and its fields bear on all its methods.
            names.append(f"class {definition.owner or definition.name}")
        for user in (user for name in names for user in users[name]):
            if (user.id, user.lines) not in seen:
                seen.add((user.id, user.lines))
                found.append(user)
    return found
