"""Runs for other people and other tools."""

import base64
import csv
import json
import re
from collections.abc import Iterable, Iterator
from typing import IO, Any

from gate.core.regex import regex
from gate.core.run import Run
from gate.core.text import decode
from gate.results.archive.importing import EXPORT_VERSION
from gate.results.archive.index import Summary
from gate.results.archive.manifest import MANIFEST, PATCH, damage_in, listed_files
from gate.results.archive.store import Archive
from gate.results.reports.wording import printable

_CSV_COLUMNS = (
    *("id", "started", "verdict", "rules", "headline", "agent", "model", "attempt", "branch", "tree", "base"),
    *("seconds", "label", "cause", "note"),
)
_FAILING_RULES = ("test-failed", "test-already-failing", "test-silenced", "test-weakened")
_TEST_ID = regex(r"\S+?::[^\s\[]+?(?:\[.*\])?(?=:? |:$|$)")


def write_jsonl(archive: Archive, summaries: Iterable[Summary], output: IO[str], *, with_files: bool) -> None:
    for summary in summaries:
        run_id, folder = summary["id"], archive.runs_dir / summary["id"]
        if damage := damage_in(folder):
            archive.unreadable.append(f"Run {run_id} is left out: {damage[0]}.")
            continue
        label = archive.label_of(run_id)
        row = {"export": EXPORT_VERSION, **summary, "label": label and label.to_json()}
        row["run"] = archive.load(run_id).to_json()
        if with_files:
            names = [MANIFEST, *listed_files((folder / MANIFEST).read_bytes())]
            row["files"] = {name: base64.b64encode((folder / name).read_bytes()).decode() for name in names}
        output.write(json.dumps(row) + "\n")


def write_csv(archive: Archive, summaries: Iterable[Summary], output: IO[str]) -> None:
    writer = csv.writer(output)
    writer.writerow(_CSV_COLUMNS)
    for summary in summaries:
        row = summary | {"rules": " ".join(summary["rules"])}
        writer.writerow(as_cell(row[name]) for name in _CSV_COLUMNS)


def write_tasks(archive: Archive, summaries: Iterable[Summary], output: IO[str], repository: str) -> None:
    """In SWE-bench's shape: one instance a task, whose `patch` is the attempt that passed, if one did."""
    for attempts in tasks_in(archive, summaries):
        first, failed = attempts[0], [run for run in attempts if run.verdict != "passed"]
        passed = next((run for run in reversed(attempts) if run.verdict == "passed" and not run.partial), None)
        findings = [finding for run in failed for finding in run.findings if finding.rule in _FAILING_RULES]
        tests = {
            is_red: {
                found[0]
                for finding in findings
                if (finding.rule == "test-already-failing" or "already fails" in finding.message) == is_red
                and (found := _TEST_ID.match(finding.message.partition("\n")[0]))
            }
            for is_red in (True, False)
        }
        instance = {
            "instance_id": f"{repository.replace('/', '__')}-{first.id}",
            "repo": repository,
            "base_commit": first.diff_start,
            "problem_statement": first.origin.task or "",
            "created_at": first.started,
            "patch": _patch(archive, passed),
            "test_patch": "",
            "FAIL_TO_PASS": json.dumps(sorted(tests[True])),
            "PASS_TO_PASS": json.dumps(sorted(tests[False] - tests[True])),
            "model_name_or_path": first.origin.model or first.origin.agent,
            "model_patch": _patch(archive, failed[0] if failed else passed),
            "runs": [run.id for run in attempts],
        }
        output.write(json.dumps(instance) + "\n")


def tasks_in(archive: Archive, summaries: Iterable[Summary]) -> Iterator[list[Run]]:
    """Each task's attempts, oldest first: all of them, even if only one was chosen."""
    chosen = {summary["series"] or summary["id"] for summary in summaries if summary["tree"]}
    groups: dict[str, list[str]] = {}
    for summary in reversed(archive.summaries()):
        if (key := summary["series"] or summary["id"]) in chosen:
            groups.setdefault(key, []).append(summary["id"])
    return (list(map(archive.load, ids)) for ids in groups.values())


def _patch(archive: Archive, run: Run | None) -> str:
    file = run and archive.runs_dir / run.id / PATCH
    return decode(file.read_bytes()) if file and file.exists() else ""


def as_cell(value: Any) -> Any:
    """A spreadsheet would run a cell that starts like a formula, and a terminal would obey an escape character."""
    if not isinstance(value, str):
        return value
    text = "\n".join(map(printable, value.split("\n")))
    return f"'{text}" if re.match(r"[\t\r\n]|\s*[=+@-]", value) else text
