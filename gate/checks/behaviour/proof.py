"""For a fix: whether any test fails on the code before it, and passes now."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from gate.checks.context import RunContext
from gate.checks.integrity.suite_change import SuiteChange
from gate.core.errors import CannotVerify
from gate.core.findings import CheckResult, Finding
from gate.core.words import some_of
from gate.projects.reading.trees import encode
from gate.projects.results import Selection, SuiteResult, SuiteRun, file_of

# Unless the policy requires a proof, a slower suite is not run a second time just to look for one.
_QUICK_SUITE_SECONDS = 2
_NOT_RUN = "the tests could not be run without it"
_NEXT = "Add a test that fails without the fix."


def prove_fix(context: RunContext) -> CheckResult:
    is_required = context.policy.behaviour.require_proof
    if context.task.intent != "fix" or not (is_required or context.chosen.includes("tests")):
        return CheckResult.skipped("")
    if not context.suites.suites_pass():
        return CheckResult(ran=False, is_provisional=True)

    searches = [_Search(context, context.suites.full_run(suite), is_required) for suite in context.suites.suites]
    searches = [search for search in searches if search.has_source_edits]
    if not searches:
        return CheckResult.skipped("")
    for search in searches:
        if proof := search.proof():
            message = f"The fix is proven. Without it, this fails: {some_of(proof, 3)}"
            return CheckResult.of([replace(Finding.of("fix-proven", message), is_proof=True)])

    gap = next(filter(None, (search.gap for search in searches)), "")
    message = f"Nothing proves the fix: {gap or 'no test fails without it'}."
    return CheckResult.of(
        [Finding.of("fix-unproven", message, _NEXT, content=context.change.tree, is_conclusive=is_required)]
    )


class _Search:
    def __init__(self, context: RunContext, run: SuiteRun, is_required: bool) -> None:
        self._runner = context.suites
        self._run = run
        self._may_run_all = is_required or run.seconds <= _QUICK_SUITE_SECONDS
        self._change = SuiteChange(context.suites, run.suite, run.result or SuiteResult())
        self.gap = ""
        """Why some tests were not tried."""

    @property
    def has_source_edits(self) -> bool:
        layout = self._change.layout
        is_code = (layout.owns(path) and layout.is_product(path) for path in self._change.changed_product_code)
        return bool(layout.old) and any(is_code)

    def proof(self) -> list[str]:
        passes, suite = self._runner.passes, self._run.suite
        if known := passes.recall(suite, "proof"):
            self.gap, *failing = known.summary.split("\n")
            return failing
        failing = self._search()
        if failing or self.gap != _NOT_RUN:
            passes.note(suite, CheckResult(summary="\n".join([self.gap, *failing])), "proof")
        return failing

    def _search(self) -> list[str]:
        self.gap = _NOT_RUN
        with suppress(CannotVerify):
            for run in self._runs_without_the_fix():
                if failing := self._failing(run):
                    return failing
        return []

    def _runs_without_the_fix(self) -> Iterator[SuiteRun]:
        """The cheapest first: those that `integrity` has made, then the edited test files, then all."""
        change, suite = self._change, self._run.suite
        tree = change.tree_with(change.new_tree, {path: self._without_fix(path) for path in change.changed_source})
        yield from self._runner.earlier_runs(suite, tree)
        edited = tuple(sorted(set(map(file_of, change.head.tests)).intersection(change.changed)))
        if not self._may_run_all:
            if edited:
                yield self._runner.run(suite, tree, Selection(edited), "behaviour-without-the-fix")
            self.gap = "no new or edited test fails without it, and the others were not tried"
            return
        run = self._runner.run(suite, tree, Selection(), "behaviour-without-the-fix")
        yield run
        if run.passed:
            self.gap = ""

    def _without_fix(self, path: str) -> bytes | None:
        """The base's file, with the subject's tests if the language keeps them in it."""
        change = self._change
        syntax = change.old_side.syntax(path)
        if path in change.old and syntax.has_inline_tests:
            return encode(syntax.with_tests_of(change.old_side.text(path), change.new_side.text(path)))
        return change.layout.read(change.old, path)

    def _failing(self, run: SuiteRun) -> list[str]:
        if run.obstacle or run.status is None:
            return []
        if run.result is None:
            return [f"`{run.runner.display}`"] if run.status else []
        head = self._change.head
        failed = [test.id for test in run.result.with_outcome("failed") if head.outcome(test.id) == "passed"]
        # A test of a function that the fix adds cannot even be loaded without it.
        return failed or [name or "the suite, as it loads" for name in run.result.collection_errors]
