"""One look at the branch and its pull request, and the next action that follows from it. It changes nothing."""

import time
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import islice
from typing import Any, Literal

from gate.agents.iterate.branch import Branch
from gate.agents.iterate.comments import objections, open_threads, people_layer
from gate.agents.iterate.discovery import LAYERS, Expected, discover
from gate.agents.iterate.journal import CommitProgress, Journal
from gate.agents.iterate.layers import Feedback, Layer, LayerReader
from gate.core.errors import UsageError
from gate.core.words import some_of
from gate.forges.protocol import Check, Forge, PullRequest, Thread
from gate.forges.trust import Trust
from gate.secrets.redaction import Redactor

Action = Literal[
    "commit", "push", "pull", "open", "answer", "ask", "rerun", "wait", "fix", "mark_ready", "done", "stop"
]
_FEEDBACK_ROOM = 12_000
_PULLS_SEARCHED = 100


@dataclass(frozen=True)
class Settings:
    base: str | None
    layers: tuple[str, ...] | None
    """None to find out."""
    reviewers: tuple[str, ...]
    trusted: tuple[str, ...]
    reruns: int
    start_seconds: float
    settle_seconds: float


@dataclass
class Snapshot:
    branch: str
    head: str
    target: str
    target_tip: str = ""
    pushed: str | None = None
    pull: PullRequest | None = None
    layers: list[Layer] = field(default_factory=list)
    feedback: list[Feedback] = field(default_factory=list)
    threads: list[Thread] = field(default_factory=list)
    objectors: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    action: Action = "stop"
    reason: str = ""

    def then(self, action: Action, reason: str) -> "Snapshot":
        self.action, self.reason = action, reason
        return self

    def having(self, *states: str) -> list[Layer]:
        return [layer for layer in self.layers if layer.state in states]

    def to_json(self) -> dict[str, Any]:
        pull = self.pull
        return {
            "schema": 1,
            "branch": self.branch,
            "head": self.head,
            "pull_request": pull
            and {"number": pull.number, "url": pull.url, "head": pull.head, "draft": pull.is_draft},
            "layers": [{"name": layer.name, "state": layer.state, "detail": layer.detail} for layer in self.layers],
            "feedback": [{"source": each.source, "text": each.text} for each in self.feedback],
            "notices": self.notices,
            "next": {"action": self.action, "reason": self.reason},
        }


class Observer:
    def __init__(self, branch: Branch, forge: Forge, settings: Settings, journal: Journal, redactor: Redactor) -> None:
        self._branch, self._forge, self.settings, self._journal = branch, forge, settings, journal
        self._redact = redactor.text
        self._is_trusted = Trust(forge, (*settings.trusted, *settings.reviewers))
        self._expected: dict[tuple[str, str, str], Expected] = {}
        self._default_branch = cache(forge.default_branch)
        self._log_of = cache(self._read_log)

    def look(self) -> Snapshot:
        branch, journal = self._branch, self._journal
        pull = self._find_pull()
        target = pull.base_branch if pull else self.settings.base or self._default_branch()
        if branch.name in (target, self._default_branch()):
            raise UsageError(f"{branch.name} is the target or the default branch.", "Run `git switch -c NAME` first.")
        seen = Snapshot(branch.name, branch.head(), target, pull=pull)
        if pull and not pull.is_open:
            return seen.then(
                "stop", f"Pull request {pull.number} is {'merged' if pull.merged else 'closed: reopen it to go on'}."
            )
        seen.pushed, seen.target_tip = branch.tips(target)
        if git_step := self._git_step(seen):
            return seen.then(*git_step)
        if pull is None:
            return seen.then("open", "The branch has no pull request.")
        if pull.head != seen.head:
            return seen.then("wait", "The pull request has not caught up with the push.")
        if (journal.watch.commit, journal.watch.target) != (seen.head, target):
            journal.watch = CommitProgress(seen.head, time.time(), target)
        has_conflict = branch.conflicts_with(seen.target_tip, seen.head)
        if has_conflict is None:  # Git could not tell, so the forge's word counts.
            has_conflict = pull.has_conflict
        if has_conflict:
            return seen.then("stop", f"There is a merge conflict with {target}. Merge it into the branch, and go on.")
        self._read_layers(seen, pull)
        return self._decide(seen, pull)

    def _git_step(self, seen: Snapshot) -> tuple[Action, str] | None:
        """What must happen before the forge has the same commits as this clone, or None if it has them."""
        branch = self._branch
        position = branch.position(seen.head, seen.pushed)
        if position == "diverged":
            return "stop", "The branch and its copy on the forge have diverged. Merge them: it never forces."
        if branch.is_dirty():
            return "commit", "There are uncommitted changes. Commit them, or put them away."
        if position == "behind":
            return "pull", "The forge has newer commits of this branch."
        if branch.contains(seen.target_tip, seen.head):
            return "stop", f"The branch has no commit that {seen.target} lacks."
        if position == "ahead":
            return "push", f"{seen.head[:7]} is not on the forge."
        return None

    def _find_pull(self) -> PullRequest | None:
        known = self._forge.pull(self._journal.pull) if self._journal.pull else None
        if known and known.is_open:
            return known
        if found := next(filter(self._branch.is_head_of, self._forge.pulls("open")), None):
            return self._forge.pull(found.number)
        # A person closed it, so it is not opened again. A later branch of the same name is another matter.
        branch = self._branch
        if known and not known.merged and branch.repo.resolve(known.head) and branch.contains("HEAD", known.head):
            return known
        last = next(filter(self._branch.is_head_of, islice(self._forge.pulls("all"), _PULLS_SEARCHED)), known)
        return last if last and branch.head() in (last.head, *self._forge.pull_commits(last.number)) else None

    def _read_layers(self, seen: Snapshot, pull: PullRequest) -> None:
        forge, settings, is_trusted, watch = self._forge, self.settings, self._is_trusted, self._journal.watch
        key = pull.head, seen.target, seen.target_tip
        if key not in self._expected:
            expected = self._expected[key] = discover(self._branch.repo, forge, pull, seen.target_tip, is_trusted)
            if settings.layers is not None:
                expected.layers = dict.fromkeys(settings.layers, "--layers names it")
        is_overdue = time.time() - watch.since > settings.start_seconds
        reader = LayerReader(
            forge, pull, self._expected[key], watch, is_trusted, self._log_of, settings.reruns, is_overdue
        )
        reviews, seen.threads = forge.reviews(pull.number), forge.threads(pull.number)
        named = {login.lower() for login in settings.reviewers}
        standing = [review for review in objections(reviews, is_trusted) if review.author.lower() not in named]
        seen.objectors = [review.author for review in standing]
        has_work_since = partial(self._branch.has_work_since, head=seen.head, target=seen.target_tip)
        seen.layers = reader.read(reviews, settings.reviewers) + people_layer(standing, has_work_since)
        for at, layer in enumerate(seen.layers):
            if settings.layers is not None and layer.name in set(LAYERS) - set(settings.layers):
                seen.layers[at] = Layer(layer.name, "absent", "--layers leaves it out")
            layer.detail = self._redact(layer.detail)
        is_review_red = any(layer.name == "review" for layer in seen.having("red"))
        comments = open_threads(seen.threads, reviews, is_trusted, is_review_red=is_review_red)
        for each in (*(each for layer in seen.layers for each in layer.feedback), *comments):
            seen.feedback.append(
                Feedback(self._redact(each.source), self._redact(each.text)[:_FEEDBACK_ROOM], each.thread)
            )
        seen.notices += [self._redact(notice) for layer in seen.layers for notice in layer.notices]
        if ignored := is_trusted.ignored:
            seen.notices.append(f"Ignored, as they have no write access: {some_of(ignored)}. --trust LOGIN admits one.")
        if seen.objectors:
            seen.notices.append(f"A request for changes still stands from {some_of(seen.objectors)}.")

    def _decide(self, seen: Snapshot, pull: PullRequest) -> Snapshot:
        watch, fix = self._journal.watch, self._journal.fix
        is_settled = time.time() - watch.since >= self.settings.settle_seconds
        if fix and (fix.start != seen.head or (fix.is_left and not fix.is_needed)):
            return seen.then("answer", "The last feedback has not been answered.")
        if unasked := [each for each in seen.having("not_started") if each.name not in ("ci", *watch.asked)]:
            return seen.then("ask", f"To be asked: {_described(unasked)}.")
        waiting = seen.having("not_started", "running")
        # One round for several layers is cheaper than one each, so the quick ones are waited for.
        if seen.feedback and (is_settled or not waiting):
            return seen.then("fix", f"{_described(seen.having('red')) or 'Comments wait for an answer'}.")
        if reruns := [layer for layer in seen.layers if layer.reruns]:
            return seen.then("rerun", f"{_described(reruns)}.")
        if stuck := seen.having("stuck"):
            return seen.then(
                "stop",
                f"{_described(stuck)}. Fix that and iterate again, or name the layers that count with --layers.",
            )
        if waiting:
            return seen.then("wait", f"Waiting for {_described(waiting)}.")
        if not is_settled:
            return seen.then("wait", "Nothing is red, but another check could still start.")
        green = _described(seen.having("green")) or "no layer besides the gate"
        return seen.then("mark_ready" if pull.is_draft else "done", f"Green on {seen.head[:7]}: {green}.")

    def _read_log(self, check: Check) -> str:
        return self._redact(self._forge.check_log(check) or "")


def _described(layers: list[Layer]) -> str:
    return "; ".join(f"{layer.name} ({layer.detail})" for layer in layers)
