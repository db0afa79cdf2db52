"""Reads the record that the injected plug-in writes."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from gate.core.errors import CannotVerify
from gate.core.regex import regex
from gate.core.text import load_json
from gate.projects.results import SuiteResult, TestResult, Usage, project_path

_PLACE = regex(r'^(?:E?\s*File "(?P<file>[^"]+)", line (?P<line>\d+)|(?P<file2>\S+\.py):(?P<line2>\d+): )', re.M)
_FAILURES_WITH_TEXT = 500


def read_events(file: Path, folder: Path) -> SuiteResult:
    suite = SuiteResult()
    failures = 0
    unfinished = 0  # A wrapper may start several runs.
    for event in _events(file):
        unfinished += (event["event"] == "start") - (event["event"] == "finish")
        if event["event"] == "test":
            test = _test(event, folder)
            failures += test.outcome == "failed"
            suite.add(test if failures <= _FAILURES_WITH_TEXT else test._replace(message=""))
        elif _is_above(event.get("settings"), folder):
            raise _outside_settings(event["settings"])
        elif event["event"] == "collection-error":
            suite.collection_errors[event["id"]] = load_error(event["id"], event["file"], event["message"], folder)
        else:
            _note_progress(suite, event)
            _note_trace(suite, event)
    suite.finished = suite.started and unfinished == 0
    suite.can_wind_down = unfinished > 0
    return suite


def _is_above(file: str | None, folder: Path) -> bool:
    """pytest looks upward for its settings. A file elsewhere can only be one that the policy's `-c` names."""
    return bool(file) and Path(file or "").parent in folder.parents


def _outside_settings(file: str) -> CannotVerify:
    return CannotVerify(
        f"pytest took its settings from {file}, which is not in the repository.",
        "Give the project pytest settings of its own, or set TMPDIR to a folder that is not below that file.",
        "wrong-code",
    )


def _events(file: Path) -> Iterator[dict[str, Any]]:
    if not file.exists():
        return
    with file.open("rb") as lines:
        for line in lines:
            # A kill can cut a line short. The missing `finish` event tells of that.
            with suppress(ValueError):
                yield load_json(line)


def _note_progress(suite: SuiteResult, event: dict[str, Any]) -> None:
    match event["event"]:
        case "start":
            suite.started = True
        case "collected":
            suite.collected.update(event["ids"])
        case "planned":
            suite.planned += event["count"]
        case "begin":
            suite.last_begun = event["id"]


def _note_trace(suite: SuiteResult, event: dict[str, Any]) -> None:
    match event["event"]:
        case "planted":
            suite.planted[event["id"]] = event["toothless"]
        case "lines":
            for path, number in event["hits"]:
                suite.lines.setdefault((path, number), set()).add(event["id"])
        case "usage":
            entered, read = frozenset(event["entered"]), frozenset(event["read"])
            suite.usage[event["id"]] = Usage(event["calls"], entered, read, tuple(event["files"]))
        case "calls":
            suite.calls += [(event["id"], call) for call in event["calls"]]
        case "modules":
            suite.modules |= event["files"]


def load_error(name: str, file: str, traceback: str, folder: Path) -> TestResult:
    """A file that could not be imported, placed at the project's last line in the traceback."""
    path, line = project_path(file, folder), None
    for place in _PLACE.finditer(traceback):
        found = project_path(place["file"] or place["file2"], folder)
        if found and (folder / found).is_file():
            path, line = found, int(place["line"] or place["line2"])
    lines = traceback.strip().splitlines()
    marked = [text[1:].strip() for text in lines if text.startswith("E ")]
    return TestResult(name, "failed", path, line, "\n".join(marked[-4:] or lines[-3:]))


def _test(event: dict[str, Any], folder: Path) -> TestResult:
    message = event["message"]
    if event.get("source") and event["source"] not in message:
        message = f"{event['source']}\n{message}"
    if "raised" in event:
        message += f"\nraised at {event['raised']}"
    path = project_path(event["file"], folder)
    frames = tuple((found, line) for file, line in event.get("frames", ()) if (found := project_path(file, folder)))
    facts = (message, event.get("seconds", 0.0), frames, event.get("is_warning", False), event.get("is_flaky", False))
    return TestResult(event["id"], event["outcome"], path, event.get("line"), *facts)
