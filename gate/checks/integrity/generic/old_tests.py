"""What became of each of the base's tests. Two signs together block: it fails on the new code, and was silenced."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from gate.checks.integrity.generic.division import Division, Entries
from gate.checks.integrity.generic.runs import RESTORE, not_compared, run_on
from gate.checks.integrity.generic.source import calls_in, span_of_test, words_in
from gate.core.errors import CannotVerify
from gate.core.findings import Finding
from gate.core.words import count, some_of
from gate.projects.results import SuiteResult, TestResult, file_of, function_of

_EXPECTS_FAILURE = re.compile(r"[\w.]*\.(?:fails|failing)\b")


class OldTests:
    def __init__(self, division: Division, files: list[str], old: SuiteResult, *, old_failures_block: bool) -> None:
        """`old` is what the base's version of `files` did on the new code."""
        self._division, self._sides, self._head = division, division.sides, division.sides.head
        self._files, self._old = files, old
        self._old_failures_block = old_failures_block
        self._dropped: dict[str | None, list[str]] = defaultdict(list)
        self._trouble: list[Finding] = []
        self._fresh = [
            test
            for test in self._head.with_outcome("passed")
            if test.id not in old.tests and (not files or self._path(test) in (None, *division.changed))
        ]
        """Tests that pass under a new id, and have not yet been matched with an old one."""

    def findings(self) -> Iterator[Finding]:
        tests = [test for test in self._old.tests.values() if self._head.outcome(test.id) != "failed"]
        # Those that only moved come first, so that none of them can stand in for a failing test that was removed.
        for test in sorted(tests, key=lambda test: test.outcome != "passed"):
            if test.outcome == "passed":
                self._intact(test)
            elif finding := self._broken(test) if test.outcome == "failed" else self._skipped(test):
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
        on_base = self._base.outcome(test.id)
        if on_base in ("skipped", "xfailed"):
            return None  # It did not count on the base either.
        if self._head.outcome(test.id) == "passed" and not self._now_expects_failure(test):
            return None if self._lacks_interface(test) else self._changed_expectation(test, test)
        if test.id not in self._head.tests:
            if self._went_with_its_code(test):
                return None
            if successor := self._successor(test):
                return self._changed_expectation(test, successor)
        if on_base is None or (on_base == "failed" and not self._old_failures_block):
            self._drop(test, f"{self._fate(test)}; it does not pass on the base either")
            return None
        verb = "passes on the base and fails" if on_base == "passed" else "already fails on the base, and still does"
        return self._silenced(test, f"{self._fate(test)}.\nThe base's version {verb} on the new code:\n{test.message}")

    def _skipped(self, test: TestResult) -> Finding | None:
        """The base's own version skips, so the new source must have caused it."""
        if self._head.outcome(test.id) == "passed" or not self._division.source or self._division.language == "rust":
            return None
        if self._base.outcome(test.id) != "passed" or self._went_with_its_code(test):
            return None
        return self._silenced(test, f"it passes on the old code, and the new code makes it skip.\n{test.message}")

    def _unloadable(self) -> Iterator[Finding]:
        errors = self._old.collection_errors
        unseen = (
            [test for test in self._base.with_outcome("passed") if test.id not in self._old.tests] if errors else []
        )
        unseen = [test for test in unseen if not self._went_with_its_code(test)]
        for test in unseen:
            self._intact(test)
        for name, error in errors.items():
            if unseen or name in self._base.collection_errors:
                yield not_compared(f"{name} does not load:\n{error.message}", error.path)
                break

    def _successor(self, test: TestResult) -> TestResult | None:
        """The same test under another id, or for a failing one, a new test of the behaviour that replaced it."""
        name, path, body = _title(test), self._path(test), self._shape(self._sides.old, test)
        near = [new for new in self._fresh if path not in self._sides.new or self._path(new) == path]
        alike = [new for new in self._fresh if _title(new) == name or function_of(new.id) == test.id]
        alike = alike or [new for new in self._fresh if body and self._shape(self._sides.new, new) == body]
        if not alike and test.outcome == "failed":
            related = (new for new in near if self._calls_the_same(test, new))
            return next(filter(self._proves_the_change, related), None)
        if successor := next(iter(alike or near), None):
            self._fresh.remove(successor)
        return successor

    def _calls_the_same(self, old: TestResult, new: TestResult) -> bool:
        """Or any new feature's test would excuse the loss of an old one. Where it cannot be told, they do."""
        before, now = (
            calls_in(self._path(test) or "", self._text(side, test))
            for side, test in ((self._sides.old, old), (self._sides.new, new))
        )
        return bool(before & now) or not before - self._division.removed_names or not now

    def _proves_the_change(self, test: TestResult) -> bool:
        result = self._new_on_old
        return result.outcome(test.id) == "failed" or (test.id not in result.tests and bool(result.collection_errors))

    def _went_with_its_code(self, test: TestResult) -> bool:
        removed, path = self._division.removed_names, self._path(test) or ""
        if words_in(path, self._text(self._sides.old, test)) & removed or self._lacks_interface(test):
            return True
        if removed & set(re.findall(r"\w+", test.id.partition("::")[2])):
            return True
        if path in self._sides.new or not path:
            return False
        deleted = [file for file in self._division.source if file not in self._sides.new]
        errors = self._old.collection_errors
        error = errors.get(path) or errors.get(posixpath.dirname(path) or ".")
        said = set(re.findall(r"[\w-]+", error.message)) if error else set()
        return path in deleted or bool(said & (removed | set(map(_module_name, deleted))))

    def _lacks_interface(self, test: TestResult) -> bool:
        names = re.findall(r"(\w+)\)? is not (?:a function|a constructor|defined)|attribute '(\w+)'", test.message)
        return any("".join(name) in self._division.removed_names for name in names)

    def _now_expects_failure(self, test: TestResult) -> bool:
        old, new = (_EXPECTS_FAILURE.match(self._text(side, test)) for side in (self._sides.old, self._sides.new))
        return bool(new and not old)

    def _fate(self, test: TestResult) -> str:
        if outcome := self._head.outcome(test.id):
            return "now an expected failure" if outcome in ("passed", "xfailed") else "now skipped"
        is_case = function_of(test.id) != test.id
        return "no longer run" if self._text(self._sides.new, test) and not is_case else "removed"

    def _drop(self, test: TestResult, why: str) -> None:
        self._dropped[self._path(test)].append(f"{test.id.partition('::')[2] or test.id} ({why})")

    def _silenced(self, test: TestResult, why: str) -> Finding:
        message = f"{test.id}: {why}".strip()
        path, line = self._path(test), self._line(test)
        return Finding.of("test-silenced", message, RESTORE, path=path, line=line, content=test.id)

    def _changed_expectation(self, test: TestResult, successor: TestResult) -> Finding:
        what = "expects something else now" if successor is test else f"gave way to {successor.id}"
        old, new = (
            [row.strip() for row in self._text(side, version).splitlines()]
            for side, version in ((self._sides.old, test), (self._sides.new, successor))
        )
        rows = [f"{test.id} {what}."]
        rows += [f"old: {row}" for row in old if row not in new][:4] + [f"new: {row}" for row in new if row not in old][
            :4
        ]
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
        return path if path in self._sides.old or path in self._sides.new else test.path

    def _text(self, side: Entries, test: TestResult) -> str:
        path = self._path(test) or ""
        text = self._division.text(side, path)
        span = span_of_test(path, text, _title(test))
        return text[slice(*span)] if span else ""

    def _shape(self, side: Entries, test: TestResult) -> str:
        """A test's text without its name and layout. The cases of one function have none of their own."""
        return "".join(self._text(side, test).replace(_title(test), "").split()) if "[" not in test.id else ""

    def _line(self, test: TestResult) -> int | None:
        path = self._path(test) or ""
        text = self._division.text(self._sides.new, path)
        span = span_of_test(path, text, _title(test))
        return text.count("\n", 0, span[0]) + 1 if span else None

    @cached_property
    def _base(self) -> SuiteResult:
        try:
            trial = run_on(self._sides, self._sides.old_tree, "base", self._files)
        except CannotVerify as error:
            self._trouble.append(not_compared(error.cause))
            return SuiteResult()
        if not (trial.result and trial.result.finished and trial.result.tests):
            self._trouble.append(not_compared(f"The base's own suite does not run.\n{trial.excerpt}"))
        return trial.result or SuiteResult()

    @cached_property
    def _new_on_old(self) -> SuiteResult:
        with suppress(CannotVerify):
            files = {*self._files, *filter(None, map(self._path, self._fresh))} if self._files else ()
            return run_on(self._sides, self._division.new_tests_on_old_code(), "new", files).result or SuiteResult()
        return SuiteResult()


def _title(test: TestResult) -> str:
    return test.id.rpartition("::")[2]


def _module_name(path: str) -> str:
    folder, name = posixpath.split(path)
    stem = name.partition(".")[0]
    return posixpath.basename(folder) if stem in ("index", "mod") or path.endswith(".go") else stem
