"""A difference as a finding: the call, what it gave, and what it gives now."""

import json
from collections.abc import Callable
from typing import Any, NamedTuple

from gate.checks.behaviour.nearby.refactoring import is_allowed
from gate.checks.behaviour.nearby.targets import Targets
from gate.checks.behaviour.nearby.trials import Trial, differing_part
from gate.core.findings import Example, Finding, finding_id
from gate.projects.calls.replayer import Expectation
from gate.projects.calls.source import Source
from gate.projects.calls.workers import Outcome

_LONGEST_IN_HEADLINE = 90
_LONGEST_CALL = 170
_KEPT_BEFORE_DIFFERENCE = 30


class _Telling(NamedTuple):
    """What differs between the two sides, and each one's text for it."""

    part: str
    """The name of the shape: the result, what was printed, or a variable."""
    subject: str
    before: str
    after: str


def finding_for(trial: Trial, targets: Targets, redact: Callable[[str], str], *, is_refactoring: bool) -> Finding:
    source = Source(trial.call, targets.replayer)
    telling = _telling(trial)
    # A secret that is cut in two would no longer be recognised.
    before, after = _around_the_difference(redact(telling.before), redact(telling.after))
    if trial.before.kind == trial.after.kind == "value":
        story = f"{telling.subject} {before}, is now {after}"
    else:
        story = f"{_past(trial.before, before)}, and now {_present(trial.after, after)}"

    code = source.whole if telling.part in ("result", "printed") else source.ending_in(telling.part)
    expected = [_expectation(side, telling.part) for side in (trial.before, trial.after)]
    if expected[0] == expected[1]:  # Such a test would pass on both sides.
        expected = ["", ""]
    sides = [_in_example(trial.before, telling.before), _in_example(trial.after, telling.after)]
    example = Example(targets.replayer.language, code, *sides, *expected)

    rule = "new-crash" if trial.difference == "crash" else "behaviour-changed"
    is_conclusive = is_refactoring and not is_allowed(trial, targets)
    path, line = place_of(trial, targets)
    command = f"verify-gate example {finding_id(rule, path, code)[:8]}"
    if is_conclusive:
        advice = "A refactoring must not change this, so restore it."
    else:
        advice = "Make this input work again." if rule == "new-crash" else "See that this is meant."
    pinning = "--pin --before" if is_conclusive or rule == "new-crash" else "--pin"
    next_step = f"{advice} `{command}` runs it again" + (
        f", and with `{pinning}` adds a test." if all(expected) else "."
    )
    message = f"`{_end_of(redact(source.brief))}` {story}."
    return Finding.of(
        rule, message, next_step, path=path, line=line, content=code, example=example, is_conclusive=is_conclusive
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


def _telling(trial: Trial) -> _Telling:
    both = trial.before, trial.after
    part = differing_part(*both) if trial.before.kind == trial.after.kind == "value" else None
    if part is None:
        return _Telling("result", "was", describe(trial.before), describe(trial.after))
    name, way, old, new = part
    before, after = (outcome.shown.get(name, "") for outcome in both)
    detail = ""
    if before == after:  # The difference is in something that the value does not print.
        before, after, detail = _shape(old), _shape(new), way and f" at `{way}`"
    altered = f"argument {int(name[1:]) + 1}" if name[1:].isdigit() else f"`{name}`"
    subjects = {"result": f"was{detail}", "printed": "printed"}
    return _Telling(name, subjects.get(name, f"left {altered}{detail} as"), before, after)


def describe(outcome: Outcome) -> str:
    if outcome.kind == "error":
        return f"{outcome.error}: {outcome.message}" if outcome.message else outcome.error
    if outcome.kind == "value":
        return outcome.shown.get("result") or _shape(outcome.shapes.get("result"))
    return "no result, as it runs on and on"


def _in_example(outcome: Outcome, text: str) -> str:
    return f"raises {text}" if outcome.kind == "error" else text


def _expectation(outcome: Outcome, part: str) -> str:
    if outcome.kind == "error":
        return Expectation("error", outcome.error, outcome.error_module).stored()
    if outcome.kind != "value" or part == "printed":
        return ""
    if literal := outcome.literals.get(part):
        return Expectation("literal", literal).stored()
    return Expectation("shown", outcome.shown[part]).stored() if part in outcome.printable else ""


def _past(outcome: Outcome, text: str) -> str:
    return {"error": f"raised {text}", "endless": "ran on and on"}.get(outcome.kind, f"gave {text}")


def _present(outcome: Outcome, text: str) -> str:
    return {"error": f"raises {text}", "endless": "runs on and on"}.get(outcome.kind, f"gives {text}")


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
