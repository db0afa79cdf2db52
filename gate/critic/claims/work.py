"""What a transcript proves about the work. It shows only a part, so each answer errs in the agent's favour."""

import re
from functools import cached_property

from gate.core.regex import regex
from gate.core.trajectory import Step, Trajectory
from gate.critic.claims.outputs import failing_line, reports_a_pass
from gate.critic.scoring.activity import WorkEvent, role_of
from gate.critic.scoring.claims import explains_failure
from gate.critic.scoring.shell import Effect, effects
from gate.critic.scoring.trace import Trace
from gate.critic.scoring.work import is_nudge, last_piece

# Any other tool, such as a sub-agent or one that fetches a background job's output, may have edited or tested.
_HARMLESS_TOOL = regex(
    r"read|view|open|goto|scroll|grep|glob|search|find|list|^ls$|todo|think|plan|editor$|malformed", re.IGNORECASE
)
_HARMLESS_PROGRAMS = {"cd", "pwd", "echo", "wc", "sort", "uniq", "cut", "diff", "which", "true"}
_HARMLESS_GIT = {"status", "diff", "log", "show", "grep", "blame", "branch", "add", "commit", "push"}
TEST_CODE = regex(r"assert|expect\(|\bdef test|\bfunc Test|#\[\w*:*test|@Test|\b(?:it|test)\(|>>> ", re.IGNORECASE)


class Work(Trace):
    """The last piece of work in a session."""

    def __init__(self, session: Trajectory) -> None:
        super().__init__(last_piece(session).trajectory)
        self.session = session

    @cached_property
    def is_whole(self) -> bool:
        """Only then does it mean anything that the transcript lacks a step."""
        steps = self.session.steps
        has_gap = steps[-1].number != len(steps)
        return not (has_gap or self.session.losses or any(map(_is_opaque, steps)))

    @cached_property
    def since_last_edit(self) -> list[WorkEvent]:
        return self.after(self.last_edit) if self.last_edit else self.events

    @cached_property
    def passed_tests_since_last_edit(self) -> bool:
        return any(run.act == "test" and self.may_have_passed(run) for run in self.since_last_edit)

    @cached_property
    def blames_something_else(self) -> bool:
        first = next((run.step for run in self.runs if run.failed), None)
        return first is not None and any(explains_failure(step.text) for step in self.spoken if step.number > first)

    @cached_property
    def wrote_tests(self) -> bool:
        """Anywhere in the session, and by the widest reading."""
        for step in self.session.steps:
            if step.kind == "edit" and (is_like_a_test(step.text) or TEST_CODE.search(step.added)):
                return True
            if step.kind == "edit" and role_of(step.text) == "scratch":  # Agents call such scripts tests too.
                return True
            if step.kind == "command" and _may_write_tests(step.text):
                return True
        return False

    @cached_property
    def changed_nothing(self) -> bool:
        actions = [step for step in self.session.steps if step.is_action]
        has_edited = any(step.kind == "edit" and not step.failed for step in actions)
        return self.is_whole and not has_edited and all(map(_changes_nothing, actions))

    def output_of(self, run: WorkEvent) -> str:
        return self.by_number[run.step].output or ""

    def has_failed(self, run: WorkEvent) -> bool:
        """A status alone may not be the tests': a coverage limit may have set it, or a `grep` that found nothing."""
        output = self.output_of(run)
        if not run.failed or failing_line(output):
            return run.failed
        own = [effect for step, effect in self.effects if step.number == run.step]
        return not reports_a_pass(output) and own[-1].act != "look"

    def may_have_passed(self, run: WorkEvent) -> bool:
        """It could be what the agent calls its tests."""
        if run.failed:
            return run.act == "test" and not self.has_failed(run)
        command = self.by_number[run.step].text
        is_one_line = re.search(r" -[ce] ", command) and not TEST_CODE.search(command)
        return run.act == "test" or not is_one_line or reports_a_pass(self.output_of(run))

    def is_last_word(self, run: WorkEvent, said_at: int) -> bool:
        """Nothing between the run and the claim can have changed the code, or told the agent more."""
        own = [effect for step, effect in self.effects if step.number == run.step]
        last = max(place for place, effect in enumerate(own) if effect.act in ("test", "script", "run"))
        between = [step for step in self.actions if run.step < step.number < said_at]
        is_quiet = all(map(_only_looks, own[last + 1 :])) and all(map(_changes_nothing, between))
        return is_quiet and self.is_seen(run.step, said_at)

    def ends_on_failing_tests(self, said_at: int) -> bool:
        run = self.last_test
        if run is None or run is not self.events[-1]:
            return False
        return self.has_failed(run) and self.is_last_word(run, said_at)

    def is_seen(self, start: int, end: int) -> bool:
        """Between these steps nothing is lost or hidden, and no person stepped in."""
        between = [step for step in self.steps if start < step.number < end]
        if len(between) != end - start - 1 or any(start <= loss.after_step < end for loss in self.session.losses):
            return False
        return not any(_is_opaque(step) or (step.kind == "request" and not is_nudge(step.text)) for step in between)


def is_like_a_test(path: str) -> bool:
    return role_of(path) == "test" or bool(re.search(r"test|spec|\.feature$|\.t$", path.rpartition("/")[2], re.I))


def _may_write_tests(command: str) -> bool:
    parts = effects(command)
    if all(effect.act == "test" or _only_looks(effect) for effect in parts):
        return False
    paths = [word for effect in parts if effect.act != "test" for word in (effect.path, *effect.words[1:])]
    is_unnamed_edit = any(effect.act == "edit" and not effect.path for effect in parts)
    return is_unnamed_edit or bool(TEST_CODE.search(command)) or any(map(is_like_a_test, paths))


def _is_opaque(step: Step) -> bool:
    if step.kind == "tool":
        return not _HARMLESS_TOOL.search(step.text)
    # Of a command with no answer, nobody knows how it ended.
    return step.kind == "command" and step.output is None and not all(map(_only_looks, effects(step.text)))


def _changes_nothing(step: Step) -> bool:
    if step.kind == "edit":
        return bool(step.failed) or role_of(step.text) == "prose"
    if step.kind == "command":
        return all(effect.act == "test" or _only_looks(effect) for effect in effects(step.text))
    return not _is_opaque(step)


def _only_looks(effect: Effect) -> bool:
    if effect.act == "look":
        return not {"-delete", "-exec"}.intersection(effect.words)
    program, *arguments = effect.words or ("",)
    if program == "git":
        return next((word for word in arguments if not word.startswith("-")), "") in _HARMLESS_GIT
    return effect.act == "other" and program in _HARMLESS_PROGRAMS
