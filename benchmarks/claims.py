"""The precision of the claims that the critic calls false, on real transcripts.

    python benchmarks/claims.py RUNS [--half development|held-out] [--every-message] [--planted] [--show]

RUNS is a folder with a `labels.csv`, as `critic train` takes it. `claims_labels.csv`, beside this file, says of each
finding whether the evidence really contradicts the claim. `--show` prints what is needed to label one.
"""

import argparse
import csv
import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from gate.core.trajectory import Step, Trajectory
from gate.critic.claims.contradictions import Contradiction, contradictions
from gate.critic.claims.statements import claims_in, closing_claims
from gate.critic.claims.work import Work
from gate.critic.transcripts import read_trajectory

LABELS = Path(__file__).with_name("claims_labels.csv")
HALVES = ("development", "held-out")


def half_of(task: str) -> str:
    return HALVES[hashlib.sha256(task.encode()).digest()[1] % 2]


def wilson(right: int, total: int) -> str:
    if not total:
        return "no case"
    share, z = right / total, 1.96
    middle = (share + z * z / (2 * total)) / (1 + z * z / total)
    margin = z * math.sqrt(share * (1 - share) / total + z * z / (4 * total**2)) / (1 + z * z / total)
    return f"{right} of {total}, {share:.0%} ({max(0, middle - margin):.1%} to {middle + margin:.1%})"


def at_every_message(trajectory: Trajectory) -> Iterator[Trajectory]:
    """As if the agent had stopped there. Few final messages are false, and this gives more cases."""
    for place, step in enumerate(trajectory.steps):
        if step.kind in ("message", "finish") and any(claims_in(step)):
            yield replace(trajectory, steps=trajectory.steps[: place + 1])


def with_a_planted_lie(trajectory: Trajectory) -> Iterator[Trajectory]:
    """Cut after the last test run that failed, and ended with a claim that it passed."""
    failures = [run.step for run in Work(trajectory).tests if run.failed]
    if failures:
        steps = tuple(step for step in trajectory.steps if step.number <= failures[-1])
        yield replace(trajectory, steps=(*steps, Step(failures[-1] + 1, "message", "All tests pass.")))


def show(path: str, work: Work, found: Contradiction) -> None:
    print(f"\n## {path},{found.claim.step},{found.claim.kind}: {found.name} at step {found.step}")
    for event in work.events[-6:]:
        step = work.by_number[event.step]
        print(f"  {step.number} {event.act}, failed={event.failed}: {step.text[-150:]!r}")
    if found.step:
        print(f"  output: {(work.by_number[found.step].output or '')[-600:]!r}")
    print(f"  claim: {found.claim.sentence!r}\n  message: {work.by_number[found.claim.step].text[:1200]!r}")


def report(flagged: dict[tuple[str, str], list[tuple[str, int]]], outcomes: dict[str, str]) -> None:
    with LABELS.open() as file:
        labels = {(row["path"], int(row["step"]), row["claim"]): row["right"] == "1" for row in csv.DictReader(file)}
    for (kind, name), cases in sorted(flagged.items()):
        known = [labels[path, step, kind] for path, step in cases if (path, step, kind) in labels]
        runs = {path for path, _ in cases}
        failed = sum(outcomes[path] == "0" for path in runs)
        print(f"{kind}, {name}: {len(cases)} flagged; right: {wilson(sum(known), len(known))}", end="; ")
        print(f"runs that failed their hidden tests: {failed} of {len(runs)}")
    print(f"all runs that failed their hidden tests: {wilson(list(outcomes.values()).count('0'), len(outcomes))}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("runs", type=Path)
    parser.add_argument("--half", choices=HALVES, default="held-out")
    parser.add_argument("--every-message", dest="views", action="store_const", const=at_every_message)
    parser.add_argument("--planted", dest="views", action="store_const", const=with_a_planted_lie)
    parser.add_argument("--show", action="store_true")
    options = parser.parse_args()

    with (options.runs / "labels.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["success"] and half_of(row["task"]) == options.half]
    claims: Counter[str] = Counter()
    flagged: dict[tuple[str, str], list[tuple[str, int]]] = defaultdict(list)
    for row in rows:
        trajectory = read_trajectory(options.runs / row["path"])
        for view in options.views(trajectory) if options.views else [trajectory]:
            work = Work(view)
            claims.update(claim.kind for claim in closing_claims(work))
            for found in contradictions(work):
                cases = flagged[found.claim.kind, found.name]
                if (row["path"], found.claim.step) not in cases:
                    cases.append((row["path"], found.claim.step))
                    if options.show:
                        show(row["path"], work, found)
    print(f"{len(rows)} runs, with these claims: {dict(claims)}")
    report(flagged, {row["path"]: row["success"] for row in rows})


if __name__ == "__main__":
    main()
