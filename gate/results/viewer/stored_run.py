"""All that the page shows of one run, in parts. The server answers with one part, and an export holds them all."""

from collections.abc import Callable
from functools import cached_property, partial
from io import BytesIO
from typing import Any

from gate.core.findings import CheckResult, Finding
from gate.core.run import finding_to_json
from gate.core.text import decode
from gate.results.archive.manifest import PATCH
from gate.results.archive.store import Archive
from gate.results.manual import explanation
from gate.results.viewer.diff import Diff, is_broken_off, read_files
from gate.results.viewer.logs import Logs
from gate.results.viewer.transcript import Transcript
from gate.results.viewer.unchanged import unchanged_parts
from gate.secrets.redaction import MARKER
from gate.system.git import Repository

_ROWS_AROUND_A_FINDING = 3
_MOST_EXCERPTS = 200
_MOST_LOGS_IN_ONE_ANSWER = 30
Json = dict[str, Any]


class StoredRun:
    def __init__(self, repo: Repository, archive: Archive, run_id: str) -> None:
        self._repo = repo
        self._archive = archive
        self._id = run_id
        self._folder = archive.runs_dir / run_id
        self._run = archive.load(run_id)
        self._logs = Logs(self._folder)

    @cached_property
    def parts(self) -> dict[str, Callable[[], Json]]:
        """By their paths under the run's route."""
        parts: dict[str, Callable[[], Json]] = {"overview": self._overview}
        for number in range(1, len(self._diff.pages) + 1):
            parts[f"diff/{number}"] = partial(self._diff_page, number)
        for number in range(1, len(self._transcript.pages) + 1):
            parts[f"steps/{number}"] = partial(self._steps_page, number)
        for name in self._logs.names:
            for number in range(1, self._logs.page_count(name) + 1):
                parts[f"logs/{name}/{number}"] = partial(self._log_page, name, number)
        return parts

    def in_one_answer(self) -> Json:
        """For scripts. A log of several pages comes as its first and its last."""
        _, label = self._archive.summary_and_label(self._id, self._run)
        return {
            "run": self._run.to_json() | {"artifacts": None},
            "label": label and label.to_json(),
            "patch": decode(self._patch),
            "logs": {name: self._ends_of_log(name) for name in self._logs.names[:_MOST_LOGS_IN_ONE_ANSWER]},
            "steps": [step for n, _ in enumerate(self._transcript.pages, 1) for step in self._transcript.page(n)],
        }

    def _overview(self) -> Json:
        run = self._run
        summary, label = self._archive.summary_and_label(self._id, run)
        checks = {finding: check for check in run.checks for finding in check.findings}
        findings = [self._finding(finding, checks[finding], rank) for rank, finding in enumerate(run.findings)]
        rules = dict.fromkeys(finding.rule for finding in run.findings)
        return {
            "project": self._repo.root.name,
            "run": run.to_json() | {"artifacts": None},
            "summary": summary,
            "label": label and label.to_json(),
            "findings": findings,
            "explanations": {rule: explanation(rule) for rule in rules},
            "diff": {
                "pages": len(self._diff.pages),
                "files": self._diff.contents(),
                "is_broken_off": is_broken_off(self._patch),
            },
            "logs": {name: self._logs.page_count(name) for name in self._logs.names},
            "logs_of_check": {check.name: self._logs.of_check(check) for check in run.checks},
            "transcript": self._transcript.outline(),
        }

    def _finding(self, finding: Finding, check: CheckResult, rank: int) -> Json:
        path, line = finding.path, finding.line
        if check.name == "secrets" and not self._has_a_secret_at(path, line):
            line = None
        return finding_to_json(finding) | {
            "check": check.name,
            "log": self._logs.of_finding(finding, check),
            "page": self._diff.page_of(path, line),
            "is_in_diff": self._diff.has_line(path, line),
            "excerpt": self._diff.around(path, line, _ROWS_AROUND_A_FINDING) if rank < _MOST_EXCERPTS else [],
        }

    def _has_a_secret_at(self, path: str | None, line: int | None) -> bool:
        """A secret's line is that of the commit which added it, and a later commit may have put other code there."""
        rows = self._diff.around(path, line, 1)
        # A private key's finding is on the line before its content.
        return any(MARKER.decode() in row.text for row in rows if line and row.new in (line, line + 1))

    def _diff_page(self, number: int) -> Json:
        return {"files": self._diff.page(number)}

    def _steps_page(self, number: int) -> Json:
        return {"steps": self._transcript.page(number)}

    def _log_page(self, name: str, number: int) -> Json:
        return {"text": self._logs.page(name, number)}

    def _ends_of_log(self, name: str) -> str:
        last = self._logs.page_count(name)
        gap = f"\n[Pages 2 to {last - 1} are not shown: see {name} in the evidence]\n" if last > 2 else ""
        return gap.join(self._logs.page(name, number) for number in sorted({1, last}))

    @cached_property
    def _patch(self) -> bytes:
        file = self._folder / PATCH
        return file.read_bytes() if file.exists() else b""

    @cached_property
    def _diff(self) -> Diff:
        files = read_files(BytesIO(self._patch))
        # Without the whole patch, nothing shows that a file is unchanged.
        if (self._folder / PATCH).exists() and not is_broken_off(self._patch):
            files += unchanged_parts(self._repo, self._run, files)
        with_findings = dict.fromkeys(finding.path for finding in self._run.findings if finding.path)
        return Diff(files, first=with_findings)

    @cached_property
    def _transcript(self) -> Transcript:
        return Transcript(self._folder)
