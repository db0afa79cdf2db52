"""Which layers a repository has, so that one which has not started yet is not taken for one that does not exist."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice

from gate.agents.iterate.workflows import Occasion, layers_in, read_workflow, runs_on
from gate.core.text import decode
from gate.forges.layers import layer_of
from gate.forges.markers import read_marker
from gate.forges.protocol import Check, Forge, PullRequest
from gate.forges.trust import Trust
from gate.repo.changes import diff_start
from gate.system.git import Repository

LAYERS = ("ci", "review", "qa")
_RECENT_PULLS = 3
_WORKFLOW = re.compile(r"\.(github|gitea|forgejo)/workflows/[^/]+\.ya?ml")
_OTHER_CI = re.compile(
    r"\.circleci/config\.yml|\.(woodpecker|buildkite)[/.].+|\.drone\.yml|Jenkinsfile|azure-pipelines\.yml"
)


@dataclass
class Expected:
    layers: dict[str, str] = field(default_factory=dict)
    """Each with how it is known."""
    checks: set[str] = field(default_factory=set)


def discover(repo: Repository, forge: Forge, pull: PullRequest, target_tip: str, is_trusted: Trust) -> Expected:
    expected = Expected()
    changed = [file.path for file in repo.diff(diff_start(repo, target_tip, [pull.head]), pull.head)]
    occasion = Occasion(None if pull.is_fork else pull.head_branch, pull.base_branch, changed)
    _from_files(repo, pull.head, target_tip, occasion, expected)
    others = (
        each for each in forge.pulls("all") if each.number != pull.number and each.base_branch == pull.base_branch
    )
    recent = [each for each in islice(others, 10 * _RECENT_PULLS) if not each.is_fork][:_RECENT_PULLS]
    usual = [
        _from_checks(forge.checks(each.head), f"it ran on pull request {each.number}", expected) for each in recent
    ]
    expected.checks = set.intersection(*filter(None, usual)) if any(usual) else set()
    for commit in [each for each in forge.pull_commits(pull.number) if each != pull.head][::-1][:5]:
        if names := _from_checks(forge.checks(commit), "it ran on an earlier commit", expected):
            expected.checks = names
            break
    for each in (pull, *recent):
        for layer, posts in (("review", forge.reviews), ("qa", forge.comments)):
            unseen = [] if layer in expected.layers else posts(each.number)
            if any(read_marker(layer, post.body) and is_trusted(post.author) for post in unseen):
                expected.layers[layer] = f"it posted on pull request {each.number}"
    return expected


def _from_checks(checks: Iterable[Check], how: str, expected: Expected) -> set[str]:
    names = set()
    for check in checks:
        if check.is_whole_run:
            continue  # A run that starts shows its jobs instead, so this name would never come.
        expected.layers.setdefault(layer_of(check), how)
        names |= {check.name} if layer_of(check) == "ci" else set()
    return names


def _from_files(repo: Repository, head: str, target_tip: str, occasion: Occasion, expected: Expected) -> None:
    on_head, on_target = _ci_files(repo, head), _ci_files(repo, target_tip)
    if other := next(filter(_OTHER_CI.fullmatch, on_head), None):
        expected.layers["ci"] = f"{other} sets it up"
    merged = {path: text for path, text in on_target.items() if path not in occasion.paths}
    merged |= {path: text for path, text in on_head.items() if path in occasion.paths}
    # Each event takes its workflows from another commit.
    for event, files in (("push", on_head), ("pull_request", merged), ("pull_request_target", on_target)):
        for path in filter(_WORKFLOW.fullmatch, files):
            workflow = read_workflow(files[path])
            if runs_on(workflow, occasion, event):
                for layer in layers_in(workflow):
                    expected.layers.setdefault(layer, f"{path} sets it up")


def _ci_files(repo: Repository, commit: str) -> dict[str, str]:
    """By path, each workflow's text. Another CI's files are not read."""
    paths = repo.entries(commit)
    files = dict.fromkeys(filter(_OTHER_CI.fullmatch, paths), "")
    for path, content in repo.read_files(commit, filter(_WORKFLOW.fullmatch, paths), 10**6).items():
        files[path] = decode(content)
    return files
