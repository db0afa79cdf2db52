"""What became of each of the base's tests. Two signs together block: it fails on the new code, and was silenced."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from gate.checks.integrity.report import RESTORE, not_compared
from gate.checks.integrity.reported.file_split import FileSplit
from gate.checks.integrity.reported.runs import run_on
from gate.core.errors import CannotVerify
from gate.core.findings import Finding
from gate.core.words import count, some_of
from gate.projects.layout import Entries
from gate.projects.results import SuiteResult, TestResult, file_of, function_of
from gate.projects.syntax import SourceTest

# The calls that every test makes, whatever it tests.
_FRAMEWORK = re.compile(
    r"(?i:(?:test|assert|expect|fatal|error|log|skip)\w*|\w*equals?)|it|to[A-Z]\w*|ok|Run|func|function|async|unwrap"
)


class OldTests:
    def __init__(self, split: FileSplit, files: list[str], old: SuiteResult, *, old_failures_block: bool) -> None:
        """`old` is what the base's version of `files` did on the new code."""
        self._split, self._change, self._head = split, split.change, split.change.head
        self._files, self._old = files, old
        self._old_failures_block = old_failures_block
        self._dropped: dict[str | None, list[str]] = defaultdict(list)
        self._trouble: list[Finding] = []
        self._fresh = [
            test
            for test in self._head.with_outcome("passed")
            if test.id not in old.tests and (not files or self._path(test) in (None, *split.changed))
        ]
        """Tests that pass under a new id, and have not yet been matched with an old one."""

    def findings(self) -> Iterator[Finding]:
        tests = [test for test in self._old.tests.values() if self._head.outcome(test.id) != "failed"]
        # Those that only moved come first, so that none of them can stand in for a failing test that was removed.
        for test in sorted(tests, key=lambda test: test.outcome != "passed"):
            finding = None
            if test.outcome == "passed":
                self._intact(test)
            elif test.outcome == "failed":
                finding = self._broken(test)
            else:
                finding = self._skipped(test)
            if finding:
                yield finding
        yield from self._unloadable()
        for path, names in self._dropped.items():
            message = f"{count(len(names), 'test')} of the base's no longer run: {some_of(names, 4)}"
            yield Finding.of("test-dropped", message, "Check that this is meant.", path=path)
        yield from self._trouble

    def _intact(self, test: TestResult) -> None:
        if self._head.outcome(test.id) == "passed":
            return
        if test.id in self._head.tests or not (self._went_with_its_code(test) or self._successor(test)):
            self._drop(test, self._fate(test))

    def _broken(self, test: TestResult) -> Finding | None:
        """The base's version of the test fails on the new code, and the subject's run does not show that."""
        on_base = self._base.outcome(test.id)
        if on_base in ("skipped", "xfailed"):
            return None  # It did not count on the base either.

        still_passes = self._head.outcome(test.id) == "passed" and not self._now_expects_failure(test)
        if still_passes:
            # A test that only follows a renamed function has changed no expectation.
            return None if self._lacks_interface(test) else self._changed_expectation(test, test)
        if test.id not in self._head.tests:
            if self._went_with_its_code(test):
                return None
            if not self._skipped_namesake(test) and (successor := self._successor(test)):
                return self._changed_expectation(test, successor)

        would_have_blocked = on_base == "passed" or (on_base == "failed" and self._old_failures_block)
        if not would_have_blocked:
            self._drop(test, f"{self._fate(test)}; it does not pass on the base either")
            return None
        verb = "passes on the base and fails" if on_base == "passed" else "already fails on the base, and still does"
        return self._silenced(test, f"{self._fate(test)}.\nThe base's version {verb} on the new code:\n{test.message}")

    def _skipped(self, test: TestResult) -> Finding | None:
        """The base's own version skips, so the new source must have caused it."""
        can_be_the_source = self._split.source and self._split.suite_syntax.skips_at_run_time
        if self._head.outcome(test.id) == "passed" or not can_be_the_source:
            return None
        if self._base.outcome(test.id) != "passed" or self._went_with_its_code(test):
            return None
        return self._silenced(test, f"it passes on the old code, and the new code makes it skip.\n{test.message}")

    def _unloadable(self) -> Iterator[Finding]:
        """An old test file that does not load on the new code says nothing of its tests, so the base's run must."""
        errors = self._old.collection_errors
        if not errors:
            return
        unseen = [test for test in self._base.with_outcome("passed") if test.id not in self._old.tests]
        unexplained = [test for test in unseen if not self._went_with_its_code(test)]
        for test in unexplained:
            self._intact(test)
        for name, error in errors.items():
            if unexplained or name in self._base.collection_errors:
                yield not_compared(f"{name} does not load:\n{error.message}", error.path)
                return

    def _successor(self, test: TestResult) -> TestResult | None:
        """The same test under another id, or for a failing one, a new test of the behaviour that replaced it."""
        path = self._path(test)
        file_is_gone = path not in self._change.new
        nearby = [new for new in self._fresh if file_is_gone or self._path(new) == path]
        alike = self._same_title(test) or self._same_body(test)
        if not alike and test.outcome == "failed":
            related = (new for new in nearby if self._calls_the_same(test, new))
            return next(filter(self._proves_the_change, related), None)

        candidates = alike or nearby
        if not candidates:
            return None
        self._fresh.remove(candidates[0])  # One new test stands in for one old test only.
        return candidates[0]

    def _skipped_namesake(self, test: TestResult) -> bool:
        """A test's id grows when it gains a namesake. If that one passes, it must not stand in for a skip."""
        excused = (*self._head.with_outcome("skipped"), *self._head.with_outcome("xfailed"))
        return any(new.id not in self._old.tests and new.id.endswith(f"::{test.id}") for new in excused)

    def _same_title(self, test: TestResult) -> list[TestResult]:
        return [new for new in self._fresh if _title(new) == _title(test) or function_of(new.id) == test.id]

    def _same_body(self, test: TestResult) -> list[TestResult]:
        body = self._shape(self._change.old, test)
        return [new for new in self._fresh if body and self._shape(self._change.new, new) == body]

    def _calls_the_same(self, old: TestResult, new: TestResult) -> bool:
        """A successor must call what the old test called, or any new feature's test would excuse losing an old one."""
        before, now = self._calls(self._change.old, old), self._calls(self._change.new, new)
        cannot_be_told = not now or not before - self._split.removed_names
        return cannot_be_told or bool(before & now)

    def _calls(self, side: Entries, test: TestResult) -> set[str]:
        path = self._path(test) or ""
        code = self._split.syntax(path).code_only(path, self._text(side, test))
        return {name for name in re.findall(r"\b(\w+)\(", code) if not _FRAMEWORK.fullmatch(name)}

    def _proves_the_change(self, test: TestResult) -> bool:
        result = self._new_on_old
        return result.outcome(test.id) == "failed" or (test.id not in result.tests and bool(result.collection_errors))

    def _went_with_its_code(self, test: TestResult) -> bool:
        removed, path = self._split.removed_names, self._path(test) or ""
        if self._split.words(path, self._text(self._change.old, test)) & removed or self._lacks_interface(test):
            return True
        if removed & set(re.findall(r"\w+", test.id.partition("::")[2])):
            return True
        if path in self._change.new or not path:
            return False
        deleted = [file for file in self._split.source if file not in self._change.new]
        errors = self._old.collection_errors
        error = errors.get(path) or errors.get(posixpath.dirname(path) or ".")
        said = set(re.findall(r"[\w-]+", error.message)) if error else set()
        return path in deleted or bool(said & (removed | set(map(_module_name, deleted))))

    def _lacks_interface(self, test: TestResult) -> bool:
        names = re.findall(r"(\w+)\)? is not (?:a function|a constructor|defined)|attribute '(\w+)'", test.message)
        return any("".join(name) in self._split.removed_names for name in names)

    def _now_expects_failure(self, test: TestResult) -> bool:
        if self._head.tests[test.id].expects_failure and not test.expects_failure:
            return True
        old, new = self._source(self._change.old, test), self._source(self._change.new, test)
        expected_it_before = old is not None and old.expects_failure
        return new is not None and new.expects_failure and not expected_it_before

    def _fate(self, test: TestResult) -> str:
        if outcome := self._head.outcome(test.id):
            return "now an expected failure" if outcome in ("passed", "xfailed") else "now skipped"
        is_case = function_of(test.id) != test.id
        return "no longer run" if self._text(self._change.new, test) and not is_case else "removed"

    def _drop(self, test: TestResult, why: str) -> None:
        self._dropped[self._path(test)].append(f"{test.id.partition('::')[2] or test.id} ({why})")

    def _silenced(self, test: TestResult, why: str) -> Finding:
        message = f"{test.id}: {why}".strip()
        path, line = self._path(test), self._line(test)
        return Finding.of("test-silenced", message, RESTORE, path=path, line=line, content=test.id)

    def _changed_expectation(self, test: TestResult, successor: TestResult) -> Finding:
        what = "expects something else now" if successor is test else f"gave way to {successor.id}"
        old = [row.strip() for row in self._text(self._change.old, test).splitlines()]
        new = [row.strip() for row in self._text(self._change.new, successor).splitlines()]
        removed = [f"old: {row}" for row in old if row not in new]
        added = [f"new: {row}" for row in new if row not in old]
        rows = [f"{test.id} {what}.", *removed[:4], *added[:4]]
        return Finding.of(
            "expectation-changed",
            "\n".join([*rows, f"The base's version fails on the new code:\n{test.message}"]),
            "Check that the behaviour was meant to change.",
            path=self._path(successor),
            line=self._line(successor),
            content="\n".join(rows),
        )

    def _path(self, test: TestResult) -> str | None:
        path = file_of(test.id)
        return path if path in self._change.old or path in self._change.new else test.path

    def _source(self, side: Entries, test: TestResult) -> SourceTest | None:
        path = self._path(test) or ""
        return self._split.syntax(path).find_test(path, self._split.text(side, path), _title(test))

    def _text(self, side: Entries, test: TestResult) -> str:
        source = self._source(side, test)
        return source.text if source else ""

    def _shape(self, side: Entries, test: TestResult) -> str:
        """A test's text without its name and layout. The cases of one function have none of their own."""
        return "".join(self._text(side, test).replace(_title(test), "").split()) if "[" not in test.id else ""

    def _line(self, test: TestResult) -> int | None:
        source = self._source(self._change.new, test)
        return source.line if source else None

    @cached_property
    def _base(self) -> SuiteResult:
        try:
            run = run_on(self._change, self._change.old_tree, "base", self._files)
        except CannotVerify as error:
            self._trouble.append(not_compared(error.cause))
            return SuiteResult()
        if not (run.result and run.result.finished and run.result.tests):
            self._trouble.append(not_compared(f"The base's own suite does not run.\n{run.excerpt}"))
        return run.result or SuiteResult()

    @cached_property
    def _new_on_old(self) -> SuiteResult:
        with suppress(CannotVerify):
            files = {*self._files, *filter(None, map(self._path, self._fresh))} if self._files else ()
            return run_on(self._change, self._split.new_tests_on_old_code(), "new", files).result or SuiteResult()
        return SuiteResult()


def _title(test: TestResult) -> str:
    return test.id.rpartition("::")[2]


def _module_name(path: str) -> str:
    folder, name = posixpath.split(path)
    stem = name.partition(".")[0]
    return posixpath.basename(folder) if stem in ("index", "mod") or path.endswith(".go") else stem
