"""From the changed files and the map to the tests that are to run."""

import gc
import posixpath
import tomllib
from collections.abc import Iterable, Iterator
from itertools import product

from gate.core.errors import CannotVerify
from gate.core.regex import regex
from gate.core.stored import from_stored
from gate.core.text import decode
from gate.projects.affected.guesses import module_name
from gate.projects.affected.presence import may_be_looked_for
from gate.projects.affected.question import Affected, Question, changed_data, is_inert
from gate.projects.python.reach.differences import Difference, compare
from gate.projects.python.reach.edits import follow_edits
from gate.projects.python.reach.impact import Impact
from gate.projects.python.reach.modules import Modules
from gate.projects.python.reach.outline import Unit, outline
from gate.projects.python.reach.record import LARGEST_SOURCE, PROCESS, Reach
from gate.projects.results import Selection, file_of, function_of

# By table, the keys of pyproject.toml that no test runner reads.
_NOT_FOR_TESTS = {
    "tool": ("ruff", "black", "isort", "mypy", "pyright", "pylint", "codespell", "flake8", "towncrier", "bumpversion"),
    "project": ("version", "description", "readme", "license", "authors", "maintainers", "classifiers", "urls"),
}
_BESIDE_THE_PRODUCT = regex(r"(?:docs?|examples?|benchmarks?|scripts|tools)/")
_TASK_FILES = ("Makefile", "justfile", "MANIFEST.in")
# Above this, the project's own workers save more than it costs to start them and to collect every file.
_SECONDS_FOR_WORKERS = 10


def affected_tests(question: Question) -> Affected:
    try:
        reach = from_stored(Reach, question.reach)
    except ValueError:
        return Affected(doubt="no whole run has left a map of the tests yet")
    if any(file_of(test) not in question.layout.new and file_of(test) not in question.changed for test in reach.ids):
        return Affected(doubt="the runner does not tell the file of every test")
    gc.disable()  # It would search the growing syntax trees again and again, which takes as long as to parse them.
    try:
        return _Choice(question, reach).make()
    finally:
        gc.enable()


class _Choice:
    def __init__(self, question: Question, reach: Reach) -> None:
        self._question = question
        self._layout = layout = question.layout
        self._reach = reach
        self._ids_by_start = _by_start(reach.ids)
        changed = question.changed
        self._new_tests = [path for path in changed if self._is_new_test_file(path)]
        self._test_files = {*map(file_of, reach.ids), *reach.unmapped, *self._new_tests}
        self._runs_doctests = any("." in function_of(test).partition("::")[2] for test in reach.ids)
        added = [path for path, old in changed.items() if old is None and path.endswith(".py")]
        self._paths = {*reach.importers, *self._test_files, *added}
        self._modules = Modules(layout.repo.read_files(layout.new_tree, sorted(self._paths), LARGEST_SOURCE))
        self._differences: dict[str, Difference] = {}
        self._impact = Impact(reach, self._modules, self._differences, self._test_files)

    def make(self) -> Affected:
        question, impact = self._question, self._impact
        for path in sorted(question.changed, key=lambda path: path not in self._test_files):
            doubt = self._module(path) if path.endswith(".py") else self._other_file(path)
            if doubt:
                impact.doubts.append(doubt)
        for path, difference in self._differences.items():
            follow_edits(impact, path, difference)
        impact.follow(question.deadline)

        found = [*impact.found, *self._doubtful()]
        tests = list(dict.fromkeys(test for each in found for test in self._tests(each)))
        tests += self._to_load(impact.reloaded, tests)
        if impact.doubts:
            return Affected(tests, impact.doubts[0])
        return Affected(tests, None, self._selection(tests) if tests else None)

    def _is_new_test_file(self, path: str) -> bool:
        if path in self._ids_by_start or path not in self._layout.new or not self._layout.owns(path):
            return False
        if path.endswith(".py"):
            return self._layout.role_of(path) == "test" and "test" in posixpath.basename(path)
        suffix = posixpath.splitext(path)[1]  # Such as a text file of doctests.
        return any(posixpath.splitext(file)[1] == suffix for file in set(map(file_of, self._reach.ids)))

    def _module(self, path: str) -> str | None:
        """Notes how it differs. Gives the doubt, if there is one."""
        layout, impact = self._layout, self._impact
        impact.found.append(self._reach.tests_of(path))  # They read its text.
        name = posixpath.basename(path)
        if name == "setup.py" or (layout.is_harness(path) and name != "conftest.py"):
            return changed_data(path) if layout.owns(path) else None
        if path not in self._paths:
            return None
        if path not in layout.new and path not in self._test_files:
            return f"{path} was deleted"
        is_new = self._question.changed[path] is None
        if is_new and path not in self._test_files and name != "conftest.py" and not self._is_imported(path):
            if not self._is_apart(path):
                return f"nothing imports the new {path}, so a framework may find it"
            return changed_data(path) if may_be_looked_for(self._question, path) else None

        old = [] if is_new else self._old_units(path)
        if old is None or (path in layout.new and path not in self._modules.sources):
            return changed_data(path)
        difference = self._differences[path] = compare(old, self._modules.outline(path, is_checked=True))
        has_new_docstring = any(code.unit.kind == "docstring" for code in difference.changed)
        if path in self._new_tests or (has_new_docstring and self._runs_doctests and self._modules.examples(path)):
            impact.found.append(path)
        return None

    def _is_apart(self, path: str) -> bool:
        """Whether it lies in a folder from which the suite loads nothing, such as `examples` or another suite's."""
        home = self._question.home_of(path)
        if home and home.ecosystem is not self._layout.suite.ecosystem:
            return True
        if home:
            folder = home.prefix
        elif beside := _BESIDE_THE_PRODUCT.match(self._layout.inner(path)):
            folder = self._layout.suite.prefix + beside[0]
        else:
            return False
        if not home and (self._question.runner.is_wrapper or self._question.has_setup) and not path.endswith(".py"):
            return False  # The command may use it.
        return not any(module.startswith(folder) for module in self._reach.importers)

    def _is_imported(self, path: str) -> bool:
        """By a module that the suite loads, directly or through other new ones."""
        chain = [path]
        for name in map(module_name, chain):  # The list grows as it is read.
            for other in self._modules.mentioning(name):
                if other not in chain and self._modules.imports(other, name):
                    if other in self._reach.importers or other in self._test_files:
                        return True
                    chain.append(other)
        return False

    def _old_units(self, path: str) -> list[Unit] | None:
        if path in self._reach.outlines:
            return self._reach.outlines[path]
        source = self._old_content(path)
        codes = None if source is None else outline(source)
        return None if codes is None else [code.with_digest() for code in codes]

    def _old_content(self, path: str) -> bytes | None:
        try:
            return self._layout.repo.run("cat-file", "blob", str(self._question.changed[path]))
        except CannotVerify:  # It was never committed.
            return None

    def _other_file(self, path: str) -> str | None:
        if path in self._test_files:
            self._impact.found.append(path)
            return None
        is_harmless = is_inert(path) or self._is_apart(path) or self._is_for_other_tools(path)
        # What one test has read, a cache may hand to the others.
        return None if is_harmless and not self._may_be_opened(path) else changed_data(path)

    def _may_be_opened(self, path: str) -> bool:
        """A new file may be found by the pattern that finds its neighbours."""
        reach = self._reach
        opened = {key for key in (*reach.tests, *reach.shared) if "::" not in key}
        if self._question.changed[path]:
            return path in opened
        kind = posixpath.dirname(path), posixpath.splitext(path)[1]
        return any((posixpath.dirname(file), posixpath.splitext(file)[1]) == kind for file in opened)

    def _is_for_other_tools(self, path: str) -> bool:
        if posixpath.basename(path) in _TASK_FILES:
            return not (self._question.runner.is_wrapper or self._question.has_setup)
        if posixpath.basename(path) != "pyproject.toml":
            return False
        versions = [self._old_content(path), self._layout.read(self._layout.new, path)]
        try:
            old, new = (tomllib.loads(decode(version or b"?")) for version in versions)
            for table, keys in _NOT_FOR_TESTS.items():
                for document, key in product((old, new), keys):
                    document.setdefault(table, {}).pop(key, None)
        except (ValueError, AttributeError, TypeError):
            return False
        return old == new

    def _doubtful(self) -> Iterator[int | str]:
        """The tests whose reach the map does not hold in full."""
        for test_id in self._question.failed:
            if file_of(test_id) not in self._layout.new and self._question.changed.get(file_of(test_id)) is None:
                self._impact.doubts.append(f"{test_id or 'the suite'} failed last time")
            yield test_id if test_id in self._ids_by_start else file_of(test_id)
        if self._question.changed:
            yield self._reach.tests_of(PROCESS)
            yield from self._reach.unmapped

    def _tests(self, found: int | str) -> list[str]:
        """The quickest first. A start of ids is kept too, since it may stand for tests that are new."""
        if isinstance(found, int):
            return sorted(self._reach.ids_in(found), key=lambda test: self._question.seconds.get(test, 0))
        file = file_of(found)
        if file not in self._layout.new:
            return []
        is_new = found not in self._ids_by_start
        if is_new and found != file and not self._may_be_new_test(found):
            return []
        return [found]

    def _may_be_new_test(self, test_id: str) -> bool:
        file, *names = test_id.split("::")
        if file not in self._differences:
            return False
        classes = (code.unit.names[0] for code in self._differences[file].changed if code.unit.kind == "class")
        return "test" in names[-1].lower() or names[0] in classes

    def _to_load(self, modules: Iterable[str], chosen: list[str]) -> list[str]:
        """One test for each module whose import may now fail, unless a chosen test is known to import it."""
        files = set(map(file_of, chosen))
        added = []
        for path in sorted(modules):
            importer = path if path in self._test_files else self._reach.importers.get(path, path)
            tests = list(self._reach.ids_in(self._reach.tests_of(f"{path}::")))
            if tests and not any(start in chosen for start in _starts(tests[0])):
                added.append(tests[0])
            if tests or importer in files or path not in self._modules.sources:
                continue
            folder = posixpath.dirname(importer) if importer.endswith("conftest.py") else ""
            if importer in self._test_files:
                tests = self._ids_by_start.get(importer, [importer])
            elif not any(file.startswith(folder) for file in files):
                tests = [test for test in self._reach.ids if test.startswith(folder)]
            if tests:
                added.append(min(tests, key=lambda test: self._question.seconds.get(test, 0)))
                files.add(file_of(added[-1]))
        return added

    def _selection(self, tests: list[str]) -> Selection:
        """It names what to leave out, so that a test which the map does not know still runs."""
        chosen = {test for start in tests for test in self._ids_by_start.get(start, ())}
        files = set(map(file_of, tests))
        seconds = sum(self._question.seconds.get(test, 0) for test in chosen)
        if self._reach.processes > 1 and seconds > _SECONDS_FOR_WORKERS:
            return Selection(without=tuple(test for test in self._reach.ids if test not in chosen))
        left_out = (test for test in self._reach.ids if test not in chosen and file_of(test) in files)
        return Selection(tuple(sorted(files)), without=tuple(left_out))


def _starts(test_id: str) -> Iterator[str]:
    """Its file, each class around it, its function, and itself."""
    parts = function_of(test_id).split("::")
    yield from ("::".join(parts[:count]) for count in range(1, len(parts) + 1))
    yield test_id


def _by_start(ids: Iterable[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for test_id in ids:
        for start in set(_starts(test_id)):
            found.setdefault(start, []).append(test_id)
    return found
