"""How CI, the review and QA stand on a pull request's current commit. A result for any other commit does not count."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from gate.agents.iterate.discovery import LAYERS, Expected
from gate.agents.iterate.journal import CommitProgress
from gate.agents.iterate.logs import failing_part, is_infrastructure
from gate.core.words import count, some_of
from gate.forges.attempts import doubts_about
from gate.forges.layers import layer_of
from gate.forges.markers import read_marker
from gate.forges.protocol import Check, Comment, Forge, PullRequest, Review
from gate.forges.trust import Trust

State = Literal["absent", "not_started", "running", "green", "red", "stuck"]
_LOGS_SHOWN = 5
_LOG_ROOM = 8000


class Feedback(NamedTuple):
    source: str
    text: str
    """Untrusted, and not yet redacted."""
    thread: int | None = None
    """The id of the comment that opens it."""


@dataclass
class Layer:
    name: str
    state: State
    detail: str
    feedback: list[Feedback] = field(default_factory=list)
    reruns: list[Check] = field(default_factory=list)
    attempts: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    is_objecting: bool = False
    """Its request for changes to an earlier commit stands."""


@dataclass
class LayerReader:
    forge: Forge
    pull: PullRequest
    expected: Expected
    watch: CommitProgress
    is_trusted: Trust
    log_of: Callable[[Check], str]
    most_reruns: int
    is_overdue: bool
    """Whatever was going to start has had the time to."""

    def read(self, reviews: Sequence[Review], reviewers: Sequence[str]) -> list[Layer]:
        checks = self.forge.checks(self.pull.head)
        own = {name: [check for check in checks if layer_of(check) == name] for name in LAYERS}
        layers = [self._ci(own["ci"]), self._review(own["review"], reviews), self._qa(own["qa"])]
        # A workflow run starts again only once all its jobs have ended, and a bot may be one of them.
        busy = {check.workflow_run for check in checks if check.workflow_run and check.state == "pending"}
        layers[0].reruns = [check for check in layers[0].reruns if check.workflow_run not in busy]
        layers[0].notices = doubts_about(own["ci"])
        # A bot runs again when a draft turns ready, or a person accepts or declines something. Its word may change.
        for at, layer in enumerate(layers):
            layer.attempts = [check.handle for check in own[layer.name]]
            if layer.name != "ci" and any(check.state == "pending" for check in own[layer.name]):
                layers[at] = Layer(layer.name, "running", "it has not ended")
        return layers + [self._reviewer(login, reviews) for login in reviewers]

    def _ci(self, checks: list[Check]) -> Layer:
        if not checks:
            return self._unstarted("ci")
        if failing := self._failing_ci(checks):
            return failing
        if pending := [check.name for check in checks if check.state == "pending"]:
            return Layer("ci", "running", some_of(pending))
        missing = sorted(self.expected.checks - {check.name for check in checks})
        if missing and not self.is_overdue:
            return Layer("ci", "running", f"not started yet: {some_of(missing)}")
        if not (passed := [check for check in checks if check.state == "success"]):
            return Layer(
                "ci", "stuck" if self.is_overdue else "not_started", "every check was skipped, as some are on drafts"
            )
        never = f"; these never started: {some_of(missing)}" if missing else ""
        return Layer("ci", "green", f"{count(len(passed), 'check')} passed{never}")

    def _failing_ci(self, checks: list[Check]) -> Layer | None:
        failed = [check for check in checks if check.state in ("failure", "broken")]
        real = [check for check in failed if self._is_the_codes_fault(check)]
        if real:
            feedback = [self._failure(check) for check in real[:_LOGS_SHOWN]]
            return Layer("ci", "red", f"failed: {some_of([check.name for check in real])}", feedback)
        fresh = [check for check in failed if check.handle not in self._reruns_of(check)]
        if spent := [_with_reason(check) for check in fresh if len(self._reruns_of(check)) >= self.most_reruns]:
            tries = count(self.most_reruns, "rerun")
            return Layer("ci", "stuck", f"{some_of(spent)} gave no verdict on the code, after {tries}")
        if not failed:
            return None
        names = some_of([check.name for check in failed])
        # What is still running may fail for real, and the fix would make a rerun needless.
        is_quiet = all(check.state != "pending" for check in checks)
        return Layer("ci", "running", f"to be run again: {names}", reruns=fresh if is_quiet else [])

    def _reruns_of(self, check: Check) -> list[str]:
        return self.watch.reruns.get(rerun_key(check), [])

    def _is_the_codes_fault(self, check: Check) -> bool:
        return check.state == "failure" and not is_infrastructure(self.log_of(check))

    def _failure(self, check: Check) -> Feedback:
        log = failing_part(self.log_of(check), _LOG_ROOM) or f"There is no log to be had. {check.url}"
        return Feedback(f"CI: {check.name}", f"{check.summary[:1000]}\n{log}".strip())

    def _review(self, checks: list[Check], reviews: Sequence[Review]) -> Layer:
        for review in reversed(reviews):
            facts = read_marker("review", review.body)
            if facts and self.is_trusted(review.author):
                if not self._is_current(facts):
                    break  # Only the last one counts: a commit can be pushed over, and back again.
                if facts.get("verdict") == "request_changes" and not review.is_dismissed:
                    return Layer("review", "red", "changes requested", [Feedback("The review", without_marker(review))])
                if facts.get("partial"):
                    return self._awaited("review", checks, "the review is partial: its summary says why")
                # A request for changes fails the bot's check too, and a person has dismissed this one.
                is_overruled = facts.get("verdict") == "request_changes"
                if obstacle := _bad_ending(checks, ("broken",) if is_overruled else ("failure", "broken")):
                    return self._awaited("review", checks, obstacle)
                return Layer("review", "green", "approved" if facts.get("verdict") == "approve" else "nothing blocks")
        return self._awaited("review", checks)

    def _qa(self, checks: list[Check]) -> Layer:
        for comment in reversed(self.forge.comments(self.pull.number)):
            facts = read_marker("qa", comment.body)
            if facts and self._is_current(facts) and self.is_trusted(comment.author):
                verdict = facts.get("verdict")
                if verdict == "fail":
                    return Layer("qa", "red", "failed", [Feedback("QA", without_marker(comment))])
                if verdict in ("pass", "pass_with_issues"):
                    if obstacle := _bad_ending(checks):
                        return self._awaited("qa", checks, obstacle)
                    return Layer("qa", "green", verdict.replace("_", " "))
                if verdict == "skipped":
                    return Layer("qa", "absent", "it skipped this commit: its comment says why")
                return self._awaited("qa", checks, "the report is partial: it says why")
        return self._awaited("qa", checks)

    def _is_current(self, facts: Mapping[str, object]) -> bool:
        target = self.pull.base_branch
        return (facts.get("commit"), facts.get("target", target)) == (self.pull.head, target)

    def _awaited(self, name: str, checks: list[Check], obstacle: str = "") -> Layer:
        if obstacle:  # It may have been a passing outage, so it is asked for once.
            is_spent = name in self.watch.asked and (self.is_overdue or self._has_answered(name, checks))
            return Layer(name, "stuck" if is_spent else "not_started", obstacle)
        if checks:
            self.expected.layers.setdefault(name, "it has a check on this commit")
        ended = [check for check in checks if check.state != "skipped"]
        is_refused = bool(ended) and ended[-1].state == "broken" and self._has_answered(name, checks)
        if ended and name in self.watch.asked and (self.is_overdue or is_refused):
            said = ended[-1].summary[:200] or ended[-1].state
            return Layer(name, "stuck", f"it ended ({said}) with no post from a trusted account")
        return self._unstarted(name)

    def _has_answered(self, name: str, checks: list[Check]) -> bool:
        """It has run since it was asked."""
        before = self.watch.before_asking.get(name, [])
        return any(check.handle not in before and check.state != "skipped" for check in checks)

    def _reviewer(self, login: str, reviews: Sequence[Review]) -> Layer:
        theirs = [each for each in reviews if each.author.lower() == login.lower()]
        own = [each for each in theirs if each.commit == self.pull.head]
        # A request for changes outlives a push, and a comment does not lift it.
        verdicts = [each for each in theirs if each.verdict != "comment" and not each.is_dismissed]
        is_objecting = bool(verdicts) and verdicts[-1].verdict == "request_changes"
        if own and is_objecting:
            said = "\n\n".join(dict.fromkeys(each.body for each in (verdicts[-1], *own)))
            return Layer(f"@{login}", "red", "changes requested", [Feedback(f"{login}'s review", said)])
        if own:
            return Layer(f"@{login}", "green", "reviewed")
        # A reviewer shows nothing until it is done.
        state: State = "running" if f"@{login}" in self.watch.asked else "not_started"
        return Layer(f"@{login}", state, "no review yet", is_objecting=is_objecting)

    def _unstarted(self, name: str) -> Layer:
        if name not in self.expected.layers:
            return Layer(name, "absent", "no sign of it")
        if self.is_overdue:
            return Layer(name, "stuck", f"it never started, though {self.expected.layers[name]}")
        return Layer(name, "not_started", self.expected.layers[name])


def rerun_key(check: Check) -> str:
    """Two workflows can have a job of one name, and each gets its own count."""
    return f"{check.name} {check.workflow_run}".rstrip()


def _bad_ending(checks: list[Check], bad_states: Sequence[str] = ("failure", "broken")) -> str:
    """Why a bot's favourable post no longer counts, if its last run ended badly. `checks` is oldest first."""
    ended = [check for check in checks if check.state != "skipped"]
    if not ended or ended[-1].state not in bad_states:
        return ""
    return f"its last run ended ({ended[-1].summary[:200] or ended[-1].state}) with no post that says why"


def _with_reason(check: Check) -> str:
    return f"{check.name} ({check.summary[:200]})" if check.summary else check.name


def without_marker(post: Review | Comment) -> str:
    return post.body.partition("-->")[2].strip() if post.body.startswith("<!-- verify-gate:") else post.body
