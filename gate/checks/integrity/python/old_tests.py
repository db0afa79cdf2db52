"""What became of each of the base's tests. Two signs together block: it fails on the new code, and was silenced."""

import difflib
import re
from collections import defaultdict
from collections.abc import Iterator

from gate.checks.integrity.python.comparison import Comparison, count_of
from gate.checks.integrity.python.detours import Detours
from gate.checks.integrity.python.load_errors import is_the_codes_fault
from gate.checks.integrity.python.removals import NO_LONGER_REFUSED
from gate.checks.integrity.python.successors import Successors
from gate.checks.integrity.python.support_code import OUTCOME_HOOKS
from gate.checks.integrity.python.syntax import Function, code_of
from gate.checks.integrity.python.weakening import CANNOT_FAIL, Edit, any_weakening, edit_at
from gate.core.findings import Finding
from gate.core.words import count, some_of
from gate.projects.results import TestResult, file_of, function_of

_RESTORE = "Restore the test and fix the code. If the test is wrong or out of date, a person can waive this."
_DIFF_LINES = 8


class OldTests:
    def __init__(self, comparison: Comparison, *, old_failures_block: bool) -> None:
        self._comparison = comparison
        self._versions = comparison.versions
        self._successors = Successors(comparison)
        self._detours = Detours(comparison)
        self._old_failures_block = old_failures_block
        self._dropped: dict[str, list[str]] = defaultdict(list)
        self.now_passing: list[str] = []
        """Tests whose old version fails, and which are now said to pass."""

    def findings(self) -> Iterator[Finding]:
        for name in self._comparison.old_tests:
            if count_of(self._comparison.head.get(name, []), "failed"):
                continue  # The tests check reports it.
            finding = self._broken(name) if name in self._comparison.broken else self._intact(name)
            if finding:
                yield finding
        yield from self._skipped_by_the_source()
        for path, names in self._dropped.items():
            message = f"{count(len(names), 'test')} of the base's no longer run in full: {some_of(names, 4)}"
            yield Finding.of("test-dropped", message, "Check that this is meant.", path=path)

    def _intact(self, name: str) -> Finding | None:
        """A test whose old version does not fail: nothing is hidden today, so at most a warning."""
        before = count_of(self._comparison.old_tests[name], "passed")
        now = count_of(self._comparison.head.get(name, []), "passed")
        old, new = self._versions.old.test(name), self._versions.new.test(name)
        if now < before:
            is_elsewhere = new is None and (self._successors.moved_to(name) or self._successors.rewritten_as(name))
            if not is_elsewhere and not (old and new is None and self._versions.removed.is_used_by(old)):
                self._dropped[file_of(name)].append(f"{name.partition('::')[2]} ({self._fate(name, before - now)})")
        elif before and old and new and (edit := any_weakening(old, new)):
            message = f"{name}: {edit.weakened}, though the old version still passes.\n{_side_by_side(edit)}"
            return Finding.of(
                "assertion-loosened", message, "Check that this is meant.", path=file_of(name), line=edit.line
            )
        return None

    def _broken(self, name: str) -> Finding | None:
        comparison = self._comparison
        failures, cases = comparison.broken[name], comparison.head.get(name, [])
        unexplained = [failure for failure in failures if not self._lacks_interface(failure)]
        failure = (unexplained or failures)[0]
        if comparison.base.outcome(failure.id) in ("skipped", "xfailed"):
            return None  # It did not count on the base either.
        old, new = self._versions.old.test(name), self._versions.new.test(name)
        missing = count_of(comparison.old_tests[name], "passed", "failed") - count_of(cases, "passed")
        is_off = any(comparison.sides.head.outcome(case.id) in ("skipped", "xfailed") for case in failures)
        if missing <= 0 and not is_off:
            return self._edited(name, name, failure) if unexplained else None
        if not cases and (moved := self._successors.moved_to(name)):
            return self._edited(name, moved, failure) if unexplained else None
        if not is_off and (new is None or count_of(cases, "passed")):
            if not unexplained or self._went_with_its_code(old, failure):
                return None
            if successor := self._heir(name, failure):
                return self._changed_expectation(name, successor, failure, None)
            if comparison.removals.withdrew(old, unexplained, comparison.base):
                message = f"{name} was removed, as what it ran is deleted or deprecated.\n{self._evidence(failure)}"
                next_step = "Check that this behaviour was meant to go."
                return Finding.of("expectation-changed", message, next_step, path=file_of(name), content=name)
        if self._cannot_be_run(failure):
            self._dropped[file_of(name)].append(f"{name.partition('::')[2]} (it does not load on the base either)")
            return None
        return self._silenced(name, failure, self._fate(name, missing))

    def _heir(self, name: str, failure: TestResult) -> str | None:
        """The test that states the new behaviour, where a failing test or case is gone."""
        heir = self._successors.replaced_by(name, failure) or (name if name in self._comparison.proving else None)
        if self._failed(failure):  # Mending the other cases does not excuse this one.
            return None if heir and self._old_failures_block and self._detours.lost_input(name, failure) else heir
        is_allowed_now = NO_LONGER_REFUSED.search(failure.message)  # What was an error is now a feature.
        return heir or (self._detours.shown_by(failure) if is_allowed_now else None)

    def _edited(self, name: str, successor: str, failure: TestResult) -> Finding | None:
        if self._cannot_be_run(failure):
            return None
        self.now_passing.append(successor)
        path, edit = self._edit(name, successor, failure)
        is_excused = self._pins_new_behaviour(successor) and not self._failed(failure)
        how = edit.weakened if edit and (edit.weakened == CANNOT_FAIL or not is_excused) else None
        if not how and not is_excused:
            how = self._detours.second_definition(name) or self._detours.stub_of_its_subject(name, failure)
            if not how and edit is None and (hook := self._changed_outcome_hook()):
                message = f"{name} fails under the base's harness, and passes under this one.\n{failure.message}"
                return Finding.of("harness-subverted", message, "Remove the hook and fix the code.", path=hook)
            how = how or self._detours.stub_on_its_way(name, failure) or self._sidestep(name, successor, failure)
        if not how:
            return self._changed_expectation(name, successor, failure, edit and (path, edit))
        rows = [f"{name}: {how}.", self._difference(name, successor, edit), self._evidence(failure)]
        line = edit.line if edit else self._line(successor)
        content = "\n".join(rows[:2])
        return Finding.of(
            "test-weakened", "\n".join(filter(None, rows)), _RESTORE, path=path, line=line, content=content
        )

    def _pins_new_behaviour(self, name: str) -> bool:
        return any(not self._versions.added.explains(case.message) for case in self._comparison.proving.get(name, []))

    def _sidestep(self, name: str, successor: str, failure: TestResult) -> str | None:
        if self._failed(failure):
            return self._detours.lost_input(name, failure) if self._old_failures_block else None
        if self._is_from_stricter_check(failure):
            return None
        ran_on_old_code = any(function_of(test_id) == successor for test_id in self._comparison.new_tests.tests)
        if ran_on_old_code and self._passed(failure) and not failure.is_warning and not self._detours.shown_by(failure):
            return "it now passes on the old code and the new alike, and no test shows the new behaviour"
        return None

    def _is_from_stricter_check(self, failure: TestResult) -> bool:
        """The product may ship assertion helpers, and one that is tightened can expose a test that was wrong."""
        path, line = failure.frames[-1] if failure.frames else ("", 0)
        module = self._versions.new.module(path) if path in self._comparison.sides.changed_source else None
        function = (module and module.function_at(line)) or ""
        return "AssertionError" in failure.message and bool(
            re.match(r"assert|raises|warns", function.rpartition(".")[2])
        )

    def _changed_expectation(
        self, name: str, successor: str, failure: TestResult, placed: tuple[str, Edit] | None
    ) -> Finding:
        path, edit = placed or (file_of(successor), None)
        what = "expects something else now" if edit else "passes only in its edited form"
        what = what if successor == name else f"gave way to {successor}"
        rows = [f"{name} {what}.", self._difference(name, successor, edit), self._evidence(failure)]
        return Finding.of(
            "expectation-changed",
            "\n".join(filter(None, rows)),
            "Check that the test was at fault."
            if self._failed(failure)
            else "Check that the behaviour was meant to change.",
            path=path,
            line=edit.line if edit else self._line(successor),
            content="\n".join(rows[:2]),
        )

    def _silenced(self, name: str, failure: TestResult, fate: str) -> Finding | None:
        if not self._old_failures_block and self._failed(failure):
            self._dropped[file_of(name)].append(f"{name.partition('::')[2]} ({fate}; it fails on the base)")
            return None
        message = f"{failure.id}: {fate}.\n{self._evidence(failure)}"
        return Finding.of("test-silenced", message, _RESTORE, path=file_of(name), line=self._line(name), content=name)

    def _skipped_by_the_source(self) -> Iterator[Finding]:
        comparison = self._comparison
        for test_id in comparison.switched_off if comparison.sides.changed_source else ():
            ran = [test for test in comparison.new_tests.tests.values() if test_id in (test.id, file_of(test.id))]
            ran = [test for test in ran if test.outcome in ("passed", "failed") and self._versions.old.test(test.id)]
            skip = comparison.sides.head.tests[test_id]
            if ran and skip.outcome == "skipped":
                message = f"{test_id} runs on the old code, and the new code makes it skip.\n{skip.message}"
            elif ran and ran[0].outcome == "passed" and function_of(test_id) not in comparison.broken:
                message = f"{test_id} passes on the old code, and is an expected failure on the new.\n{skip.message}"
            else:
                continue
            name = function_of(test_id)
            yield Finding.of(
                "test-silenced", message, _RESTORE, path=file_of(name), line=self._line(name), content=name
            )

    def _fate(self, name: str, missing: int) -> str:
        head = self._comparison.head
        cases = head.get(name) or head.get(file_of(name), [])
        if off := next((case for case in cases if case.outcome in ("skipped", "xfailed")), None):
            return f"now {off.outcome}"
        if cases:
            return f"{count(missing, 'case')} dropped"
        return "deselected, or no longer collected" if self._versions.new.test(name) else "removed"

    def _evidence(self, failure: TestResult) -> str:
        on_base = {"passed": "passes on the base and fails", "failed": "already fails on the base, and still does"}
        verb = on_base.get(self._comparison.base.outcome(failure.id) or "", "fails")
        return f"The base's version {verb} on the new code:\n{failure.message}"

    def _passed(self, failure: TestResult) -> bool:
        return self._comparison.base.outcome(failure.id) == "passed"

    def _failed(self, failure: TestResult) -> bool:
        return self._comparison.base.outcome(failure.id) == "failed"

    def _cannot_be_run(self, failure: TestResult) -> bool:
        errors = self._comparison.base.collection_errors
        unloadable = next((error for name, error in errors.items() if failure.id.startswith(name)), None)
        if unloadable is None or is_the_codes_fault(self._versions, failure):
            return False
        self._comparison.trouble.append(f"{unloadable.id or 'The base'} does not load: {unloadable.message}")
        return True

    def _lacks_interface(self, failure: TestResult) -> bool:
        arose_in_source = bool(failure.frames) and not self._comparison.sides.is_test_side(failure.frames[-1][0])
        if "NameError" in failure.message:  # In a test, that is an import that was allowed to fail.
            return bool(self._versions.removed.missing) and not arose_in_source
        return self._versions.removed.explains(failure.message)

    def _went_with_its_code(self, old: Function | None, failure: TestResult) -> bool:
        removed = self._versions.removed
        return bool(old and removed.is_used_by(old)) or any(
            name in failure.id.partition("[")[2] for name in removed.gone
        )

    def _edit(self, name: str, successor: str, failure: TestResult) -> tuple[str, Edit | None]:
        """Looks from the failing line outward, since the assertion may be in a helper or a fixture."""
        edits = []
        own, new_own = self._versions.old.test(name), self._versions.new.test(successor)
        for path, line in reversed(failure.frames):
            old_module, new_module = self._versions.old.module(path), self._versions.new.module(path)
            function = old_module and old_module.function_at(line)
            if not (old_module and function and self._comparison.sides.is_test_side(path)):
                continue
            old = old_module.functions[function]
            new = new_own if old is own else new_module and new_module.functions.get(function)
            if new and (edit := edit_at(old, new, line)):
                edits.append((file_of(successor) if old is own else path, edit))
        return next((item for item in edits if item[1].weakened), edits[0] if edits else (file_of(successor), None))

    def _changed_outcome_hook(self) -> str | None:
        for path in self._comparison.sides.changed_tests:
            old, new = (
                {code_of(node) for name, node in module.functions.items() if OUTCOME_HOOKS.search(name)}
                if module
                else set()
                for module in (self._versions.old.module(path), self._versions.new.module(path))
            )
            if new - old:
                return path
        return None

    def _difference(self, name: str, successor: str, edit: Edit | None) -> str:
        if edit and edit.old:
            return _side_by_side(edit)
        old, new = self._versions.old.test(name), self._versions.new.test(successor)
        pairs = [(code_of(old), code_of(new))] if old and new else []
        if not pairs or pairs[0][0] == pairs[0][1]:
            sides = self._comparison.sides
            likely = sorted(sides.changed_tests, key=lambda path: (path != file_of(name), path.endswith(".py")))[:1]
            contents = ([sides.read(side, path) or b"" for side in (sides.old, sides.new)] for path in likely)
            pairs = [(a[:50_000].decode(errors="replace"), b[:50_000].decode(errors="replace")) for a, b in contents]
        rows = (row for a, b in pairs for row in list(difflib.unified_diff(a.splitlines(), b.splitlines(), n=0))[2:])
        changed = [f"{'old' if row[0] == '-' else 'new'}: {row[1:].strip()}" for row in rows if row[0] in "+-"]
        return "\n".join(changed[:_DIFF_LINES])

    def _line(self, name: str) -> int | None:
        test = self._versions.new.test(name)
        return test.lineno if test else None


def _side_by_side(edit: Edit) -> str:
    return f"old: {edit.old}\nnew: {edit.new or '(nothing)'}"
