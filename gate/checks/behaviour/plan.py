"""For which suites nearby inputs are tried. That is settled before the suite runs, since it records the calls."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from gate.checks.behaviour.sides import NO_SANDBOX, Sides
from gate.checks.context import RunContext
from gate.core.errors import CannotVerify
from gate.core.findings import CheckResult
from gate.projects.discovery import suite_layout
from gate.projects.layout import Layout
from gate.projects.protocol import Suite
from gate.repo.diff import read_diff

if TYPE_CHECKING:
    from gate.checks.behaviour.nearby.targets import Targets


class Plan:
    def __init__(self, context: RunContext) -> None:
        self._context = context
        self._settings = context.policy.behaviour
        self.sides = Sides(context)

    def functions_to_record(self, suite: Suite) -> dict[str, dict[str, bool]]:
        targets = self._targets.get(suite)
        return targets.names_to_record() if targets else {}

    def nearby_inputs(self) -> Iterator[CheckResult]:
        if not self._settings.nearby:
            return
        if not self._layouts:
            yield CheckResult.skipped("no Python, JavaScript or TypeScript source changed")
        elif not self._may_run:
            yield CheckResult.skipped(NO_SANDBOX)
        elif not self._targets:
            yield CheckResult.skipped("no function that the base has is changed")
        for targets in self._targets.values():
            if not self._context.chosen.includes("tests"):
                self._context.suites.full_run(targets.layout.suite)  # Nothing else would say that it cannot run.
            try:
                yield self._recall_or_examine(targets)
            except CannotVerify as error:
                # The suite's own trouble is for `tests` to report. An old environment that is gone is no fault.
                cause = error.cause.partition("\n")[0]
                yield CheckResult(summary=f"no nearby inputs: {cause}", ran=False, is_provisional=True)

    def _recall_or_examine(self, targets: "Targets") -> CheckResult:
        task, passes, suite = self._context.task, self._context.suites.passes, targets.layout.suite
        topic = ("nearby", task.text, type(self.sides.sandbox).__name__)
        is_refactoring = task.intent == "refactor"
        if known := passes.recall(suite, *topic) or passes.recall(suite, *topic, is_refactoring):
            return known
        from gate.checks.behaviour.nearby.examination import Examination

        examination = Examination(self._context, targets, self.sides)
        result = examination.result()
        intent = [is_refactoring] if examination.depends_on_intent else []
        passes.note(suite, result, *topic, *intent)
        return result

    @cached_property
    def _layouts(self) -> list[Layout]:
        """Of the suites whose source the change edits."""
        context = self._context
        layouts = []
        for suite in context.suites.suites:
            layout = suite_layout(context.repo, context.change, suite)
            paths = [file.path for file in context.repo.diff(layout.old_tree, layout.new_tree)]
            is_edited = layout.old and any(map(layout.is_own_product, paths))
            if is_edited and layout.called_language.replays_calls:
                layouts.append(layout)
        return layouts

    @property
    def _may_run(self) -> bool:
        return self._settings.without_sandbox or self.sides.sandbox is not None

    @cached_property
    def _targets(self) -> dict[Suite, "Targets"]:
        if not self._layouts or not self._may_run:
            return {}
        from gate.checks.behaviour.nearby.targets import Targets

        diff = read_diff(self._context.repo, self._layouts[0].old_tree, self._layouts[0].new_tree)
        found = (Targets(layout, layout.called_language.replayer(layout.suite), diff) for layout in self._layouts)
        return {targets.layout.suite: targets for targets in found if targets.can_differ}
