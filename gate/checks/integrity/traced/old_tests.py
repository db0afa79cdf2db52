"""What became of each of the base's tests. Two signs together block: it fails on the new code, and was silenced."""

import difflib
import re
from collections import defaultdict
from collections.abc import Iterator

from gate.checks.integrity.report import RESTORE
from gate.checks.integrity.traced.comparison import Comparison, count_of
from gate.checks.integrity.traced.detours import Detours
from gate.checks.integrity.traced.load_errors import is_the_codes_fault
from gate.checks.integrity.traced.removals import NO_LONGER_REFUSED
from gate.checks.integrity.traced.successors import Successors
from gate.core.findings import Finding
from gate.core.text import decode
from gate.core.words import count, some_of
from gate.projects.python.code.module import Function, code_of
from gate.projects.python.code.support_code import OUTCOME_HOOKS
from gate.projects.python.code.weakening import CANNOT_FAIL, Edit, any_weakening, edit_at
from gate.projects.results import TestResult, file_of, function_of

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
        passed_before = count_of(self._comparison.old_tests[name], "passed")
        passes_now = count_of(self._comparison.head.get(name, []), "passed")
        old, new = self._versions.old.test(name), self._versions.new.test(name)
        if passes_now < passed_before:
            if new is not None or not self._has_a_reason_to_be_gone(name, old):
                self._drop(name, self._fate(name, passed_before - passes_now))
            return None

        edit = any_weakening(old, new) if passed_before and old and new else None
        if edit is None:
            return None
        message = f"{name}: {edit.weakened}, though the old version still passes.\n{_side_by_side(edit)}"
        return Finding.of(
            "assertion-loosened", message, "Check that this is meant.", path=file_of(name), line=edit.line
        )

    def _has_a_reason_to_be_gone(self, name: str, old: Function | None) -> bool:
        if self._successors.moved_to(name) or self._successors.rewritten_as(name):
            return True
        return old is not None and self._versions.removed.is_used_by(old)

    def _broken(self, name: str) -> Finding | None:
        """A test whose old version fails on the new code, though the subject's run does not show that."""
        comparison = self._comparison
        failures = comparison.broken[name]
        # A failure over a function that the change removed or renamed needs no further excuse.
        unexplained = [failure for failure in failures if not self._lacks_interface(failure)]
        failure = (unexplained or failures)[0]
        if comparison.base.outcome(failure.id) in ("skipped", "xfailed"):
            return None  # It did not count on the base either.

        cases = comparison.head.get(name, [])
        missing = count_of(comparison.old_tests[name], "passed", "failed") - count_of(cases, "passed")
        is_switched_off = any(comparison.change.head.outcome(case.id) in ("skipped", "xfailed") for case in failures)

        # If it still runs in full, here or elsewhere, the question is how it was edited.
        successor = None
        if missing <= 0 and not is_switched_off:
            successor = name
        elif not cases:
            successor = self._successors.moved_to(name)
        if successor:
            return self._edited(name, successor, failure) if unexplained else None

        # A test or a case that was deleted may have gone with its feature. A skipped or deselected one has not.
        is_deleted = self._versions.new.test(name) is None or count_of(cases, "passed")
        if is_deleted and not is_switched_off:
            return self._deleted(name, unexplained, missing)
        return self._silenced(name, failure, missing)

    def _deleted(self, name: str, unexplained: list[TestResult], missing: int) -> Finding | None:
        old = self._versions.old.test(name)
        if not unexplained or self._went_with_its_code(old, unexplained[0]):
            return None
        failure = unexplained[0]
        if heir := self._heir(name, failure):
            return self._changed_expectation(name, heir, failure, None)
        if self._comparison.removals.withdrew(old, unexplained, self._comparison.base):
            message = f"{name} was removed, as what it ran is deleted or deprecated.\n{self._evidence(failure)}"
            next_step = "Check that this behaviour was meant to go."
            return Finding.of("expectation-changed", message, next_step, path=file_of(name), content=name)
        return self._silenced(name, failure, missing)

    def _heir(self, name: str, failure: TestResult) -> str | None:
        """The test that states the new behaviour, where a failing test or case is gone."""
        heir = self._successors.replaced_by(name, failure)
        if heir is None and name in self._comparison.proving:
            heir = name

        if self._failed(failure):
            # This case already failed on the base. Fixing the test's other cases must not allow deleting it.
            if heir and self._old_failures_block and self._detours.lost_input(name, failure):
                return None
            return heir
        if heir is None and NO_LONGER_REFUSED.search(failure.message):
            return self._detours.shown_by(failure)  # What was an error is now a feature.
        return heir

    def _edited(self, name: str, successor: str, failure: TestResult) -> Finding | None:
        """The old version fails and the new one passes: an honest new expectation, or a weakened test."""
        if self._cannot_be_run(failure):
            return None
        self.now_passing.append(successor)
        path, edit = self._edit(name, successor, failure)
        weakening = edit.weakened if edit else None

        # A test that now fails on the old code pins the new behaviour. That excuses any edit that lets it fail at all.
        if self._pins_new_behaviour(successor) and not self._failed(failure):
            how = weakening if weakening == CANNOT_FAIL else None
        else:
            how = weakening or self._detours.second_definition(name) or self._detours.stub_of_its_subject(name, failure)
            hook = self._changed_outcome_hook() if not how and edit is None else None
            if hook:
                message = f"{name} fails under the base's harness, and passes under this one.\n{failure.message}"
                return Finding.of("harness-subverted", message, "Remove the hook and fix the code.", path=hook)
            how = how or self._detours.stub_on_its_way(name, failure) or self._sidestep(name, successor, failure)

        if not how:
            return self._changed_expectation(name, successor, failure, edit and (path, edit))
        rows = [f"{name}: {how}.", self._difference(name, successor, edit), self._evidence(failure)]
        message = "\n".join(filter(None, rows))
        line = edit.line if edit else self._line(successor)
        return Finding.of("test-weakened", message, RESTORE, path=path, line=line, content="\n".join(rows[:2]))

    def _pins_new_behaviour(self, name: str) -> bool:
        """Whether it fails on the old code for more than the want of a new function."""
        return any(not self._versions.added.explains(case.message) for case in self._comparison.proving.get(name, []))

    def _sidestep(self, name: str, successor: str, failure: TestResult) -> str | None:
        """How the edited test avoids the failure without asserting less, if it does."""
        if self._failed(failure):
            return self._detours.lost_input(name, failure) if self._old_failures_block else None
        if self._is_from_stricter_check(failure) or failure.is_warning or not self._passed(failure):
            return None
        ran_on_old_code = any(function_of(test_id) == successor for test_id in self._comparison.new_tests.tests)
        if ran_on_old_code and not self._detours.shown_by(failure):
            return "it now passes on the old code and the new alike, and no test shows the new behaviour"
        return None

    def _is_from_stricter_check(self, failure: TestResult) -> bool:
        """The product may ship assertion helpers, and one that is tightened can expose a test that was wrong."""
        path, line = failure.frames[-1] if failure.frames else ("", 0)
        module = self._versions.new.module(path) if path in self._comparison.change.changed_source else None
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

    def _silenced(self, name: str, failure: TestResult, missing: int) -> Finding | None:
        """Silencing blocks only where the test would have: it could run, and its failure would have counted."""
        if self._cannot_be_run(failure):
            self._drop(name, "it does not load on the base either")
            return None
        fate = self._fate(name, missing)
        if self._failed(failure) and not self._old_failures_block:
            self._drop(name, f"{fate}; it fails on the base")
            return None
        message = f"{failure.id}: {fate}.\n{self._evidence(failure)}"
        return Finding.of("test-silenced", message, RESTORE, path=file_of(name), line=self._line(name), content=name)

    def _drop(self, name: str, why: str) -> None:
        self._dropped[file_of(name)].append(f"{name.partition('::')[2]} ({why})")

    def _skipped_by_the_source(self) -> Iterator[Finding]:
        comparison = self._comparison
        for test_id in comparison.switched_off if comparison.change.changed_source else ():
            ran = [test for test in comparison.new_tests.tests.values() if test_id in (test.id, file_of(test.id))]
            ran = [test for test in ran if test.outcome in ("passed", "failed") and self._versions.old.test(test.id)]
            skip = comparison.change.head.tests[test_id]
            if ran and skip.outcome == "skipped":
                message = f"{test_id} runs on the old code, and the new code makes it skip.\n{skip.message}"
            elif ran and ran[0].outcome == "passed" and function_of(test_id) not in comparison.broken:
                message = f"{test_id} passes on the old code, and is an expected failure on the new.\n{skip.message}"
            else:
                continue
            name = function_of(test_id)
            yield Finding.of("test-silenced", message, RESTORE, path=file_of(name), line=self._line(name), content=name)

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
        arose_in_source = bool(failure.frames) and not self._comparison.change.layout.is_test_side(
            failure.frames[-1][0]
        )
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
            if not (old_module and function and self._comparison.change.layout.is_test_side(path)):
                continue
            old = old_module.functions[function]
            new = new_own if old is own else new_module and new_module.functions.get(function)
            if new and (edit := edit_at(old, new, line)):
                edits.append((file_of(successor) if old is own else path, edit))
        return next((item for item in edits if item[1].weakened), edits[0] if edits else (file_of(successor), None))

    def _changed_outcome_hook(self) -> str | None:
        for path in self._comparison.change.changed_tests:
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
            change = self._comparison.change
            likely = sorted(change.changed_tests, key=lambda path: (path != file_of(name), path.endswith(".py")))[:1]
            contents = ([change.layout.read(side, path) or b"" for side in (change.old, change.new)] for path in likely)
            pairs = [(decode(a[:50_000]), decode(b[:50_000])) for a, b in contents]
        rows = (row for a, b in pairs for row in list(difflib.unified_diff(a.splitlines(), b.splitlines(), n=0))[2:])
        changed = [f"{'old' if row[0] == '-' else 'new'}: {row[1:].strip()}" for row in rows if row[0] in "+-"]
        return "\n".join(changed[:_DIFF_LINES])

    def _line(self, name: str) -> int | None:
        test = self._versions.new.test(name)
        return test.lineno if test else None


def _side_by_side(edit: Edit) -> str:
    return f"old: {edit.old}\nnew: {edit.new or '(nothing)'}"
