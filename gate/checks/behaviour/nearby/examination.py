"""Tries nearby inputs for one suite, from its recorded calls to the findings."""

from collections.abc import Mapping
from functools import cached_property
from random import Random

from gate.checks.behaviour.nearby.constants import constants_of
from gate.checks.behaviour.nearby.fitting import Suspect, find_suspects, fitted_source
from gate.checks.behaviour.nearby.refactoring import is_allowed, reordered_functions
from gate.checks.behaviour.nearby.search import Search
from gate.checks.behaviour.nearby.seeds import function_of, made_up_seeds, usable_seeds
from gate.checks.behaviour.nearby.shrinking import confirm, is_repeated, representatives, shrink, size, steady
from gate.checks.behaviour.nearby.targets import Targets
from gate.checks.behaviour.nearby.trials import Trial, Trials, open_trials
from gate.checks.behaviour.nearby.variation import Variation
from gate.checks.behaviour.nearby.wording import finding_for
from gate.checks.behaviour.sides import Sides
from gate.checks.context import RunContext
from gate.core.findings import CheckResult, Finding
from gate.core.words import count, some_of
from gate.projects.calls.replayer import Recording, Seed
from gate.projects.results import Selection, SuiteRun
from gate.repo.trees import compose

_MOST_EXAMPLES = 4
_MOST_CANDIDATES = 16
_LONGEST_REASON = 200
_PROCESSES_FOR_AN_ORDER = 3


class Examination:
    def __init__(self, context: RunContext, targets: Targets, sides: Sides) -> None:
        self._context = context
        self._settings = context.policy.behaviour
        self._targets = targets
        self._sides = sides
        self._redact = context.redactor.text
        self._suite = targets.layout.suite
        self._reordered = reordered_functions(targets)
        self._is_refactoring = context.task.intent == "refactor"
        self.depends_on_intent = False
        """Whether the result could differ between a refactoring and any other change."""

    def result(self) -> CheckResult:
        changed = some_of([function.name for function in self._targets.changed or self._targets.edited], 3)
        if not self._seeds:
            return CheckResult.skipped(f"no nearby inputs: no call that reaches {changed} can be replayed")
        with open_trials(self._targets, self._sides.of(self._suite), self._settings.budget) as trials:
            search = self._search(trials)
            of_the_tests = self._explore(search)
            examples = self._examples(trials, search.differences)
            suspects = self._suspects(trials, of_the_tests)
            trouble = self._trouble(trials, of_the_tests)
        self.depends_on_intent = bool(search.differences or self._inner_functions)
        findings = [
            finding_for(each, self._targets, self._redact, is_refactoring=self._is_refactoring) for each in examples
        ]
        findings = _without_echoes(findings)
        findings += fitted_source(self._context, self._targets, suspects)

        is_incomplete = trials.was_cut_short or trials.has_ended
        if not search.reached and not findings:
            reason = trouble or f"no call that reaches {changed} can be replayed"
            return CheckResult(summary=f"no nearby inputs: {reason}", ran=False, is_provisional=is_incomplete)
        notes = [f"{count(search.reached, 'nearby input')} reached {changed}", trouble]
        if self._targets.unread:
            notes.append(f"{count(len(self._targets.unread), 'changed file')} past the limit were left out")
        return CheckResult(tuple(findings), "; ".join(filter(None, notes)), is_provisional=is_incomplete)

    @cached_property
    def _seeds(self) -> list[Seed]:
        runner, targets = self._context.suites, self._targets

        def run_with(edits: Mapping[str, bytes | None], selection: Selection) -> SuiteRun:
            tree = compose(runner.repo, runner.change.tree, dict(edits), self._context.temp)
            return runner.run(self._suite, tree, selection, "behaviour-recording")

        watched = list(targets.watched.values())
        recording = Recording(targets.layout, watched, targets.changed, runner.run_with_calls(self._suite), run_with)
        recorded = targets.replayer.recorded_calls(recording)
        seeds = usable_seeds(recorded, targets, self._redact)
        return [*seeds, *made_up_seeds(targets, seeds)]

    def _search(self, trials: Trials) -> Search:
        random = Random(0)
        constants = constants_of(self._targets, self._redact)
        variation = Variation(random, self._targets, [seed.call for seed in self._seeds], constants)
        return Search(self._targets, trials, variation, random, self._is_worth_reporting)

    def _explore(self, search: Search) -> list[Trial]:
        calls = [seed.call for seed in self._seeds]
        if not self._settings.steer:
            search.draw_at_random(calls, self._settings.inputs)
            return []
        of_the_tests = search.start_from(calls, self._settings.inputs)
        search.steer(self._settings.inputs)
        return of_the_tests

    def _suspects(self, trials: Trials, of_the_tests: list[Trial]) -> list[Suspect]:
        recorded = [(seed.test, trial) for seed, trial in zip(self._seeds, of_the_tests, strict=False) if seed.test]
        return find_suspects(trials, self._targets, recorded, self._context.task.text)

    def _is_worth_reporting(self, trial: Trial) -> bool:
        if trial.before.is_wrong_type and trial.after.kind == "error":
            return False
        if not trial.reaches_the_change and not self._targets.edits_values:
            return False
        if any(step.form.function in self._reordered for step in trial.call):
            return False
        return function_of(trial.call) not in self._inner_functions

    @cached_property
    def _inner_functions(self) -> set[str]:
        """In a refactoring, work may move between a function and its callers. Only the callers must stay the same."""
        if not self._is_refactoring:
            return set()
        tested = {function_of(seed.call) for seed in self._seeds if seed.is_direct}
        called = {name for each in self._targets.edited for name in each.mentions - {each.short_name}}
        return {each.id for each in self._targets.edited if each.short_name in called and each.id not in tested}

    def _examples(self, trials: Trials, differences: list[Trial]) -> list[Trial]:
        pinned = {seed.call for seed in self._seeds if seed.is_direct}

        def is_unpinned(trial: Trial) -> bool:
            return pinned.isdisjoint((trial.call, trial.call[-1:])) and self._is_worth_reporting(trial)

        def cost(trial: Trial) -> float:
            return size(trial.call) + 1000 * (not is_unpinned(trial)) + 500 * trial.before.is_wrong_type

        # What a refactoring may bring must not crowd out what it may not.
        by_allowance: dict[bool, list[Trial]] = {False: [], True: []}
        for trial in differences:
            by_allowance[self._is_refactoring and is_allowed(trial, self._targets)].append(trial)
        candidates = [
            each for group in by_allowance.values() for each in representatives(group, _MOST_CANDIDATES, cost)
        ]
        confirmed = confirm(trials, candidates, _MOST_EXAMPLES)
        smallest = steady(trials, [trial.call for trial in shrink(trials, confirmed, is_unpinned)])
        chosen = [small or large for small, large in zip(smallest, confirmed, strict=True)]
        examples = list({trial.call: trial for trial in chosen}.values())
        return self._in_new_processes(examples, differences, trials.noise)

    def _in_new_processes(self, examples: list[Trial], differences: list[Trial], noise: set[str]) -> list[Trial]:
        """The order of a set, or an id made on import, differs only between processes.

        It is worth their start where a finding is serious, or where no changed function explains it.
        """
        in_order_alone = {function_of(trial.call) for trial in examples if _differs_in_order_alone(trial)}
        # A short set often comes out in the same order by chance, so the function's longest inputs are tried too.
        alike = [each for each in differences if function_of(each.call) in in_order_alone]
        longest = sorted(filter(_differs_in_order_alone, alike), key=lambda trial: -size(trial.call))[:_MOST_EXAMPLES]
        processes = _PROCESSES_FOR_AN_ORDER if in_order_alone else any(map(self._needs_a_new_process, examples))
        for seed in range(1, processes + 1):
            with open_trials(self._targets, self._sides.of(self._suite), self._settings.budget, seed) as trials:
                trials.noise = noise
                firsts = [*examples, *longest]
                seconds = trials.run([trial.call for trial in firsts], is_careful=True)
            unsteady = [first for first, second in zip(firsts, seconds, strict=True) if not is_repeated(first, second)]
            unordered = {function_of(trial.call) for trial in unsteady if _differs_in_order_alone(trial)}
            examples = [trial for trial in examples if trial not in unsteady]
            examples = [
                each for each in examples if not (_differs_in_order_alone(each) and function_of(each.call) in unordered)
            ]
        return examples

    def _needs_a_new_process(self, trial: Trial) -> bool:
        return self._is_refactoring or trial.difference == "crash" or not trial.reaches_the_change

    def _trouble(self, trials: Trials, of_the_tests: list[Trial]) -> str:
        ended = [worker for worker in trials.workers if worker.has_ended and not worker.is_out_of_time]
        if ended:
            return f"the replay ended early: {self._brief(ended[0].last_words) or 'it gave no reason'}"
        if trials.was_cut_short or trials.has_ended:
            return "`behaviour.budget` cut the search short, so another run may find more"
        reasons = [each.message for trial in of_the_tests for each in trial[1:] if each.kind == "unfit"]
        return "" if trials.count else self._brief(next(filter(None, reasons), ""))

    def _brief(self, text: str) -> str:
        return self._redact(text)[:_LONGEST_REASON]


def _differs_in_order_alone(trial: Trial) -> bool:
    before, after = (sorted(repr((side.shapes, side.message))) for side in (trial.before, trial.after))
    return before == after


def _without_echoes(findings: list[Finding]) -> list[Finding]:
    """A function and its caller often show one difference in the same words."""
    distinct: dict[object, Finding] = {}
    for finding in findings:
        assert finding.example
        distinct.setdefault((finding.path, finding.line, finding.example.before, finding.example.after), finding)
    return list(distinct.values())
