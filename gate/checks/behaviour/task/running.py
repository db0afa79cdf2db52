"""Runs an example on both sides, and keeps what does not depend on chance."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from gate.checks.behaviour.sides import Pair
from gate.checks.behaviour.task.reading import TaskExample
from gate.projects.examples import ExampleRunner, Order, Outcome
from gate.projects.sandboxed import SandboxedTree

_AT_ONCE = 2


def run_on_both(
    example: TaskExample, runner: ExampleRunner, pair: Pair, seconds: float
) -> tuple[dict[int, Outcome], dict[int, Outcome]]:
    orders = []
    for index, step in enumerate(example.steps):
        values = (said.claim.text for said in example.said if index in said.steps and not said.claim.error)
        orders.append(Order(step.statement, tuple(dict.fromkeys(values))))
    before, after = run_on_each(orders, runner, pair, seconds)
    return before, after


def run_on_each(
    orders: Sequence[Order], runner: ExampleRunner, sides: Sequence[SandboxedTree], seconds: float
) -> list[dict[int, Outcome]]:
    """The first side is the base."""
    trial = runner.prepare(sides, orders, seconds)
    seeds = [1 + number % 2 for number in range(len(sides))]
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        firsts = list(pool.map(trial.on, sides, seeds))
        # Sides that agree with different seeds have shown already that chance plays no part.
        if all(outcomes == firsts[0] for outcomes in firsts):
            return firsts
        repeats = pool.map(trial.on, sides, [3 - seed for seed in seeds])
        return list(map(_steady, firsts, repeats))


def _steady(first: dict[int, Outcome], second: dict[int, Outcome]) -> dict[int, Outcome]:
    return {index: outcome for index, outcome in first.items() if second.get(index) == outcome}
