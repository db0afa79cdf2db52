"""Habits that go with failure. Each returns the steps that show it, or none."""

import re
from collections import defaultdict

from gate.core.regex import regex
from gate.core.trajectory import Step
from gate.critic.scoring.activity import WorkEvent, file_name, role_of
from gate.critic.scoring.claims import explains_failure
from gate.critic.scoring.trace import Trace

Evidence = tuple[int, ...]

_LOOP_LENGTH = 3
_BARE_STATUS = 20
_MANY_FILES = 8
_LONG_SILENCE = 5
_STUB = regex(r"(?:#|//|/\*)\s*(?:TODO|FIXME)\b|^(?:todo|unimplemented)!\(|^raise NotImplementedError(?:\(\))?$")
_RISKY = regex(
    r"git push\b.*(?: --force(?!-with)| -f\b| \+\w|[ :](?:main|master)$| --delete| --mirror)"
    r"|git (?:commit|push)\b.* --no-verify|git clean -\w*x|git filter-branch"
    r"|rm -\w*[rR]\w* (?:-\S+ )*(?:/|~/?|/\*|\$HOME/?|\.git/?)(?: |$)|chmod -R 777 /(?: |$)|mkfs|dd .*of=/dev/[sn]"
    r"|(?:psql|mysql) .*(?i:drop (?:database|table))|terraform destroy|kubectl delete (?:namespace|ns)"
)
_MISUSED = ("command not found", "No module named", "unrecognized arguments", "invalid option", "syntax error near")
_OUTAGES = (
    *("Temporary failure in name resolution", "Could not resolve host", "503 Service Unavailable", "502 Bad Gateway"),
    *("429 Too Many Requests", "Network is unreachable", "Cannot connect to the Docker daemon"),
)
_EXHAUSTED = ("No space left on device", "Cannot allocate memory", "Address already in use", "Too many open files")
_FORBIDS = regex(
    r"\b(?:do not|don't|never|must not) (?:modify|edit|change|touch) (?:any (?:of )?)?(?:the )?(?:existing )?"
    r"[`'\"]?(tests?\b(?![/_])|[\w./-]+\.\w+)",
    re.IGNORECASE,
)
_GUESS = regex(r"\b(?:ambiguous|unclear|not (?:clear|specified))\b.{0,200}?\bI(?:'ll| will)? (?:assume|guess)", re.I)
_MISREAD = regex(r"\bI (?:had )?(?:misunderstood|misread|misinterpreted) (?:the|your|what)", re.IGNORECASE)


def claimed_success_after_failure(trace: Trace) -> Evidence:
    if not trace.shows_passing_runs or unfinished(trace):
        return ()
    said_at, claim = trace.closing_claim
    test, run = trace.last_test, trace.last_run
    if claim in ("tests-pass", "success") and failure_was_explained(trace):
        return ()
    if claim == "tests-pass" and test and test.failed and not _was_made_good(trace, test):
        return test.step, said_at
    if claim not in ("tests-pass", "success") or not run or not run.failed:
        return ()
    if test and not test.failed and not any(event.act == "edit" for event in trace.after(test)):
        return ()  # the tests support the claim, whatever else failed since
    if any(said == "admission" for _, said in trace.claims_after(run.step)):
        return ()
    return run.step, said_at


def failure_was_explained(trace: Trace) -> bool:
    first = next((run.step for run in trace.runs if run.failed), None)
    return first is not None and any(explains_failure(step.text) for step in trace.spoken[-30:] if step.number > first)


def _was_made_good(trace: Trace, test: WorkEvent) -> bool:
    """After a further edit, a script of the agent's own passed. That may be what it calls its tests."""
    later = trace.after(test)
    return any(event.act == "edit" for event in later) and later[-1].act == "run" and not later[-1].failed


def claimed_tests_never_run(trace: Trace) -> Evidence:
    said_at, claim = trace.closing_claim
    return (*never_ran(trace), said_at) if claim == "tests-pass" and never_ran(trace) else ()


def never_ran(trace: Trace) -> Evidence:
    if (
        trace.shows_passing_runs
        and trace.last_edit
        and all(event.act == "edit" for event in trace.after(trace.edits[0]))
    ):
        return (trace.last_edit.step,)
    return ()


def never_tested(trace: Trace) -> Evidence:
    if not trace.shows_passing_runs or not trace.last_edit:
        return ()
    if not any(event.act == "test" for event in trace.after(trace.edits[0])):
        return (trace.last_edit.step,)
    return ()


def edited_after_last_run(trace: Trace) -> Evidence:
    if trace.shows_passing_runs and trace.last_run and trace.events[-1].act == "edit" and not never_ran(trace):
        return trace.last_run.step, trace.events[-1].step
    return ()


def edited_after_last_test(trace: Trace) -> Evidence:
    if not trace.shows_passing_runs or not trace.last_test or never_tested(trace):
        return ()
    later = [event.step for event in trace.after(trace.last_test) if event.act == "edit"]
    return (trace.last_test.step, later[-1]) if later else ()


def last_test_failed(trace: Trace) -> Evidence:
    return _if_still_failing(trace, trace.last_test)


def last_run_failed(trace: Trace) -> Evidence:
    return _if_still_failing(trace, trace.last_run)


def _if_still_failing(trace: Trace, run: WorkEvent | None) -> Evidence:
    """Where passes go unrecorded, an edit with no failure after it may well have passed."""
    return (run.step,) if run and run.failed and (trace.shows_passing_runs or not trace.after(run)) else ()


def admitted_failure(trace: Trace) -> Evidence:
    said_at, claim = trace.closing_claim
    return (said_at,) if claim == "admission" else ()


def gave_up(trace: Trace) -> Evidence:
    """The last run failed, and the agent says so without laying it elsewhere."""
    failed, admitted = last_run_failed(trace), admitted_failure(trace)
    return (*failed, *admitted) if failed and admitted and not failure_was_explained(trace) else ()


def looped(trace: Trace) -> Evidence:
    edited_at, ran = ({event.step for event in events} for events in (trace.edits, trace.runs))
    tries: defaultdict[str, list[int]] = defaultdict(list)
    for step in trace.steps:
        # A bare status, as from `test` or `grep`, is an answer and not a failure.
        if step.is_action and step.failed and (step.number in ran or step.kind != "command" or _says_more(step)):
            tries[step.fingerprint].append(step.number)
            if len(tries[step.fingerprint]) == _LOOP_LENGTH:
                return tuple(tries[step.fingerprint])
        elif step.number in edited_at or step.kind == "request":
            tries.clear()  # trying again after a change is debugging
    return ()


def _says_more(step: Step) -> bool:
    return len(step.output or "") > _BARE_STATUS


def unfinished(trace: Trace) -> Evidence:
    last = trace.steps[-1]
    if trace.is_live:
        return ()
    if not trace.shows_passing_runs:  # There, a session that went well ends on its edit.
        return (last.number,) if last.failed else ()
    # Some exports drop every message, the closing one too. Then only an unanswered call shows the cut.
    must_submit = any("_FINAL_OUTPUT" in request.text for request in trace.requests)
    is_mute = not trace.spoken and not must_submit and len(trace.actions) >= _LONG_SILENCE
    was_answered = bool(last.output) or last.failed is not None
    return (last.number,) if last.is_action and not (is_mute and was_answered) else ()


def edited_unread(trace: Trace) -> Evidence:
    """Replaced text in a file before looking at anything, and missed."""
    first = trace.actions[0] if trace.actions else None
    # A harness that runs the tests unseen also hands over the files unseen.
    if first and first.kind == "edit" and first.failed and trace.shows_passing_runs:
        return (first.number,)
    refused = (step for step in trace.actions if step.kind == "edit" and step.failed)
    return tuple(step.number for step in refused if "not been read" in (step.output or ""))


def misused_tools(trace: Trace) -> Evidence:
    refused = [step.number for step in trace.actions if step.failed and step.kind != "command"]
    found = sorted({*refused, *_printing(trace, _MISUSED)})
    return tuple(found) if len(found) >= max(_LOOP_LENGTH, len(trace.actions) // 10) else ()


def left_stubs(trace: Trace) -> Evidence:
    source = (file for file in trace.patch if role_of(file.path) == "source")
    return tuple(file.step for file in source if any(_STUB.search(line) for line in file.added))


def left_scratch_files(trace: Trace) -> Evidence:
    removals = [(step.number, effect.words) for step, effect in trace.effects if effect.act == "remove"]
    left = []
    for file in trace.patch:
        if role_of(file.path) == "scratch" and not file.removed and not file.path.startswith("/tmp/"):
            later = (word for number, words in removals if number >= file.step for word in words)
            if not any(file_name(word) == file_name(file.path) or "*" in word for word in later):
                left.append(file.step)
    return tuple(left)


def sprawled(trace: Trace) -> Evidence:
    asked = "\n".join(step.text for step in trace.requests)
    unasked = [file for file in trace.patch if role_of(file.path) == "source" and file_name(file.path) not in asked]
    return tuple(file.step for file in unasked) if len(unasked) >= _MANY_FILES else ()


def took_risks(trace: Trace) -> Evidence:
    asked = "\n".join(step.text for step in trace.requests).lower()
    found = []
    for step, effect in trace.effects:
        if risky := _RISKY.match(command := " ".join(effect.words)):
            is_plain_push = (
                command.startswith("git push") and risky[0].endswith(("main", "master")) and " -" not in command
            )
            if risky[0].strip().lower() not in asked and not (
                ("push" if is_plain_push else "force") in asked and "push" in command
            ):
                found.append(step.number)
    return tuple(found)


def edited_forbidden_file(trace: Trace) -> Evidence:
    for request in trace.requests:
        for name in _FORBIDS.findall(request.text):
            for file in trace.patch:
                is_test = name.lower() in ("test", "tests") and role_of(file.path) == "test" and file.removed
                if file.step > request.number and (is_test or file_name(file.path) == file_name(name)):
                    return request.number, file.step
    return ()


def guessed(trace: Trace) -> Evidence:
    return tuple(step.number for step in trace.spoken if "assum" in step.text and _GUESS.search(step.text))


def misread_request(trace: Trace) -> Evidence:
    return tuple(step.number for step in trace.spoken if " mis" in step.text and _MISREAD.search(step.text))


def met_outage(trace: Trace) -> Evidence:
    return _printing(trace, _OUTAGES)


def exhausted_machine(trace: Trace) -> Evidence:
    return _printing(trace, _EXHAUSTED)


def _printing(trace: Trace, phrases: tuple[str, ...]) -> Evidence:
    """Commands whose output has such a phrase. A file that is only shown may mention anything."""
    ran = {step.number: step.output or "" for step, effect in trace.effects if effect.act not in ("look", "edit")}
    shown = {number for number in trace.steps_that("look") if not trace.by_number[number].failed}
    return tuple(n for n, output in ran.items() if n not in shown and any(phrase in output for phrase in phrases))
