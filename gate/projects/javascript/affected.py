"""The test files that a change can affect. jest and vitest find them themselves, and are told what they cannot see."""

import posixpath
from collections.abc import Iterable

from gate.core.errors import CannotVerify
from gate.core.regex import regex
from gate.core.text import decode
from gate.projects.affected.question import Affected, Question, changed_data, is_inert
from gate.projects.javascript.imports import Imports, read_imports
from gate.projects.javascript.package import Package
from gate.projects.javascript.shared_state import alters_shared_state
from gate.projects.manifests import nearest_prefixes
from gate.projects.results import Selection, file_of

_FINDS_RELATED = regex(r"\b(?:jest|vitest|react-scripts)\b")
_RUNS_CHOSEN = regex(r"\b_?mocha\b|\b(?:node|tsx)\b[^;&|]* --test\b")
_ONE_PROCESS = regex(r"\b_?mocha\b|isolation[= ]none|--no-isolate")
_HAS_TESTS = regex(r"(?<![.\w])(?:describe|it|test|suite)\s*[.(]")
# Tools load these by name, and a runner swaps in the last for another module.
_SETTINGS = regex(r"(?:^|/)(?:\.[^/]+rc|[^/]+\.conf(?:ig)?)\.[cm]?[jt]s$|(?:^|/)__mocks__/")
_LARGEST_SOURCE = 1_000_000


def affected_tests(question: Question) -> Affected:
    graph = _Graph(question)
    changed = [path for path in question.changed if graph.may_matter(path)]
    failed = list(dict.fromkeys(map(file_of, question.failed)))
    if not (changed or failed):
        return Affected()
    if doubt := next(filter(None, map(graph.doubt_about, changed)), None):
        return Affected(doubt=doubt)
    if not all(path in question.layout.new or path in question.changed for path in failed):
        return Affected(doubt="the suite failed last time")

    script = question.runner.display
    finds_related, runs_chosen = bool(_FINDS_RELATED.search(script)), bool(_RUNS_CHOSEN.search(script))
    if finds_related == runs_chosen:
        return Affected(doubt=f"the gate cannot choose among the tests of `{script}`")
    starts = [path for path in (*changed, *failed) if path in question.layout.new]
    if all(map(graph.is_test, changed)):
        hidden, aliased = [], []
    else:
        hidden, aliased = graph.incomplete(), graph.using_aliases()
    reached = graph.importers_of([*starts, *hidden, *aliased])
    if shared := next(filter(graph.is_loaded_for_all, reached), None):
        return Affected(doubt=f"{shared} is loaded for every test, and may depend on the change")
    is_isolated = not _ONE_PROCESS.search(script)
    if not is_isolated and (shared := graph.altering_others(changed, reached)):
        return Affected(doubt=f"{shared} may alter what other test files see, and they share one process")

    tests = list(filter(graph.is_test, reached))
    if finds_related and starts:
        return Affected(tests, None, Selection(related_to=tuple(dict.fromkeys([*starts, *hidden]))), is_isolated)
    return Affected(tests, None, Selection(tuple(tests)) if tests else None, is_isolated)


class _Graph:
    """The suite's scripts, and those of other folders that they import."""

    def __init__(self, question: Question) -> None:
        self._question = question
        self._layout = layout = question.layout
        self._imports: dict[str, Imports] = {}
        self._texts: dict[str, str] = {}
        self._with_tests: set[str] = set()
        self._importers: dict[str, list[str]] = {}
        waiting = {path for path in layout.new if path.startswith(layout.suite.prefix) and layout.is_code(path)}
        while waiting:
            self._read(sorted(waiting))
            waiting = set(filter(layout.is_code, self._importers)) - self._imports.keys()

        manifests = [path for path in layout.new if posixpath.basename(path) == "package.json"]
        contents = layout.repo.read_files(layout.new_tree, manifests, _LARGEST_SOURCE)
        self._packages = {path.removesuffix("package.json"): Package.parse(text) for path, text in contents.items()}
        self._own_names = {str(package.fields.get("name")) for package in self._packages.values()}
        self._installed = {name for package in self._packages.values() for name in _needs(package)} - self._own_names

    def _read(self, paths: list[str]) -> None:
        layout = self._layout
        sources = layout.repo.read_files(layout.new_tree, paths, _LARGEST_SOURCE)
        for path in paths:
            text = self._texts[path] = decode(sources.get(path, b""))
            imports = read_imports(path, text, layout.new)
            self._imports[path] = imports._replace(is_incomplete=imports.is_incomplete or path not in sources)
            if _HAS_TESTS.search(text):
                self._with_tests.add(path)
            for imported in imports.files:
                self._importers.setdefault(imported, []).append(path)

    def may_matter(self, path: str) -> bool:
        layout = self._layout
        if path in self._imports or path in self._importers:
            return True
        if is_inert(path):
            return bool(layout.repo.grep(layout.new_tree, ["-F", "-e", posixpath.basename(path)], *self._pathspecs()))
        home = self._question.home_of(path)
        if home and home.ecosystem is not layout.suite.ecosystem:
            return False
        (prefix,) = nearest_prefixes([path], list(self._packages)) or [""]
        is_apart = not (layout.suite.prefix.startswith(prefix) or path.startswith(layout.suite.prefix))
        return not is_apart or self._may_use(prefix)

    def _pathspecs(self) -> list[str]:
        suite = self._layout.suite
        return [f"{suite.prefix}*{suffix}" for suffix in suite.ecosystem.suffixes]

    def _may_use(self, prefix: str) -> bool:
        """Whether the suite depends on the package in that folder, directly or through others."""
        named = {name for imports in self._imports.values() for name in imports.packages}
        if named - self._installed - self._own_names:
            return True  # An alias may lead anywhere.
        if any(path.startswith(prefix) for path in self._importers):
            return True
        by_name = {package.fields.get("name"): package for package in self._packages.values()}
        used = [*named, *_needs(self._packages.get(self._layout.suite.prefix, Package({})))]
        for name in used:  # The list grows as it is read.
            used += [other for other in _needs(by_name.get(name, Package({}))) if other not in used]
        return self._packages[prefix].fields.get("name") in used

    def doubt_about(self, path: str) -> str | None:
        layout = self._layout
        if not layout.is_code(path) or not path.startswith(layout.suite.prefix):
            return changed_data(path)
        if self.is_loaded_for_all(path) or _SETTINGS.search(path):
            return changed_data(path)
        if path not in layout.new and not layout.is_test_file(path):
            return f"{path} was deleted"
        if path.endswith(".d.ts"):  # No runner follows types, though some check them.
            return changed_data(path)
        return None

    def is_test(self, path: str) -> bool:
        layout = self._layout
        if layout.reporting and path in layout.old and path not in self._question.changed:
            return path in layout.reporting
        return layout.role_of(path) == "test" and (path in self._with_tests or path not in layout.new)

    def is_loaded_for_all(self, path: str) -> bool:
        """A runner's set-up, or a file among the tests that holds none and that nothing imports."""
        if self._layout.is_harness(path):
            return True
        is_loose = path not in self._importers and path not in self._with_tests and path not in self._layout.reporting
        is_beside_tests = posixpath.basename(posixpath.dirname(path)) == "test"
        return is_loose and is_beside_tests and path in self._layout.new

    def altering_others(self, changed: list[str], reached: list[str]) -> str | None:
        """A file whose effect on shared state the change may have altered, added or removed."""
        altering = {path for path, text in self._texts.items() if alters_shared_state(text)}
        if found := next((path for path in reached if path in altering), None):
            return found
        leading_there = set(self.importers_of(altering))
        for path in changed:
            old_text = self._old_text(path)
            before = read_imports(path, old_text, self._layout.new).files
            now = self._imports[path].files if path in self._imports else set()
            if alters_shared_state(old_text) or (before ^ now) & leading_there:
                return path
        return None

    def _old_text(self, path: str) -> str:
        layout, old = self._layout, self._question.changed[path]
        if old is None:
            return ""
        try:
            return decode(layout.repo.run("cat-file", "blob", old))
        except CannotVerify:  # It was never committed, so the base's is the nearest.
            return decode(layout.read(layout.old, path) or b"")

    def incomplete(self) -> list[str]:
        """A runner's settings look at the disk for their own ends, and are left out."""
        found = (path for path, imports in self._imports.items() if imports.is_incomplete)
        return [path for path in found if not _SETTINGS.search(path)]

    def using_aliases(self) -> list[str]:
        found = (path for path, imports in self._imports.items() if imports.packages - self._installed)
        return [path for path in found if not _SETTINGS.search(path)]

    def importers_of(self, paths: Iterable[str]) -> list[str]:
        """With those themselves, the nearest first."""
        found = list(dict.fromkeys(paths))
        seen = set(found)
        for path in found:  # The list grows as it is read.
            fresh = [other for other in self._importers.get(path, ()) if other not in seen]
            seen.update(fresh)
            found += fresh
        return found


def _needs(package: Package) -> list[str]:
    return [*package.dependencies, *package.table("peerDependencies")]
