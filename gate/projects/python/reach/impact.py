"""Follows an edit to the tests that it can affect.

A function's body affects the tests that entered it. All else runs once, on import, so it is followed by name: a changed
constant affects each unit that reads it, and so on, until every path ends in a body or a test.
"""

import posixpath
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from gate.core.regex import regex
from gate.projects.python.reach.differences import Difference
from gate.projects.python.reach.modules import Modules
from gate.projects.python.reach.outline import Code, Unit
from gate.projects.python.reach.record import Reach
from gate.projects.results import function_of

# pytest and unittest call these for tests that do not name them.
_APPLIES_UNASKED = regex(r"(?i)pytest_?\w+|(?:setup|teardown)(?:_?(?:module|function))?|load_tests|collect_ignore\w*")
# Such as `urlpatterns`. A private name or a type's alias is not.
_MAY_BE_LOOKED_UP = regex(r"[a-z]\w*|[A-Z][A-Z\d_]+")
_SETTINGS = regex(r"(?:^|/|_)(?:settings|config|conf)(?:\.py$|/|_)")


class Impact:
    def __init__(self, reach: Reach, modules: Modules, differences: Mapping[str, Difference], tests: set[str]) -> None:
        """`tests` are the files that hold tests, new ones too."""
        self.reach = reach
        self.modules = modules
        self.found: list[int | str] = []
        """The nearest first: a set of the map's tests, or the start of some ids, such as a class's or a folder's."""
        self.doubts: list[str] = []
        self.reloaded: set[str] = set()
        """The modules whose import may now fail."""
        self._differences = differences
        self._test_files = tests
        self._test_functions = set(map(function_of, reach.ids))
        self._waiting: deque[tuple[Any, ...]] = deque()
        self._seen: set[tuple[Any, ...]] = set()

    def follow(self, deadline: float | None) -> None:
        while self._waiting:
            if deadline and time.monotonic() > deadline:
                self.doubts.append("there was no time to follow the change")
                return
            step, *arguments = self._waiting.popleft()
            step(*arguments)
        self.doubts += (f"the gate's Python cannot parse {path}" for path in sorted(self.modules.unparsable))

    def then(self, step: Callable[..., None], *arguments: object) -> None:
        """Each step is taken once, and those nearer to the edit come first."""
        if (step, *arguments) not in self._seen:
            self._seen.add((step, *arguments))
            self._waiting.append((step, *arguments))

    def is_test_side(self, path: str) -> bool:
        is_conftest = posixpath.basename(path) == "conftest.py"
        return is_conftest or (path in self._test_files and "test" in path.lower())

    def is_setting(self, path: str, name: str) -> bool:
        return name.isupper() and len(name) > 1 and bool(_SETTINGS.search(path)) and not self.is_test_side(path)

    def is_test(self, path: str, unit: Unit) -> bool:
        is_named_so = path in self._test_files and unit.names[0].startswith("test")
        return is_named_so or _test_id(path, unit) in self._test_functions

    # Units

    def unit(self, path: str, code: Code) -> None:
        """It may now do something else, or bind another value."""
        unit = code.unit
        if unit.kind == "docstring":
            return
        if unit.kind != "body":
            self.reloaded.add(path)
        if unit.kind in ("body", "signature"):
            self._function(path, code)
        elif unit.kind == "annotations":
            self._annotations(path, code)
        elif unit.kind == "condition":
            for inner in self.modules.outline(path):
                if unit.lines[0] <= inner.unit.lines[0] <= unit.lines[1]:
                    self.then(self.unit, path, inner)
        elif unit.kind == "class" or unit.owner:
            self.then(self.whole_class, path, (unit.owner or unit.names[0]).partition(".")[0])
        elif unit.kind == "effect":
            self.then(self.altered, path, code.receiver)
        else:
            self._binding(path, unit)

    def _binding(self, path: str, unit: Unit) -> None:
        for name in unit.names:
            self.then(self.name, path, name)
            if unit.kind == "import" or self.is_test_side(path) or (name.startswith("__") and name.endswith("__")):
                continue
            is_new = path in self._differences and self._differences[path].is_new(unit)
            if self.is_setting(path, name):
                self.doubts.append(f"the setting {name} in {path} may have changed")
            elif not is_new and _MAY_BE_LOOKED_UP.fullmatch(name) and not self.is_read(path, name):
                self.doubts.append(f"{name} in {path} may have changed, and only a framework can be reading it")

    def _function(self, path: str, code: Code) -> None:
        unit = code.unit
        if self.is_test(path, unit):
            self.found.append(_test_id(path, unit))
            if unit.owner:
                self.then(self._subclasses, unit.owner)
            self.then(self.test_side_users, unit.names[0])
            return
        self.then(self.entered, f"{path}::{unit.qualified_name}")
        if path not in self.reach.marked or code.is_cached or code.fixture_names:
            self.then(self.callers, path, code)
        elif unit.kind == "signature":
            self.then(self._signature, path, code)

    def _signature(self, path: str, code: Code) -> None:
        """A call may now be refused, or no longer be, before the function is entered."""
        unit = code.unit
        name = unit.owner if unit.names[0] in ("__init__", "__new__") else unit.names[0]
        if not unit.owner:
            self.then(self._handed_over, name)
        self.then(self.test_side_users, name)
        for receiver, *attributes in code.decorators:  # As in `@app.get("/")`.
            if attributes and not unit.owner and self.origins(path, receiver):
                self.then(self.altered, path, receiver)

    def _annotations(self, path: str, code: Code) -> None:
        """They matter only to what is handed the function and looks at them, as FastAPI does."""
        if code.registering_decorators:
            self._function(path, Code(code.unit._replace(kind="signature"), code.nodes, code.definition))
        elif not code.unit.owner:
            self.then(self._handed_over, code.unit.names[0])
        for word in ("__annotations__", "get_type_hints", "get_annotations", "signature"):
            self.then(self.test_side_users, word)

    def _handed_over(self, name: str) -> None:
        """To a module-level table, a decorator or a default, such as `Depends(name)`."""
        for path, reader in self.modules.users(name):
            if reader.unit.kind != "body":
                self.then(self.unit, path, reader)

    def callers(self, path: str, code: Code) -> None:
        """For a function whose callers the map does not show."""
        unit = code.unit
        if unit.owner:
            self.then(self.whole_class, path, unit.owner.partition(".")[0])
            return
        self.then(self.name, path, unit.names[0])
        if code.is_autouse:
            self.then(self.everything_in, path)
        for name in code.fixture_names:
            self.then(self.fixture, name)

    def entered(self, key: str) -> None:
        """The function may give something else: to the tests that entered it, and to whatever has kept its result."""
        self.then(self._tests_of, key)
        for path, line in sorted(self.reach.at_import.get(key, ())):
            self.then(self._line_at_import, path, line)
        for keeper, code in self._keepers(key):
            if code.is_cached:
                self.then(self.callers, keeper.partition("::")[0], code)
            self.then(self._tests_of, keeper)
            self.then(self.stored_by, keeper)

    def _tests_of(self, key: str) -> None:
        self.found.append(self.reach.tests_of(key))
        if key in self.reach.shared:
            self.doubts.append(f"{key} runs before the first test, so any test may depend on it")

    def _keepers(self, key: str) -> Iterator[tuple[str, Code]]:
        """The functions that keep a result and may have called it in some test, itself too."""
        tests = self.reach.tests_of(key)
        chain = [key] if tests else []

        def shares_a_test(path: str) -> bool:
            return bool(self.reach.tests_in_file(path) & tests)

        for callee in chain:  # The list grows as it is read.
            yield from ((callee, code) for code in self.modules.bodies(callee) if code.is_cached or code.stores)
            owner, _, name = callee.partition("::")[2].rpartition(".")
            for path, code in self.modules.users(owner if name.startswith("__") and owner else name, shares_a_test):
                caller = f"{path}::{code.unit.qualified_name}"
                if code.unit.kind == "body" and caller not in chain and self.reach.tests_of(caller) & tests:
                    chain.append(caller)

    def stored_by(self, key: str) -> None:
        """What the function fills may now hold something else."""
        path = key.partition("::")[0]
        for code in self.modules.bodies(key):
            for name, *attributes in code.stores:
                origins = self.origins(path, name) or [(path, name)]
                if name == "cls" or all(self.modules.is_class(*origin) for origin in origins):
                    for attribute in attributes[:1]:
                        self.then(self.attribute, attribute)
                elif name != "self":  # An object's own cache is read through the method that fills it.
                    for origin, original in origins:
                        self.then(self.name, origin, original)

    def _line_at_import(self, path: str, line: int) -> None:
        """A changed function ran for this module-level line. The number is that of the map's tree."""
        if path in self._differences:
            difference = self._differences[path]
            units = {unit: difference.kept.get(unit) for unit in difference.old}
        else:
            units = {code.unit: code for code in self.modules.outline(path)}
        around = [
            unit for unit in units if unit.kind not in ("body", "docstring") and unit.lines[0] <= line <= unit.lines[1]
        ]
        for unit in [unit for unit in around if unit.kind != "condition"] or around:
            if code := units[unit]:  # Otherwise it has changed, and is followed already.
                self.then(self.unit, path, code)
                if unit.kind == "signature":  # A decorator ran, and the name holds what that made.
                    self.then(self.callers, path, code)
        if not around:
            self.then(self.everything_in, path)
        for key, places in self.reach.at_import.items():
            if (path, line) in places:
                self.then(self.stored_by, key)

    # Names

    def name(self, path: str, name: str) -> None:
        """A module-level name may be bound to something else."""
        if name == "*" or (self.is_test_side(path) and _APPLIES_UNASKED.fullmatch(name)):
            self.then(self.everything_in, path)
        for other, code in self.modules.readers(path, name):
            self.then(self.unit, other, code)
        for other in self.modules.star_importers(path):
            self.then(self.name, other, "*" if name == "__all__" else name)
        self.then(self._tests_in_text, name)
        if path in self._test_files:  # It may be a test, or a class of them, that was imported or generated.
            self.found.append(f"{path}::{name}")

    def attribute(self, word: str) -> None:
        """Of whatever object."""
        for path, code in self.modules.users(word):
            if word in code.attributes:
                self.then(self.unit, path, code)
        self.then(self._tests_in_text, word)

    def fixture(self, name: str) -> None:
        for path in self.modules.mentioning(name):
            for code in self.modules.outline(path):
                may_ask = path not in self.reach.marked or code.decorators
                if may_ask and (name in code.parameters or name in code.attributes):
                    self.then(self.unit, path, code)
        self.then(self._tests_in_text, name)

    def test_side_users(self, name: str) -> None:
        for other, code in self.modules.users(name):
            if self.is_test_side(other):
                self.then(self.unit, other, code)

    def _tests_in_text(self, word: str) -> None:
        """A doctest's names are in no syntax tree."""
        for path in self.modules.mentioning(word):
            if path in self._test_files and word.encode(errors="replace") in self.modules.examples(path):
                self.found.append(path)

    def is_read(self, path: str, name: str) -> bool:
        """Statements that only fill it do not count."""
        return any(code.unit.kind != "effect" or code.receiver != name for _, code in self.modules.readers(path, name))

    # Objects, classes and modules

    def origins(self, path: str, name: str, depth: int = 5) -> list[tuple[str, str]]:
        """Where the project makes the object that a module knows by this name. Empty for a library's, or a module."""
        found = []
        for code in self.modules.binders(path, name):
            if code.unit.kind != "import":
                found.append((path, name))
            elif depth and code.imported[1]:
                for other in self.modules.imported_files(path, code):
                    found += self.origins(other, code.imported[1], depth - 1)
        return found

    def altered(self, path: str, name: str) -> None:
        """A statement does something to that object, or to one that the gate cannot name."""
        origins = [origin for origin in self.origins(path, name) if self.is_read(*origin)]
        for origin, original in origins:
            self.then(self.name, origin, original)
        if self.is_test_side(path):
            self.then(self.everything_in, path)
        elif not origins:
            self.doubts.append(f"{path} may do something else on import, and any test may depend on that")

    def whole_class(self, path: str, name: str) -> None:
        self.then(self.name, path, name)
        for code in self.modules.outline(path):
            unit = code.unit
            if unit.kind == "body" and unit.owner.partition(".")[0] == name:
                self.then(self._tests_of, f"{path}::{unit.qualified_name}")

    def _subclasses(self, name: str) -> None:
        for other, code in self.modules.users(name):
            if code.unit.kind == "class":
                self.then(self.unit, other, code)

    def everything_in(self, path: str) -> None:
        if posixpath.basename(path) == "conftest.py":
            self.doubts.append(f"what {path} does for every test may have changed")
        if path in self._test_files:
            self.found.append(path)
        for code in self.modules.outline(path):
            self.then(self.unit, path, code)


def _test_id(path: str, unit: Unit) -> str:
    return f"{path}::{unit.qualified_name.replace('.', '::')}"
