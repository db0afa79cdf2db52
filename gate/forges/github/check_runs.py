"""A commit's check runs. A run's name is only its job's, so its workflow has to be looked up."""

from dataclasses import replace
from typing import Any

from gate.core.nested import dig
from gate.forges.answers import moment, reads_answer
from gate.forges.attempts import standing_jobs
from gate.forges.github.workflow_runs import runs_as_checks, source_of, suite_of, superseded_suites, workflow_runs
from gate.forges.protocol import Check, CheckState
from gate.forges.rest import segment
from gate.forges.transport import Transport

_CONCLUSIONS: dict[str, CheckState] = {
    "success": "success",
    "failure": "failure",
    "neutral": "skipped",
    "skipped": "skipped",
}
_UNKNOWN_WORKFLOW = "a later run may have replaced it: the token needs `actions: read` to tell"


@reads_answer
def check_runs(http: Transport, root: str, commit: str, *, every_attempt: bool) -> list[Check]:
    # `latest` drops earlier attempts within a check suite. Each run of a workflow is a suite of its own.
    path = f"{root}/commits/{segment(commit)}/check-runs?filter={'all' if every_attempt else 'latest'}"
    items = sorted(http.pages(path, "check_runs"), key=lambda item: int(item["id"]))
    runs = [_read_run(item) for item in items]
    newest = {run.name: run.workflow_run for run in runs}
    has_namesakes = any(run.workflow_run != newest[run.name] for run in runs)
    workflow_list = workflow_runs(http, root, commit) if has_namesakes or not every_attempt else []
    workflows = {suite_of(each): source_of(each) for each in workflow_list}
    placed = []
    for run in runs:
        if workflow := workflows.get(run.workflow_run):
            placed.append(replace(run, source=workflow.name, doubt=workflow.doubt))
        elif run.workflow_run not in ("", newest[run.name]):
            placed.append(replace(run, doubt=_UNKNOWN_WORKFLOW))
        else:
            placed.append(run)
    if every_attempt:
        return placed
    # The later run may have no job of that name, or none yet.
    superseded = superseded_suites(workflow_list, runs)
    cancelled = {run.handle for run, item in zip(runs, items, strict=True) if item["conclusion"] == "cancelled"}
    placed = [run for run in placed if not (run.handle in cancelled and run.workflow_run in superseded)]
    return standing_jobs(placed) + runs_as_checks(workflow_list, runs)


def _read_run(item: Any) -> Check:
    is_job = dig(item, "app", "slug") == "github-actions"
    suite = str(dig(item, "check_suite", "id") or item["id"])
    return Check(
        name=item["name"],
        state=_CONCLUSIONS.get(item["conclusion"], "broken") if item["status"] == "completed" else "pending",
        summary=dig(item, "output", "title") or item["conclusion"] or "",
        url=item["html_url"] or "",
        started=moment(item["started_at"]) if item["started_at"] else None,
        handle=f"{'job' if is_job else 'run'}:{int(item['id'])}",
        source=f"suite:{suite}",
        workflow_run=suite if is_job else "",
    )
