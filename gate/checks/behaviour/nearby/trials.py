"""Makes calls on both sides of the change, and says how their outcomes differ."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any, Literal, NamedTuple

from gate.checks.behaviour.nearby.noise import is_entry, noisy_keys, without_noise
from gate.checks.behaviour.nearby.targets import Targets
from gate.checks.behaviour.sides import Pair
from gate.projects.calls.replayer import Definition
from gate.projects.calls.source import Source
from gate.projects.calls.values import Call
from gate.projects.calls.workers import Outcome, Worker
from gate.projects.sandboxed import SandboxedTree

Kind = Literal["crash", "other result", "other error", "no longer fails"]

# Adding the same numbers in another order changes the last digits.
_TOLERANCE = 1e-9
# A call that takes more than this on one side may merely be slow on the other.
_QUICK_WORK = 5000
# What it takes to write, send and compile a statement, in the same steps.
_WORK_PER_STATEMENT = 150
_REPEATED_FOR_NOISE = 3
_SHARE_FOR_SEARCH = 0.3


class Trial(NamedTuple):
    call: Call
    before: Outcome
    after: Outcome

    @property
    def is_fit(self) -> bool:
        return "unfit" not in (self.before.kind, self.after.kind)

    @property
    def reaches_the_change(self) -> bool:
        return bool(self.before.focus or self.after.focus)

    @property
    def difference(self) -> Kind | None:
        before, after = self.before, self.after
        if not self.is_fit or before.is_random or after.is_random:
            return None
        if before.kind == "value" and after.kind == "value":
            return "other result" if differing_part(before, after) else None
        if before.kind == "endless":
            return "no longer fails" if after.kind != "endless" and after.work < _QUICK_WORK else None
        if after.kind == "endless":
            return "crash" if before.work < _QUICK_WORK else None
        return _difference_in_errors(before, after)


def _difference_in_errors(before: Outcome, after: Outcome) -> Kind | None:
    if before.kind == "value":
        return "crash" if after.is_crash else "other result"
    if not before.is_meant:  # The input was never provided for, so any other accident is as good.
        return "no longer fails" if after.kind == "value" or after.is_meant else None
    if after.kind == "value":
        return "other result"
    return "other error" if (before.error, before.message) != (after.error, after.message) else None


def differing_part(before: Outcome, after: Outcome) -> tuple[str, str, Any, Any] | None:
    """The name of the first shape that differs, the way into it, and what each side has there."""
    for name, shape in before.shapes.items():
        other = after.shapes.get(name)
        if repr(shape) != repr(other) and (found := _first_difference(shape, other, "")):
            return name, *found
    return None


def _first_difference(old: Any, new: Any, way: str) -> tuple[str, Any, Any] | None:
    if isinstance(old, dict) and isinstance(new, dict):
        # A side may add an attribute, or have an object that it does not describe.
        keys = [key for key in old if key in new and not (key == "type" and None in (old[key], new[key]))]
        pairs = [(old[key], new[key], way + key if key.startswith(".") else way) for key in keys]
    elif is_entry(old) and is_entry(new) and old[0] == new[0]:
        pairs = [(old[1], new[1], f"{way.rpartition('[')[0]}[{old[0]!r}]")]
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        pairs = [(*pair, f"{way}[{number}]") for number, pair in enumerate(zip(old, new, strict=True))]
    elif _are_rounded(old, new):
        return None if math.isclose(old, new, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE / 1000) else (way, old, new)
    else:
        return None if _is_alike(old, new) else (way, old, new)
    return next(filter(None, (_first_difference(*pair) for pair in pairs)), None)


def _are_rounded(old: Any, new: Any) -> bool:
    """JavaScript has one type of number, so a float that happens to be whole arrives as an integer."""
    are_numbers = {type(old), type(new)} <= {int, float}
    return are_numbers and any(isinstance(each, float) or abs(each) > 2**53 for each in (old, new))


def _is_alike(old: Any, new: Any) -> bool:
    return {"type": None} in (old, new) or (old == new and isinstance(old, bool) == isinstance(new, bool))


class Trials:
    """A worker on each side. They run at the same time."""

    def __init__(
        self, targets: Targets, workers: Sequence[Worker], threads: ThreadPoolExecutor, seconds: float
    ) -> None:
        self._replayer = targets.replayer
        self._imports_on_base = targets.imports_on_base
        self.workers = workers
        self._threads = threads
        self._seconds_for_search = _SHARE_FOR_SEARCH * seconds
        self._first_answer = math.inf
        self.was_cut_short = False
        self.count = 0
        self.work = 0
        self.noise: set[str] = set()

    @property
    def has_ended(self) -> bool:
        return any(worker.has_ended for worker in self.workers)

    def is_time_up(self) -> bool:
        """For the search. It must leave time to confirm and shrink what it has found."""
        self.was_cut_short = self.has_ended or time.monotonic() - self._first_answer > self._seconds_for_search
        return self.was_cut_short

    def run(self, calls: Sequence[Call], *, is_careful: bool = False) -> list[Trial]:
        if not calls:
            return []
        batch = [Source(call, self._replayer).for_worker() for call in calls]
        moved = self._imports_on_base
        on_base = [call | {"imports": [moved.get(each, each) for each in call["imports"]]} for call in batch]
        before, after = self._threads.map(
            lambda worker, calls: worker.ask(calls, is_careful=is_careful), self.workers, (on_base, batch)
        )
        self._first_answer = min(self._first_answer, time.monotonic())  # The imports may have taken long.
        trials = [self._without_noise(trial) for trial in map(Trial, calls, before, after)]
        self.count += sum(trial.is_fit for trial in trials)
        self.work += sum(
            max(trial.before.work, trial.after.work) + _WORK_PER_STATEMENT * len(trial.call) for trial in trials
        )
        return trials

    def learn_noise(self, trials: list[Trial]) -> list[Trial]:
        """Repeats some of those that differ. Returns them all, without what two runs of the base did not share."""
        differing = [trial for trial in trials if trial.difference == "other result"][:_REPEATED_FOR_NOISE]
        for first, second in zip(differing, self.run([trial.call for trial in differing]), strict=True):
            for name, shape in first.before.shapes.items():
                self.noise.update(noisy_keys(shape, second.before.shapes.get(name)))
        return list(map(self._without_noise, trials))

    def _without_noise(self, trial: Trial) -> Trial:
        if not self.noise:
            return trial
        return Trial(trial.call, without_noise(trial.before, self.noise), without_noise(trial.after, self.noise))


@contextmanager
def open_trials(targets: Targets, sides: Pair, seconds: float, seed: int = 0) -> Iterator[Trials]:
    files = targets.diff.values()
    removed = {file.old_path: [line for edit in file.edits for line in edit.old] for file in files if file.old_path}
    added = {file.path: sorted(file.added) for file in files}
    plans = (sides.before, targets.changed_before, removed), (sides.after, targets.changed, added)
    with ExitStack() as cleanup:
        threads = cleanup.enter_context(ThreadPoolExecutor(2))
        workers = []
        for tree, functions, changed in plans:
            process = targets.replayer.start_worker(tree, _orders(tree, functions, changed, seed))
            workers.append(Worker(cleanup.enter_context(process), seconds, [tree.top.parent.name]))
            cleanup.callback(workers[-1].close)
        yield Trials(targets, workers, threads, seconds)


def _orders(
    tree: SandboxedTree, functions: list[Definition], changed: Mapping[str, list[int]], seed: int
) -> dict[str, Any]:
    lines: dict[str, list[int]] = {}
    for function in functions:
        lines.setdefault(function.path, []).extend(function.lines)
    places = {"top": str(tree.top), "folder": str(tree.folder)}
    return {**places, "definitions": lines, "changed": changed, "seed": seed, "needs_guard": not tree.is_confined}
