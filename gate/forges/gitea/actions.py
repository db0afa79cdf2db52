"""The job of Gitea Actions behind a commit status, which only links to the job's page."""

import re
from itertools import islice
from typing import NamedTuple

from gate.forges.answers import reads_answer
from gate.forges.refusals import NOT_ABLE, unless_refused
from gate.forges.transport import Transport

_RUNS_SEARCHED = 500


class ActionsJob(NamedTuple):
    run: int
    id: int


def job_page(repository: str, url: str) -> str | None:
    """Its path under the repository. The link itself is never followed: whoever sets a status chooses it."""
    found = re.search(rf"/{re.escape(repository)}(/actions/runs/[0-9]+/jobs/[0-9]+)$", url, re.I)
    return found[1] if found else None


@reads_answer
def find_job(http: Transport, root: str, page: str) -> ActionsJob | None:
    run_page, _, last_number = page.rpartition("/jobs/")
    with unless_refused(*NOT_ABLE, 500):  # Some versions link by id, and others by position.
        job = http.once("GET", f"{root}/actions/jobs/{last_number}")[0]
        if job["html_url"].endswith(page):
            return ActionsJob(int(job["run_id"]), int(job["id"]))
    with unless_refused(*NOT_ABLE):  # 1.25 lists runs only for the repository's owners.
        for run in islice(http.pages(f"{root}/actions/runs", "workflow_runs"), _RUNS_SEARCHED):
            if run["html_url"].endswith(run_page):
                jobs = http.pages(f"{root}/actions/runs/{int(run['id'])}/jobs", "jobs")
                return next(
                    (ActionsJob(int(run["id"]), int(job["id"])) for job in jobs if job["html_url"].endswith(page)), None
                )
    return None
