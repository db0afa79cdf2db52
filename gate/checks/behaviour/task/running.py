"""Runs an example on both sides, and keeps what does not depend on chance."""

from concurrent.futures import ThreadPoolExecutor

from gate.checks.behaviour.sides import Pair
from gate.checks.behaviour.task.reading import TaskExample
from gate.projects.examples import ExampleRunner, Order, Outcome


def run_on_both(
    example: TaskExample, runner: ExampleRunner, pair: Pair, seconds: float
) -> tuple[dict[int, Outcome], dict[int, Outcome]]:
    orders = []
    for index, step in enumerate(example.steps):
        values = (said.claim.text for said in example.said if index in said.steps and not said.claim.error)
        orders.append(Order(step.statement, tuple(dict.fromkeys(values))))
    trial = runner.prepare(pair, orders, seconds)
    with ThreadPoolExecutor(len(pair)) as pool:
        before, after = pool.map(trial.on, pair, (1, 2))
        # Two sides that agree with different seeds have shown already that chance plays no part.
        if before == after:
            return before, after
        before_again, after_again = pool.map(trial.on, pair, (2, 1))
    return _steady(before, before_again), _steady(after, after_again)


def _steady(first: dict[int, Outcome], second: dict[int, Outcome]) -> dict[int, Outcome]:
    return {index: outcome for index, outcome in first.items() if second.get(index) == outcome}
