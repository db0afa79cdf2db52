"""A difference as a finding: the call, what it gave, and what it gives now."""

import json
from typing import Any

from gate.checks.behaviour.nearby.targets import Targets
from gate.checks.behaviour.nearby.trials import Trial, differing_part
from gate.core.findings import Example, Finding, finding_id
from gate.projects.calls.source import Source
from gate.projects.calls.workers import Outcome

_LONGEST_IN_HEADLINE = 90
_LONGEST_CALL = 170
_KEPT_BEFORE_DIFFERENCE = 30


def finding_for(trial: Trial, targets: Targets, *, is_refactoring: bool) -> Finding:
    source = Source(trial.call, targets.replayer)
    subject, before, after = _outcomes(trial, source)
    short_before, short_after = _around_the_difference(before, after)
    if trial.before.kind == trial.after.kind == "value":
        story = (
            f"{subject} {short_before}, is now {short_after}"
            if subject
            else f"was {short_before}, is now {short_after}"
        )
    else:
        story = f"{_past(trial.before, short_before)}, and now {_present(trial.after, short_after)}"

    is_crash = trial.difference == "crash"
    rule = "new-crash" if is_crash else "behaviour-changed"
    is_conclusive = is_refactoring and trial.difference != "no longer fails"
    path, line = place_of(trial, targets)
    example = Example(
        targets.replayer.language, source.whole, before, after, _pinned(trial.before), _pinned(trial.after)
    )
    pin = f"`verify-gate pin {finding_id(rule, path, source.whole)[:8]}"
    if is_conclusive:
        next_step = f"A refactoring must not change this. Restore it; {pin} --before` writes a test that shows it."
    elif is_crash:
        next_step = f"Make this input work again; {pin} --before` writes a test that shows the crash."
    else:
        next_step = f"If that is meant, {pin}` writes a test for it. If not, add `--before`, and fix the code."
    return Finding.of(
        rule,
        f"`{_end_of(source.brief)}` {story}.",
        next_step,
        path=path,
        line=line,
        content=source.whole,
        example=example,
        is_conclusive=is_conclusive,
    )


def place_of(trial: Trial, targets: Targets) -> tuple[str, int]:
    """The last changed line that ran, or else the nearest thing to one."""
    inside = [(path, line) for path, line in trial.after.changed if _is_in_a_body(path, line, targets)]
    if inside:
        return inside[-1]
    for path, line in trial.before.changed:
        for file in targets.diff.values():
            if file.old_path == path:
                return file.path, max(file.follow(line).start, 1)
    edited = targets.edited[0]
    touched = sorted(targets.diff[edited.path].touched.intersection(edited.lines))
    return edited.path, touched[0] if touched else edited.lines.start


def _is_in_a_body(path: str, line: int, targets: Targets) -> bool:
    return any(each.path == path and line in each.lines for each in targets.changed)


def _outcomes(trial: Trial, source: Source) -> tuple[str, str, str]:
    """What differs, if it is not the result, and each side's text for it."""
    both = trial.before, trial.after
    part = differing_part(*both) if trial.before.kind == trial.after.kind == "value" else None
    if part is None:
        return "", describe(trial.before), describe(trial.after)
    name, way, old, new = part
    before, after = (outcome.shown.get(name, "") for outcome in both)
    if before == after:
        before, after = _shape(old), _shape(new)
    else:
        way = ""
    if name == "result":
        return way and f"had `{way}`", before, after
    if name == "printed":
        return "printed", before, after
    altered = f"argument {int(name[1:]) + 1}" if name[1:].isdigit() else f"`{name}`"
    return f"left {altered}{way and f' with `{way}`'} as", before, after


def describe(outcome: Outcome) -> str:
    if outcome.kind == "error":
        return f"{outcome.error}: {outcome.message}".removesuffix(": ")
    if outcome.kind == "value":
        return outcome.shown.get("result") or _shape(outcome.shapes.get("result"))
    return "no result, as it runs on and on"


def _pinned(outcome: Outcome) -> str:
    return f"raises {outcome.error}" if outcome.kind == "error" else outcome.literal


def _past(outcome: Outcome, text: str) -> str:
    return f"raised {text}" if outcome.kind == "error" else f"gave {text}"


def _present(outcome: Outcome, text: str) -> str:
    return f"raises {text}" if outcome.kind == "error" else f"gives {text}"


def _shape(shape: Any) -> str:
    return json.dumps(shape, ensure_ascii=False)


def _around_the_difference(before: str, after: str) -> tuple[str, str]:
    common = next((number for number, pair in enumerate(zip(before, after, strict=False)) if pair[0] != pair[1]), None)
    start = max((min(len(before), len(after)) if common is None else common) - _KEPT_BEFORE_DIFFERENCE, 0)
    if max(len(before), len(after)) <= _LONGEST_IN_HEADLINE:
        start = 0
    return f"`{_cut(before, start)}`", f"`{_cut(after, start)}`"


def _end_of(code: str) -> str:
    """The whole call is in the finding's example."""
    return code if len(code) <= _LONGEST_CALL else f"...{code[-_LONGEST_CALL:]}"


def _cut(text: str, start: int) -> str:
    end = start + _LONGEST_IN_HEADLINE
    return "..." * bool(start) + text[start:end].replace("\n", "\\n") + "..." * (len(text) > end)
