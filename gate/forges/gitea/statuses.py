"""Which of a commit's statuses count on Gitea, where every run of a job writes to the status of its name.

Two workflows can share that name, and only a repository's owners may look up a run's workflow. But one event starts
all its jobs at once, so a job that started before another had ended is taken for a check of its own.
"""

from collections import defaultdict
from dataclasses import replace

from gate.forges.attempts import standing_statuses, unless_all_skipped
from gate.forges.gitea.actions import job_page
from gate.forges.protocol import Check, CheckState

# Gitea Actions reports the first as a failure, and some versions the second as a success.
_STATES_BY_SUMMARY: dict[str, CheckState] = {"Has been cancelled": "broken", "Has been skipped": "skipped"}


def with_jobs_named(repository: str, statuses: list[Check]) -> list[Check]:
    """Jobs of one name that ran side by side get a `source` each. `statuses` is oldest first."""
    named = []
    sources: dict[tuple[str, str], str] = {}
    running: dict[str, set[str]] = defaultdict(set)
    for status in statuses:
        state = _STATES_BY_SUMMARY.get(status.summary, status.state)
        page = job_page(repository, status.url)
        if page is None:
            named.append(replace(status, state=state))
            continue
        beside = running[status.name]
        source = sources.setdefault((status.name, page), str(len(beside) or ""))
        if state == "pending":
            beside.add(page)
        else:
            beside.discard(page)
        named.append(replace(status, state=state, source=source, workflow_run=page.partition("/jobs/")[0]))
    return named


def standing(statuses: list[Check]) -> list[Check]:
    """`statuses` is oldest first, as `with_jobs_named` gives them."""
    by_name = defaultdict(list)
    for status in statuses:
        by_name[status.name].append(status)
    kept: set[Check] = set()
    for states in by_name.values():
        kept.update(_standing_jobs(states) if states[-1].workflow_run else standing_statuses(_as_one(states)))
    handles = {status.handle for status in kept}
    return [status for status in statuses if status.handle in handles]


def _as_one(states: list[Check]) -> list[Check]:
    """Whoever sets a status by hand overrules every job of that name."""
    return [replace(state, source="") for state in states]


def _standing_jobs(states: list[Check]) -> list[Check]:
    position = {state.handle: at for at, state in enumerate(states)}
    # A job's link is the same for all its states. Those that were set by hand count as one more job.
    links = [state.url if state.workflow_run else "" for state in states]
    last_states = sorted(dict(zip(links, states, strict=True)).values(), key=lambda state: position[state.handle])
    jobs = unless_all_skipped(last_states)
    starts = {job.handle: links.index(links[position[job.handle]]) for job in jobs}
    latest_start = max(starts.values())

    def is_replaced(job: Check) -> bool:
        if job.state == "pending" and job.workflow_run:
            return False
        # A run that supersedes another may be reported before the other's cancellation is.
        ended = starts[job.handle] if job.state == "broken" else position[job.handle]
        return ended < latest_start

    return [job for job in jobs if not is_replaced(job)]
