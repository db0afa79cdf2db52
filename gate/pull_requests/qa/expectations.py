"""Whether what was seen is what a step expects. The harness decides this, never a model."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from gate.core.text import decode, load_json, strip_ansi
from gate.pull_requests.qa.scenario import Step

_FILLED = ("request", "visit", "click", "fill", "value", "body", "equals", "json", "within")


@dataclass(frozen=True)
class Seen:
    """An answer from inside the sandbox, not yet redacted."""

    status: int | None = None
    output: str = ""
    was_cut: bool = False
    headers: str = ""
    problem: str | None = None
    """What the software did wrong, whatever was expected: it hung, or did not answer."""
    obstacle: str | None = None
    """What kept the harness from finding out. It says nothing of the software."""
    console_errors: tuple[str, ...] = ()
    screenshot: bytes | None = None
    server_log: str = ""
    whole_text: str = ""
    """All that the screenshot can show."""
    outline: str = ""

    @property
    def text(self) -> str:
        return strip_ansi(self.output).replace("\r\n", "\n")


def compile_pattern(pattern: str) -> Any:
    """With RE2, since a change or a model may have written it. Raises ValueError."""
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(f"(?m){pattern}", options)
    except re2.error as error:
        raise ValueError(decode(error.args[0]).partition(":")[0]) from None


def misses(step: Step, seen: Seen) -> list[str]:
    """Each expectation that was not met, in words."""
    return [seen.problem] if seen.problem else [*_status_misses(step, seen), *_content_misses(step, seen)]


def saved_values(step: Step, seen: Seen) -> dict[str, str]:
    matches = {name: compile_pattern(pattern).search(seen.text) for name, pattern in step.save.items()}
    return {name: found.group(1 if found.groups() else 0) or "" for name, found in matches.items() if found}


def with_values(step: Step, values: Mapping[str, str]) -> Step:
    """A command is left alone: it gets the values as variables, which the shell does not read as code."""

    def fill(text: str) -> str:
        return re.sub(r"\$\{(\w+)\}", lambda found: values.get(found[1], found[0]), text)

    changes: dict[str, Any] = {name: fill(text) for name in _FILLED if (text := getattr(step, name))}
    changes |= {name: tuple(map(fill, getattr(step, name))) for name in ("contains", "lacks")}
    for name in ("headers", "has_headers"):
        changes[name] = {header: fill(text) for header, text in getattr(step, name).items()}
    return replace(step, **changes)


def _status_misses(step: Step, seen: Seen) -> Iterator[str]:
    if step.kind == "run":
        if seen.status != (step.exit or 0):
            yield f"expected exit status {step.exit or 0}, got {seen.status}"
    elif step.status is not None:
        if seen.status != step.status:
            yield f"expected HTTP status {step.status}, got {seen.status}"
    elif (seen.status or 0) >= 400:
        yield f"expected an HTTP status under 400, got {seen.status}"
    lines = [line.partition(": ") for line in seen.headers.lower().splitlines()]
    for name, text in step.has_headers.items():
        if not any(found == name.lower() and text.lower() in value for found, _, value in lines):
            yield f"expected a header {name} that contains {_quoted(text)}"
    if step.clean_console and seen.console_errors:
        yield "expected no error in the console"


def _content_misses(step: Step, seen: Seen) -> Iterator[str]:
    text = seen.text
    yield from (f"expected to see {_quoted(part)}" for part in step.contains if part not in text)
    yield from (f"expected not to see {_quoted(part)}" for part in step.lacks if part in text)
    if step.equals is not None and text.strip() != step.equals.strip():
        yield f"expected exactly {_quoted(step.equals.strip())}"
    if step.matches is not None and not compile_pattern(step.matches).search(text):
        yield f"expected a match for {_quoted(step.matches)}"
    if step.json is not None and not _holds_json(text, step.json):
        yield f"expected JSON that holds {step.json}"
    yield from (f"expected a value for {name}" for name in sorted(step.save.keys() - saved_values(step, seen).keys()))


def _holds_json(text: str, expected: str) -> bool:
    try:
        return _holds(load_json(text), load_json(expected))
    except ValueError:
        return False


def _holds(actual: object, expected: object) -> bool:
    """An object may have further keys. A list must have the same length."""
    if isinstance(expected, dict):
        return isinstance(actual, dict) and all(k in actual and _holds(actual[k], v) for k, v in expected.items())
    if isinstance(expected, list):
        return isinstance(actual, list) and len(actual) == len(expected) and all(map(_holds, actual, expected))
    return actual == expected and isinstance(actual, bool) == isinstance(expected, bool)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
