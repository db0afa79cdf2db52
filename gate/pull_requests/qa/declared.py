"""The scenarios that a repository declares. The base's govern; those that the change brings can only add to them."""

import posixpath
from typing import NamedTuple

from gate.core.change import Change
from gate.core.errors import UsageError
from gate.core.words import some_of
from gate.pull_requests.qa.record import Claim, Record
from gate.pull_requests.qa.scenario import Plan
from gate.pull_requests.qa.scenario_files import parse_scenarios
from gate.system.git import Repository


class Declared(NamedTuple):
    claim: Claim
    plan: Plan


def declare(repo: Repository, change: Change, folder: str, record: Record, *, accept: bool) -> list[Declared]:
    """Adds a claim for each scenario. With `accept`, a maintainer has agreed to the change's edits."""
    prefix = f"{posixpath.normpath(folder)}/"
    touched = {file.path for file in change.files}
    paths = {*(repo.entries(change.base) if change.base else ()), *touched}
    declared = []
    paths = {path for path in paths if path.startswith(prefix)}
    if strays := sorted(path for path in paths if path.lower().endswith((".yml", ".yaml", ".toml.txt"))):
        record.notices.append(f"Not read as scenarios, since only .toml files are: {some_of(strays)}.")
    for path in sorted(path for path in paths if path.lower().endswith(".toml")):
        try:
            old = _plans(repo, change.base, path)
        except UsageError:
            if path not in touched:
                raise
            old = []
            record.notices.append(f"The base's {path} cannot be read, so only the change's version was used.")
        new = _plans(repo, change.tree, path) if path in touched else old
        if accept and path in touched:
            record.notices.append(f"The change's edits to {path} were accepted, so they govern this run.")
            old = new
        # The target may have changed a scenario along with code that this branch lacks. Then only the version from
        # the branch's own start can show a regression.
        names = {plan.scenario.name for plan in old if plan not in _readable_plans(repo, change.tree, path)}
        at_start = [] if accept else _readable_plans(repo, change.start, path)
        older = [plan for plan in at_start if plan not in old and plan.scenario.name in names]
        for plan in older:
            name = f"{plan.scenario.name} (as it was when the branch began)"
            declared.append(Declared(record.add_claim(name, "declared", path), plan))
        for plan in old:
            declared.append(Declared(record.add_claim(plan.scenario.name, "declared", path), plan))
            declared[-1].claim.is_contested = plan not in new
        declared += [
            Declared(record.add_claim(p.scenario.name, "proposed", path), p) for p in new if p not in old + older
        ]
    return declared


def _readable_plans(repo: Repository, tree: str, path: str) -> list[Plan]:
    try:
        return _plans(repo, tree, path)
    except UsageError:
        return []


def _plans(repo: Repository, tree: str | None, path: str) -> list[Plan]:
    content = repo.read_file(tree, path)
    return [] if content is None else parse_scenarios(content, path)
