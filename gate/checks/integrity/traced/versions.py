"""The old and new Python files of a change, and the trees that mix them."""

from functools import cached_property

from gate.checks.integrity.suite_change import SuiteChange
from gate.projects import settings
from gate.projects.python.code.interface import InterfaceGap, interface_gap
from gate.projects.python.code.module import Function, Module, parsed
from gate.projects.python.code.tolerant import with_tolerant_imports
from gate.projects.results import file_of, function_of
from gate.system.git import TreeEntry


class Version:
    def __init__(self, change: SuiteChange, entries: dict[str, TreeEntry], modules: dict[str, Module | None]) -> None:
        self._change = change
        self._parsed = modules
        self.entries = entries

    def module(self, path: str) -> Module | None:
        """None where the file is absent, is not Python, or does not parse."""
        entry = self.entries.get(path)
        if entry is None or not path.endswith(".py"):
            return None
        if entry.oid not in self._parsed:
            try:
                self._parsed[entry.oid] = parsed(self._change.layout.read(self.entries, path) or b"")
            except SyntaxError as error:
                self._parsed[entry.oid] = None
                if path in self._change.changed:
                    self._change.unreadable[path] = str(error)
        return self._parsed[entry.oid]

    def test(self, test_id: str) -> Function | None:
        module = self.module(file_of(test_id))
        return module.definition(function_of(test_id).partition("::")[2].replace("::", ".")) if module else None


class Versions:
    def __init__(self, change: SuiteChange) -> None:
        modules: dict[str, Module | None] = {}
        self.change = change
        self.old, self.new = Version(change, change.old, modules), Version(change, change.new, modules)

    @cached_property
    def pytest_settings_changed(self) -> list[str]:
        """Also those of a script that starts pytest."""
        paths = []
        for path, (old, new) in self.change.changed_settings.items():
            if any(not key.startswith("coverage") for key in settings.changed_keys(old, new)):
                paths.append(path)
        return paths

    @cached_property
    def removed(self) -> InterfaceGap:
        """What the old tests may miss in the new source."""
        return self._gap(self.old, self.new)

    @cached_property
    def added(self) -> InterfaceGap:
        """What the new tests may miss in the old source."""
        return self._gap(self.new, self.old)

    @cached_property
    def old_tests_on_new_code(self) -> str:
        return self._mix(self.change.new_tree, self.old, self.new, self.removed)

    @cached_property
    def new_tests_on_old_code(self) -> str:
        return self._mix(self.change.old_tree, self.new, self.old, self.added)

    def was_source_module(self, module: str) -> bool:
        """On the base. `module` is as an import names it."""
        name = module.strip(".").replace(".", "/")
        endings = (f"/{name}.py", f"/{name}/__init__.py")
        paths = (path for path in self.change.old if f"/{path}".endswith(endings))
        return not name or not all(map(self.change.layout.is_test_side, paths))

    def _gap(self, expected: Version, met: Version) -> InterfaceGap:
        paths = (path for path in self.change.changed_source if path.endswith(".py"))
        readable = (path for path in paths if met.module(path) or path not in met.entries)
        return interface_gap((path, expected.module(path), met.module(path)) for path in readable)

    def _mix(self, source_tree: str, tests: Version, other: Version, gap: InterfaceGap) -> str:
        edits: dict[str, TreeEntry | bytes | None] = {}
        for path in (*self.change.changed_tests, *self.pytest_settings_changed):
            edits[path] = tests.entries.get(path)
            if gap.missing and (module := tests.module(path)):
                tolerant = with_tolerant_imports(module, gap.missing, other.module(path))
                edits[path] = edits[path] if tolerant == module.content else tolerant
        return self.change.tree_with(source_tree, edits)


def id_of(path: str, name: str) -> str:
    return f"{path}::{name.replace('.', '::')}"
