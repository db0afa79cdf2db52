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
    touched = {file.path for file in change.files}
    declared = []
    for path in _scenario_files(repo, change, folder, record):
        declared += _declare_file(repo, change, path, record, is_touched=path in touched, accept=accept)
    return declared


def _scenario_files(repo: Repository, change: Change, folder: str, record: Record) -> list[str]:
    prefix = f"{posixpath.normpath(folder)}/"
    paths = {file.path for file in change.files}
    if change.base:
        paths.update(repo.entries(change.base))
    in_folder = sorted(path for path in paths if path.startswith(prefix))
    strays = [path for path in in_folder if path.lower().endswith((".yml", ".yaml", ".toml.txt"))]
    if strays:
        record.notices.append(f"Not read as scenarios, since only .toml files are: {some_of(strays)}.")
    return [path for path in in_folder if path.lower().endswith(".toml")]


def _declare_file(
    repo: Repository, change: Change, path: str, record: Record, *, is_touched: bool, accept: bool
) -> list[Declared]:
    try:
        governing = _plans(repo, change.base, path)
    except UsageError:
        if not is_touched:
            raise
        governing = []  # The change may be the one that repairs the file.
        record.notices.append(f"The base's {path} cannot be read, so only the change's version was used.")
    in_change = _plans(repo, change.tree, path) if is_touched else governing
    if accept and is_touched:
        record.notices.append(f"The change's edits to {path} were accepted, so they govern this run.")
        governing = in_change
    older = [] if accept else _as_when_branch_began(repo, change, path, governing)

    declared = []
    for plan in older:
        claim = record.add_claim(f"{plan.scenario.name} (as it was when the branch began)", "declared", path)
        declared.append(Declared(claim, plan))
    for plan in governing:
        claim = record.add_claim(plan.scenario.name, "declared", path)
        claim.is_contested = plan not in in_change
        declared.append(Declared(claim, plan))
    for plan in in_change:
        if plan not in governing and plan not in older:
            claim = record.add_claim(plan.scenario.name, "proposed", path)
            declared.append(Declared(claim, plan))
    return declared


def _as_when_branch_began(repo: Repository, change: Change, path: str, governing: list[Plan]) -> list[Plan]:
    """The earlier versions of the scenarios that the target has changed since.

    The target may have changed one along with code that this branch lacks. Then only the version from the branch's
    own start can show a regression.
    """
    on_branch = _readable_plans(repo, change.tree, path)
    differing = {plan.scenario.name for plan in governing if plan not in on_branch}
    at_start = _readable_plans(repo, change.start, path)
    return [plan for plan in at_start if plan.scenario.name in differing and plan not in governing]


def _readable_plans(repo: Repository, tree: str, path: str) -> list[Plan]:
    try:
        return _plans(repo, tree, path)
    except UsageError:
        return []


def _plans(repo: Repository, tree: str | None, path: str) -> list[Plan]:
    content = repo.read_file(tree, path)
    return [] if content is None else parse_scenarios(content, path)
