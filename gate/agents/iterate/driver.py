"""Takes the next action, again and again, until the pull request is ready or there is an honest reason to stop."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from gate.agents.iterate import texts
from gate.agents.iterate.branch import Branch
from gate.agents.iterate.fixer import Fixer, Stop
from gate.agents.iterate.journal import Fix, Journal
from gate.agents.iterate.layers import rerun_key
from gate.agents.iterate.snapshot import Observer, Snapshot
from gate.core.digest import digest
from gate.core.run import Origin, Run
from gate.core.waiver import LABEL_PREFIX, Waiver
from gate.core.words import count
from gate.engine.verify import Options, governing_policy, verify
from gate.forges.linked_issues import closed_numbers, description_of, task_of
from gate.forges.markers import marker
from gate.forges.protocol import AccessDenied, BadToken, Check, Forge, ForgeError, PullRequest, Unavailable
from gate.forges.waiver_labels import waivers_on
from gate.repo.changes import commit_change
from gate.secrets.redaction import Redactor

LABELS = {"review": "review-this", "qa": "qa-this"}
_FAILURES_IN_A_ROW = 3
_SERVICES_GATE = "verify-gate/gate"
_MOVES_FOLLOWED = 2


class _GateInputs(NamedTuple):
    """A pass holds for as long as these stay the same."""

    head: str
    target_tip: str
    closed_issues: tuple[int, ...]
    waivers: tuple[Waiver, ...]


@dataclass
class Driver:
    branch: Branch
    forge: Forge
    observer: Observer
    fixer: Fixer
    journal: Journal
    file: Path
    redactor: Redactor
    title: str | None
    poll_seconds: float
    say: Callable[[str], None]
    seen: Snapshot | None = None
    _passed: dict[_GateInputs, Run] = field(default_factory=dict)
    _moves: int = 0
    """How often the target has moved while a last gate ran."""

    def drive(self, task: str | None) -> Stop:
        watch = self.journal.watch
        if time.time() - watch.since > self.observer.settings.start_seconds:
            # Whoever starts it again may have mended what kept a layer from starting.
            watch.since, watch.asked = time.time(), []
        failures = 0
        try:
            while True:
                try:
                    self._step(task)
                    failures = 0
                except Unavailable:
                    failures += 1
                    if failures == _FAILURES_IN_A_ROW:
                        raise
                    self._pause()
                finally:
                    self.journal.save(self.file)
        except Stop as stop:
            if self.seen and (stuck := {layer.name for layer in self.seen.having("stuck")}):
                watch = self.journal.watch  # The next run asks again.
                watch.since, watch.asked = time.time(), [name for name in watch.asked if name not in stuck]
                self.journal.save(self.file)
            return stop

    def _step(self, task: str | None) -> None:
        earlier, journal = self.seen, self.journal
        seen = self.seen = self.observer.look()
        if journal.pull and seen.pull is None:  # The branch's name is used again, for new work.
            journal.rounds, journal.cost, journal.tokens, journal.fix = 0, 0.0, 0, None
        journal.pull = seen.pull.number if seen.pull else None
        if work := self._unfinished_work(seen, task):
            return self._fix(seen, work)
        if earlier is None or (earlier.action, earlier.reason) != (seen.action, seen.reason):
            self.say(f"{seen.action}: {seen.reason}")
        elif seen.action != "wait" and earlier.head == seen.head:
            self._pause()  # The forge has not caught up with the last write, or it had no effect.
        if seen.action == "stop" or seen.action == "commit":
            raise Stop("stopped", seen.reason)
        self.fixer.check_time(seen.reason if seen.action == "wait" else "")
        actions: dict[str, Callable[[Snapshot], None]] = {
            "pull": lambda _: self.branch.fast_forward(str(seen.pushed)),
            "push": self._push,
            "open": self._open,
            "answer": self._answer,
            "ask": self._ask,
            "rerun": self._rerun,
            "wait": lambda _: self._pause(),
            "fix": lambda _: self._fix(seen, texts.fix_for(seen)),
            "mark_ready": self._mark_ready,
            "done": self._finish,
        }
        return actions[seen.action](seen)

    def _unfinished_work(self, seen: Snapshot, task: str | None) -> Fix | None:
        """A fix that a kill interrupted, or else the user's task if it was never begun. Both come before the forge."""
        # A branch with no commit of its own is a reason to stop, but it is also where a task begins.
        if seen.action == "stop" and not (seen.target_tip and self.branch.contains(seen.target_tip, seen.head)):
            return None
        fix = self.journal.fix
        if fix and not fix.is_done:
            has_uncommitted_edits = seen.action == "commit"
            is_task_without_commit = fix.is_task and fix.start == seen.head
            if has_uncommitted_edits or is_task_without_commit:
                return fix
            fix.is_done = True  # It left nothing half done, and the forge says whether more is needed.
        if task and digest(task) not in self.journal.tasks_begun and seen.action not in ("commit", "pull"):
            return Fix(seen.head, task, self.redactor.text(texts.commit_message(task)), is_task=True)
        return None

    def _fix(self, seen: Snapshot, fix: Fix) -> None:
        pending = self.journal.fix
        if pending and pending is not fix:
            fix.threads = sorted({*fix.threads, *pending.threads})
        self.fixer.fix(fix, seen.target_tip, self._waivers(seen)[0], is_resumed=pending is fix)

    def _waivers(self, seen: Snapshot) -> tuple[tuple[Waiver, ...], list[str]]:
        """From the pull request's labels, and why any were ignored."""
        waivers, notices = waivers_on(self.forge, seen.pull) if seen.pull else ([], [])
        return tuple(waivers), notices

    def _inputs(self, seen: Snapshot, waivers: tuple[Waiver, ...]) -> _GateInputs:
        description = description_of(seen.pull) if seen.pull else ""
        closed_issues = tuple(closed_numbers(description, self.forge.location.repository))
        return _GateInputs(seen.head, seen.target_tip, closed_issues, waivers)

    def _gate(self, seen: Snapshot) -> Run | None:
        """None when it has blocked, and the fix is made."""
        waivers, ignored = self._waivers(seen)
        key = self._inputs(seen, waivers)
        if passed := self._passed.get(key):
            return passed
        repo = self.branch.repo
        origin = Origin(description=task_of(self.forge, seen.pull) if seen.pull else None)
        options = Options(origin=origin, waivers=waivers, blocks_a_red_merge=True)
        run = verify(repo, lambda _: commit_change(repo, seen.head, seen.target_tip), options)
        self.say(f"gate: {run.verdict}")
        if run.verdict == "passed":
            self._passed[key] = run
            return run
        seen.feedback = texts.gate_feedback(run)
        if run.verdict == "error":
            raise Stop("error", f"The gate could not verify {seen.head[:7]}: `verify-gate archive show {run.id}`")
        by_label = f", or add the label `{LABEL_PREFIX}ID` to the pull request" if seen.pull else ""
        seen.notices += [*ignored, f"To overrule the gate, a person can {run.how_to_waive}{by_label}."]
        if any(each.rule == "merge-fails" and each.severity == "error" for each in run.findings):
            # The tests pass in the working tree, so an agent would find nothing to mend there.
            seen.then("stop", f"Tests fail on the merge with {seen.target}. Merge it into the branch, and go on.")
            raise Stop("stopped", seen.reason)
        self._fix(seen.then("fix", "The gate blocks the commit."), texts.fix_for(seen, "Fix what the gate blocked"))
        return None

    def _push(self, seen: Snapshot) -> None:
        if self._gate(seen):
            self.branch.push(seen.head)
            if self.branch.tips(seen.target)[0] == seen.pushed:
                cause = f"The push did not arrive in {self.branch.destination.forge.location.repository}."
                raise Stop("error", f"{cause} Point the remote's push URL there, or at a fork on the same server.")

    def _open(self, seen: Snapshot) -> None:
        if run := self._gate(seen):
            title, body = texts.description(self.branch.repo, seen, run, self.redactor)
            pull = self.forge.open_draft(self.branch.pull_name, seen.target, self.title or title, body)
            self.journal.pull = pull.number
            self.say(f"opened {pull.url}")

    def _answer(self, seen: Snapshot) -> None:
        fix, pull = self.journal.fix, _pull_of(seen)
        assert fix is not None
        changed = {file.path for file in self.branch.repo.diff(fix.start, seen.head)}
        mark = marker("answer", commit=seen.head)
        for thread in seen.threads:
            # Only the reviewer resolves: its thread would otherwise count as declined.
            if thread.comments[0].id in fix.threads and not thread.comments[-1].body.startswith(mark):
                self.forge.reply(
                    pull.number, thread, f"{mark}\n\n{texts.answer(fix, seen.head, thread.path in changed)}"
                )
        # Asking the objectors again must not void their request for changes, which is what blocks the merge.
        if fix.start != seen.head and not self.forge.review_request_voids_verdict:
            for login in set(seen.objectors) - {pull.author, *pull.requested_reviewers}:
                with self._unless_outsider(pull, f"ask {login} for a review"):
                    self.forge.request_review(pull.number, login)
        self.journal.fix = None

    def _ask(self, seen: Snapshot) -> None:
        pull, watch = _pull_of(seen), self.journal.watch
        for layer in (layer for layer in seen.having("not_started") if layer.name not in ("ci", *watch.asked)):
            if label := LABELS.get(layer.name):
                with self._unless_outsider(pull, f"add the label {label}"):
                    self._add_anew(pull, label)
            elif layer.is_objecting and self.forge.review_request_voids_verdict:
                self.forge.post_comment(pull.number, f"{layer.name}, please review {seen.head}.")
            else:
                with self._unless_outsider(pull, f"ask {layer.name} for a review"):
                    self.forge.request_review(pull.number, layer.name.removeprefix("@"))
            watch.asked.append(layer.name)
            watch.before_asking[layer.name] = layer.attempts
        watch.since = time.time()

    def _rerun(self, seen: Snapshot) -> None:
        by_run: dict[str, list[Check]] = {}
        for check in (check for layer in seen.layers for check in layer.reruns):
            by_run.setdefault(check.workflow_run or check.handle, []).append(check)
        for checks in by_run.values():
            check = checks[0]  # The forge runs the others again with it.
            if check.name == _SERVICES_GATE:
                if _pull_of(seen).is_fork:
                    raise Stop("stopped", "The service gates no fork. A maintainer can push it to a branch of theirs.")
                self._add_anew(_pull_of(seen), LABELS["review"])
            elif not self.forge.rerun(check):
                what = self.redactor.text(
                    f"{check.name} gave no verdict on the code ({check.summary[:200] or check.state})"
                )
                raise Stop("stopped", f"{what}, and this forge or token cannot run it again. Rerun it by hand.")
            for each in checks:
                self.journal.watch.reruns.setdefault(rerun_key(each), []).append(each.handle)
            self.journal.save(self.file)

    def _mark_ready(self, seen: Snapshot) -> None:
        if self._gate(seen) and self._is_as_seen(seen):
            self.forge.mark_ready(_pull_of(seen))
            self.journal.watch.since = time.time()  # What skips drafts may start only now.

    def _finish(self, seen: Snapshot) -> None:
        if self._gate(seen) and self._is_as_seen(seen):
            pull, rounds = _pull_of(seen), self.journal.rounds
            for label in set(LABELS.values()) & set(pull.labels):
                with suppress(ForgeError):
                    self.forge.remove_label(pull.number, label)
            raise Stop("verified", f"{seen.reason} It took {count(rounds, 'round')} of fixes.")

    def _is_as_seen(self, seen: Snapshot) -> bool:
        """The gate may have run for long, so everything is looked at again."""
        now = self.observer.look()
        if (now.action, now.head, now.target) != (seen.action, seen.head, seen.target):
            return False
        inputs = self._inputs(now, self._waivers(now)[0])
        if inputs in self._passed:
            return True
        if inputs._replace(target_tip=seen.target_tip) not in self._passed:
            return False
        # Only the target has moved. A busy one moves during every run, and the gate would never catch up.
        self._moves += 1
        if self._moves <= _MOVES_FOLLOWED or not self._has_same_policy(seen, now):
            return False
        seen.notices.append(f"{seen.target} keeps moving. The gate last ran against {seen.target_tip[:7]}.")
        return True

    def _has_same_policy(self, seen: Snapshot, now: Snapshot) -> bool:
        repo = self.branch.repo
        before = governing_policy(repo, commit_change(repo, seen.head, seen.target_tip), Options())
        after = governing_policy(repo, commit_change(repo, now.head, now.target_tip), Options())
        return before.policy == after.policy

    @contextmanager
    def _unless_outsider(self, pull: PullRequest, what: str) -> Iterator[None]:
        """A fork's author may lack the right to ask. The layer is still waited for, since a maintainer can."""
        try:
            yield
        except AccessDenied as error:
            if isinstance(error, BadToken) or not pull.is_fork:
                raise
            self.say(f"This account may not {what}. A maintainer can.")

    def _add_anew(self, pull: PullRequest, label: str) -> None:
        if label in pull.labels:  # Only adding it is an event.
            self.forge.remove_label(pull.number, label)
        self.forge.add_label(pull.number, label)

    def _pause(self) -> None:
        time.sleep(max(0, min(self.poll_seconds, self.fixer.seconds_left)))


def _pull_of(seen: Snapshot) -> PullRequest:
    assert seen.pull is not None
    return seen.pull
