"""Any tool's SARIF, cut down to what the change brought."""

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from gate.core.errors import UsageError
from gate.core.nested import dig
from gate.core.rules import Severity
from gate.core.text import load_json
from gate.pull_requests.shared.linters import Lint
from gate.repo.diff import FileDiff

MAX_BYTES = 100_000_000
_LEVELS: dict[str, Severity] = {"error": "error", "warning": "warning", "note": "note", "none": "note"}


class ToolRun(NamedTuple):
    tool: str
    unplaced: int
    """How many of its results name no file of this tree."""
    flaw: str | None
    """Why its silence about the change means nothing."""


def read_sarif(file: Path) -> object:
    try:
        with file.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise ValueError(f"it is over {MAX_BYTES // 10**6} MB")
        log = load_json(content)
        if not isinstance(dig(log, "runs"), list):
            raise ValueError("it has no list of `runs`")
    except (OSError, ValueError) as error:
        why = error.strerror if isinstance(error, OSError) else error
        raise UsageError(f"Cannot read {file} as SARIF: {why}.", "Pass a tool's SARIF 2.1.0 report.") from None
    return log


def lints_in_change(log: object, diff: Mapping[str, FileDiff], known_paths: Mapping[str, object]) -> Iterator[Lint]:
    """The results on added lines or on a changed file as a whole, and those that the tool itself calls new."""
    for run in _items(dig(log, "runs")):
        rules = _items(dig(run, "tool", "driver", "rules"))
        by_id = {str(dig(rule, "id")): rule for rule in rules}
        for result in filter(_is_live, _items(dig(run, "results"))):
            rule = _at(rules, dig(result, "ruleIndex")) or by_id.get(str(dig(result, "ruleId")))
            place = _place(result)
            path = _path(run, dig(place, "artifactLocation"), known_paths)
            first, last = (_line(dig(place, "region", key)) for key in ("startLine", "endLine"))
            added = diff[path].added if path in diff else frozenset()
            is_of_file = path in diff and (diff[path].old_path is None or not first)
            line = min((each for each in added if first <= each <= max(first, last)), default=0)
            if path and (line or is_of_file or dig(result, "baselineState") == "new"):
                level = dig(result, "level") or dig(rule, "defaultConfiguration", "level") or "warning"
                severity = _LEVELS.get(str(level).lower(), "warning")
                code = str(dig(result, "ruleId") or dig(rule, "id") or "finding")[:100]
                yield Lint(_tool_name(run), code, severity, path, line or first, _message(result, rule))


def survey(log: object, changed: Collection[str], known_paths: Mapping[str, object]) -> Iterator[ToolRun]:
    names = set(map(posixpath.basename, changed))
    for run in _items(dig(log, "runs")):
        unplaced, flaw = _unplaced(run, known_paths), _why_unfinished(run)
        if not flaw and not names.isdisjoint(map(posixpath.basename, unplaced)):
            flaw = "its paths do not start at the top of the repository"
        yield ToolRun(_tool_name(run), len(unplaced), flaw)


def _why_unfinished(run: object) -> str | None:
    failed = [each for each in _items(dig(run, "invocations")) if dig(each, "executionSuccessful") is False]
    if not failed and isinstance(dig(run, "results"), list):
        return None
    kinds = ("toolExecutionNotifications", "toolConfigurationNotifications")
    said = [_message(note, None) for each in failed for kind in kinds for note in _items(dig(each, kind))]
    return f"it did not finish{f' ({said[0][:200]})' if said else ''}"


def _unplaced(run: object, known_paths: Mapping[str, object]) -> list[str]:
    """The address of each result that names no file of this tree, as when the tool ran in a subfolder."""
    places = (dig(_place(result), "artifactLocation") for result in filter(_is_live, _items(dig(run, "results"))))
    return [unquote(str(dig(place, "uri"))) for place in places if not _path(run, place, known_paths)]


def _place(result: object) -> object:
    return dig(_at(_items(dig(result, "locations")), 0), "physicalLocation")


def _tool_name(run: object) -> str:
    name = re.sub(r"[^a-z0-9]+", "-", str(dig(run, "tool", "driver", "name") or "").lower()).strip("-")[:40]
    return "sarif" if name in ("", "gate", "model") else name


def _is_live(result: object) -> bool:
    suppressions = _items(dig(result, "suppressions"))
    is_suppressed = any(dig(each, "status") in (None, "accepted") for each in suppressions)
    is_old = dig(result, "baselineState") in ("unchanged", "absent")
    return dig(result, "kind") in (None, "fail") and not is_suppressed and not is_old


def _path(run: object, location: object, known_paths: Mapping[str, object]) -> str:
    """The longest end of the address that is a path here, since the tool may have run in any folder."""
    listed = dig(_at(_items(dig(run, "artifacts")), dig(location, "index")), "location")
    location = location if dig(location, "uri") else listed
    uri = str(dig(location, "uri") or "")
    is_absolute = bool(re.match(r"[A-Za-z]+:|[/\\]", uri))
    if not is_absolute and (folder := dig(run, "originalUriBaseIds", str(dig(location, "uriBaseId")), "uri")):
        uri, is_absolute = f"{folder}/{uri}", True
    for spelling in (unquote(uri), uri):
        parts = posixpath.normpath(spelling.replace("\\", "/")).split("/")
        for start in range(len(parts) if is_absolute else 1):
            if (path := "/".join(parts[start:])) in known_paths:
                return path
    return ""


def _message(result: object, rule: object) -> str:
    template = dig(rule, "messageStrings", str(dig(result, "message", "id")), "text")
    text = str(dig(result, "message", "text") or template or dig(rule, "shortDescription", "text") or "No message.")
    arguments = _items(dig(result, "message", "arguments"))
    return re.sub(r"\{(\d{1,3})\}", lambda slot: str(_at(arguments, int(slot[1])) or slot[0]), text)


def _items(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _at(items: list[Any], index: object) -> Any:
    return items[index] if isinstance(index, int) and 0 <= index < len(items) else None


def _line(value: object) -> int:
    return value if isinstance(value, int) and value > 0 else 0
