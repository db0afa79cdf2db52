"""A record's scenarios once more, with no model: run again, or saved as scenario files."""

from dataclasses import replace
from pathlib import Path

from gate.core.errors import UsageError
from gate.pull_requests.qa.record import Record
from gate.pull_requests.qa.runner import Assignment
from gate.pull_requests.qa.scenario import Plan
from gate.pull_requests.qa.scenario_files import write_scenarios
from gate.pull_requests.qa.store import Stored
from gate.pull_requests.qa.wording import OUTCOMES
from gate.secrets.redaction import MARKER
from gate.system.files import write_atomically


def replay(job: Assignment, stored: Stored) -> Record:
    if not stored.can_be_replayed:
        raise UsageError(f"The run {stored.id} ran no scenario.", "Name another record.")
    record = job.new_record()
    record.replay_of = stored.id
    if record.tree != stored.tree:
        record.notices.append(f"This is not the code that {stored.id} ran on.")
    for old in stored.claims:
        if old.kind == "example":  # It is the last, and is made again from the task.
            continue
        claim = record.add_claim(old.text, old.kind, old.source)
        claim.is_contested = old.is_contested
        if old.said == "unknown":  # What the model found out of reach still is.
            claim.said, claim.note = old.said, old.note
    with job.running(record) as open_harness:
        job.run_example(record, stored.task)
        harness = open_harness()
        for earlier in stored.trials:
            trial = harness.compare(record.claims[earlier.claim - 1], earlier.plan)
            trial.withdrawn, name = earlier.withdrawn, earlier.plan.scenario.name
            if trial.outcome != earlier.outcome:
                record.notices.append(f"In {stored.id}, {name!r} was different: it {OUTCOMES[earlier.outcome]}.")
            if has_redaction(earlier.plan):
                record.notices.append(f"A secret was removed from {name!r}, so it is not quite what ran before.")
    return job.finished(record)


def has_redaction(plan: Plan) -> bool:
    return MARKER.decode() in repr(plan)


def worth_saving(stored: Stored) -> list[list[Plan]]:
    """The model's scenarios that worked on the head and verified their claim, grouped by setup."""
    verified = {c.number for c in stored.claims if c.status == "verified" and c.kind in ("change", "unchanged")}
    groups: dict[str, dict[str, Plan]] = {}
    for number, trial in enumerate(stored.trials, 1):
        works = trial.outcome in ("fixed", "holds", "head_only")
        if trial.claim in verified and works and not (trial.withdrawn or trial.discounted):
            plan, group = trial.plan, groups.setdefault(repr(trial.plan.setup), {})
            name = plan.scenario.name if plan.scenario.name not in group else f"{plan.scenario.name} ({number})"
            group[name] = replace(plan, scenario=replace(plan.scenario, name=name))
    if not groups:
        raise UsageError(f"In the run {stored.id}, no scenario of a model's verified a claim.", "Name another record.")
    return [list(group.values()) for group in groups.values()]


def save(groups: list[list[Plan]], path: Path) -> list[Path]:
    """A file has one setup, so each further one gets a file of its own."""
    paths = [path.with_stem(f"{path.stem}-{index + 1}") if index else path for index in range(len(groups))]
    if taken := [each for each in paths if each.exists()]:
        raise UsageError(f"{taken[0]} exists already.", "Name another file with --to.")
    for each, plans in zip(paths, groups, strict=True):
        write_atomically(each, write_scenarios(plans).encode())
    return paths
