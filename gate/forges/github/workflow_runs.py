"""A commit's workflow runs. One that waits, or could not start, has no job to show for it."""

import re
from typing import Any

from gate.forges.answers import moment
from gate.forges.github.run_sources import Source, sources_of
from gate.forges.layers import layer_of
from gate.forges.protocol import Check, CheckState
from gate.forges.refusals import NOT_ABLE, unless_refused
from gate.forges.rest import segment
from gate.forges.transport import Transport

# A run that a comment, a review or a schedule started is no test of the commit.
_CI_EVENTS = ("push", "pull_request", "pull_request_target", "merge_group")
_BOTS_WORKFLOW = re.compile(r"verify-gate[ /-](review|qa)(\.ya?ml)?$", re.IGNORECASE)
_EXPLANATIONS = {
    "action_required": "a maintainer must approve its run",
    "startup_failure": "it could not start: see its file",
}


def workflow_runs(http: Transport, root: str, commit: str) -> list[Any]:
    """Oldest first, each with its `source` added. Empty for a token without `actions: read`."""
    runs = []
    with unless_refused(*NOT_ABLE):
        runs = list(http.pages(f"{root}/actions/runs?head_sha={segment(commit)}", "workflow_runs"))
    runs.sort(key=lambda run: int(run["id"]))
    sources = sources_of(http, root, runs)
    return [run | {"source": sources[run["id"]]} for run in runs]


def suite_of(run: Any) -> str:
    return str(run.get("check_suite_id"))


def source_of(run: Any) -> Source:
    source: Source = run["source"]
    return source


def superseded_suites(runs: list[Any], jobs: list[Check]) -> set[str]:
    """Those of the runs that a later one does again in full. One that skips a job may leave their work undone."""
    with_skips = {job.workflow_run for job in jobs if job.state == "skipped"}
    whole = [run for run in runs if run["conclusion"] != "skipped" and suite_of(run) not in with_skips]
    newest = {source_of(run).name: int(run["id"]) for run in whole if run["event"] in _CI_EVENTS}
    return {suite_of(run) for run in runs if int(run["id"]) < newest.get(source_of(run).name, 0)}


def runs_as_checks(runs: list[Any], jobs: list[Check]) -> list[Check]:
    """A check for each run that has not passed, where none of its jobs shows that."""
    superseded = superseded_suites(runs, jobs)
    checks = []
    for run in runs:
        if run["event"] not in _CI_EVENTS or suite_of(run) in superseded:
            continue
        job_states = {job.state for job in jobs if job.workflow_run == suite_of(run)}
        if run["status"] != "completed":
            if "pending" not in job_states:
                checks.append(_as_check(run, "pending", _name_of(run, runs, jobs)))
        elif run["conclusion"] not in ("success", "neutral", "skipped") and job_states <= {"success", "skipped"}:
            checks.append(_as_check(run, "broken", _name_of(run, runs, jobs)))
    return checks


def _name_of(run: Any, runs: list[Any], jobs: list[Check]) -> str:
    """A bot's workflow gets the name of the bot's job, so that it is not taken for CI."""
    suites = {suite_of(each) for each in runs if each["workflow_id"] == run["workflow_id"]}
    layers = {layer_of(job) for job in jobs if job.workflow_run in suites}
    if layers in ({"review"}, {"qa"}):
        return f"verify-gate/{layers.pop()}"
    name = run.get("name") or run["path"]
    bot = _BOTS_WORKFLOW.search(name) or _BOTS_WORKFLOW.search(run["path"])
    if bot and not layers:
        return f"verify-gate/{bot[1].lower()}"
    return f"workflow {name}"


def _as_check(run: Any, state: CheckState, name: str) -> Check:
    said = run["conclusion"] or run["status"] or ""
    started = run.get("run_started_at")
    return Check(
        name=name,
        state=state,
        summary=_EXPLANATIONS.get(said, said),
        url=run.get("html_url") or "",
        started=moment(started) if started else None,
        handle=f"workflow:{int(run['id'])}",
        source=source_of(run).name,
        doubt=source_of(run).doubt,
        workflow_run=suite_of(run),
        is_whole_run=True,
    )
