"""The rules that a change is judged by. It does not set them itself: they come from its base, or from a person."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from gate.core.change import Change
from gate.core.errors import UsageError
from gate.core.findings import Finding
from gate.core.policy import Policy
from gate.core.rules import CONCLUSIVE, Profile, Rule
from gate.core.waiver import Waiver
from gate.forges import ci
from gate.repo.policy.clone import CloneSettings, read_settings
from gate.repo.policy.files import USUAL_FILES, PolicyFile, edited_policies, read_from_disk
from gate.repo.policy.profile import choose_profile
from gate.system.environment import in_ci
from gate.system.git import Repository


@dataclass(frozen=True)
class EffectivePolicy:
    policy: Policy
    source: str
    edited_policies: list[PolicyFile]
    profile: Profile
    profile_reason: str
    clone: CloneSettings
    waivers: dict[str, Waiver]
    notices: list[str]

    def grade(self, finding: Finding, rules: Mapping[str, Rule]) -> Finding:
        """The finding at the severity that counts. `rules` are those that its check declares."""
        if finding.is_obstacle:
            return finding
        if waiver := self.waivers.get(finding.id):
            return replace(finding, severity="note", waiver=waiver.describe())
        rule = CONCLUSIVE if finding.is_conclusive else rules[finding.rule]
        default = rule.severity(self.profile)
        return replace(finding, severity=self.policy.rules.get(finding.rule, default))


def effective_policy(
    repo: Repository,
    change: Change,
    config: Path | None,
    profile: Profile | None,
    *,
    has_trajectory: bool,
    further_waivers: tuple[Waiver, ...] = (),
) -> EffectivePolicy:
    clone = CloneSettings() if in_ci() else read_settings(repo)
    granted, notices = _ci_waivers(repo, change) if in_ci() else (clone.waivers, [])
    waivers = {waiver.finding: waiver for waiver in (*granted, *further_waivers)}
    tracked_config = _tracked_path(repo, change, config) if config else None
    paths = (tracked_config, *USUAL_FILES) if tracked_config else USUAL_FILES
    edited = edited_policies(repo, change, paths)
    if config and not tracked_config:
        policy, source = _outside_policy(config), f"{config} (--config)"
    else:
        policy, source = _repository_policy(repo, change, paths, waivers)
    for file in edited:
        if file.waiver_id() not in waivers:
            notices.append(f"The edited {file.path} does not govern this run: its rules come from {source}.")
    choices = {"--profile": profile, "set for this clone": clone.profile, "set by the policy": policy.profile}
    chosen, reason = choose_profile(repo, change, choices, has_trajectory=has_trajectory)
    return EffectivePolicy(policy, source, edited, chosen, reason, clone, waivers, notices)


def _repository_policy(
    repo: Repository, change: Change, paths: tuple[str, ...], waivers: dict[str, Waiver]
) -> tuple[Policy, str]:
    for path in paths:
        file, source = PolicyFile(path, repo.read_file(change.base, path)), f"{path} in the base"
        if waivers and (proposed := _adopted(repo, change, file, waivers)):
            file, source = proposed, f"{path} as adopted by {waivers[proposed.waiver_id()].by}"
        try:
            if policy := file.policy():
                return policy, source
        except UsageError as error:
            advice = "The gate reads the base's copy: correct yours, then adopt it with `verify-gate init`."
            raise UsageError(error.cause, f"{error.next_step} {advice}") from None
    return Policy(), "the defaults"


def _adopted(repo: Repository, change: Change, current: PolicyFile, waivers: dict[str, Waiver]) -> PolicyFile | None:
    """An old adoption must not revive an old policy: it counts only while the branch itself brings that content."""
    proposed = PolicyFile(current.path, repo.read_file(change.tree, current.path))
    if proposed.content == current.content or proposed.waiver_id() not in waivers:
        return None
    fork = repo.ask("merge-base", change.base, change.head) if change.base and change.head else None
    inherited = PolicyFile(current.path, repo.read_file(fork, current.path))
    return proposed if proposed.settings_digest() != inherited.settings_digest() else None


def _tracked_path(repo: Repository, change: Change, config: Path) -> str | None:
    """The path of a --config file that the change could have written."""
    for place in (Path(os.path.abspath(config)), config.resolve()):
        if place.is_relative_to(repo.root):
            path = place.relative_to(repo.root).as_posix()
            if any(repo.read_file(tree, path) is not None for tree in (change.base, change.tree)):
                return path
    return None


def _outside_policy(config: Path) -> Policy:
    policy = read_from_disk(config, str(config)).policy()
    if policy is None:
        raise UsageError(f"{config} has no [tool.verify-gate] table.", "Add one, or drop --config.")
    return policy


def _ci_waivers(repo: Repository, change: Change) -> tuple[list[Waiver], list[str]]:
    waivers, notices = ci.dispatch_waivers()
    labelled, ignored = _label_waivers(repo, change)
    return waivers + labelled, notices + ignored


def _label_waivers(repo: Repository, change: Change) -> tuple[list[Waiver], list[str]]:
    labels, number, queue = ci.event_waiver_labels(), ci.event_pull_number(), ci.event_queue()
    if not (labels or queue):
        return [], []
    from gate.forges.github import label_waivers
    from gate.forges.merge_queue import read_group
    from gate.repo.merge_queue import fetched_groups, groups_in

    if queue and (group := read_group(*queue)):
        groups = groups_in(repo, group, fetched_groups(repo), change.base)
        return label_waivers(sorted({each.number for each in groups}))
    return label_waivers([number] if number else [], labels)
