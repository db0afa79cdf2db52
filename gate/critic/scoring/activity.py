"""A trajectory's edits and runs, in order, with how each run ended."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from gate.core.regex import regex
from gate.core.trajectory import Step
from gate.critic.scoring.shell import Act, Effect, file_written_by

_PROSE_SUFFIXES = (".md", ".rst", ".txt", ".adoc", ".log", ".out", ".patch", ".diff")
_PROSE_NAMES = {"README", "LICENSE", "CHANGELOG", "CHANGES", "AUTHORS", "NOTICE", ".gitignore"}
_BUILD_TEXT = regex(r"CMakeLists|requirements|constraints")
_SCRATCH = regex(
    r"(?:^|/)(?:tmp|scratch)/[^/]*$"
    r"|(?:^|/)(?:repro|debug_|verify_|check_|demo|apply_|fix_|patch_|te?mp_|scratch|inspect_|explore)[^/]*$"
)
_TEST_PATH = regex(r"(?:^|/)(?:tests?|testing|spec|__tests__)/|(?:^|/)test[_-][^/]*$|[_.](?:test|spec)\.\w+$")
_TESTS_FAILED = regex(
    r"^(?:[= ]*|Tests: +|test result: .{0,60})(?:\d+ \w+, ){0,5}[1-9]\d* (?:failed|failing|errors? in)\b"
    r"|^FAILED[ (]|^--- FAIL|^FAIL\b|^test result: FAILED",
    re.MULTILINE,
)
_TESTS_PASSED = regex(r"\b[1-9]\d* (?:passed|passing)\b|^OK\b|^ok\s", re.MULTILINE)
_CRASHED = regex(r"^Traceback \(most recent call last\)", re.MULTILINE)
_NOT_STARTED = regex(r"No module named '?(?:pytest|tox|nose)\b|: (?:command )?not found|no tests ran")


FileRole = Literal["source", "test", "scratch", "prose"]


@dataclass(frozen=True, slots=True)
class WorkEvent:
    step: int
    act: Literal["edit", "test", "run"]
    failed: bool = False
    path: str = ""


def events(steps: Iterable[tuple[Step, list[Effect]]]) -> list[WorkEvent]:
    """Edits that took effect and could change behaviour, and runs whose answer the agent saw."""
    found: list[WorkEvent] = []
    stashed_at = None
    patchers: dict[str, str] = {}
    for step, parts in steps:
        if step.kind == "edit" and not step.failed and role_of(step.text) != "prose":
            found.append(WorkEvent(step.number, "edit", path=step.text))
            patchers[file_name(step.text)] = file_written_by(step.added)
        for position, effect in enumerate(parts, 1):
            if effect.act == "edit" and role_of(effect.path) != "prose":
                found.append(WorkEvent(step.number, "edit", path=effect.path))
                patchers[file_name(effect.path)] = file_written_by(step.text)
            elif effect.act == "run" and effect.path and (patched := patchers.get(file_name(effect.path))):
                found.append(WorkEvent(step.number, "edit", path=patched))
            elif effect.act in ("test", "script", "run") and step.output is not None:
                found.append(_run(step, effect.act, is_last=position == len(parts)))
            elif effect.act == "stash":
                stashed_at = len(found)
            elif effect.act == "unstash" and stashed_at is not None:
                # Those runs were of the old code, to show that it fails.
                found[stashed_at:] = [event for event in found[stashed_at:] if event.act == "edit"]
                stashed_at = None
    return found


@lru_cache(maxsize=8)  # One command may start thousands of programs, which all share its output.
def _run(step: Step, act: Act, is_last: bool) -> WorkEvent:
    output = step.output or ""
    # The exit status is the last program's: `pytest | tail` hides a failure, and `pytest && git commit` invents one.
    status = step.failed if is_last else None
    if act != "run":
        if _TESTS_FAILED.search(output):
            return WorkEvent(step.number, "test", True)
        if _TESTS_PASSED.search(output):
            return WorkEvent(step.number, "test", bool(status))
        if _NOT_STARTED.search(output):
            return WorkEvent(step.number, "run", True)
    if status is None:
        status = bool(_CRASHED.search(output) or (act == "test" and step.failed))
    return WorkEvent(step.number, "test" if act == "test" else "run", status)


def file_name(path: str) -> str:
    return path.rpartition("/")[2]


@lru_cache(maxsize=1024)
def role_of(path: str) -> FileRole:
    """An unknown file counts as source."""
    name = file_name(path)
    if name in _PROSE_NAMES or (name.lower().endswith(_PROSE_SUFFIXES) and not _BUILD_TEXT.match(name)):
        return "prose"
    return "scratch" if _SCRATCH.search(path) else "test" if _TEST_PATH.search(path) else "source"
