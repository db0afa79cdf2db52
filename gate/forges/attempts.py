"""Which of a commit's checks count, where several have one name. In doubt, a red or running one does."""

from collections import defaultdict
from collections.abc import Iterable

from gate.forges.protocol import Check


def by_key(checks: Iterable[Check]) -> list[list[Check]]:
    """The attempts of each check, in the order given."""
    attempts = defaultdict(list)
    for check in checks:
        attempts[check.key].append(check)
    return list(attempts.values())


def unless_all_skipped(attempts: list[Check]) -> list[Check]:
    """An event that a job ignores, such as another label, adds a skipped attempt. That says nothing of the code."""
    return [attempt for attempt in attempts if attempt.state != "skipped"] or attempts[-1:]


def standing_jobs(jobs: list[Check]) -> list[Check]:
    """Of each check, the jobs of its newest workflow run, and any that are still running.

    `jobs` is oldest first. Their `workflow_run` is a number that grows with time, or empty.
    """
    standing = []
    for attempts in map(unless_all_skipped, by_key(jobs)):
        # These differ where an older run was slower, or was started again. Neither may hide the other.
        last_begun = max(attempts, key=lambda job: int(job.workflow_run or 0))
        newest = (last_begun.workflow_run, attempts[-1].workflow_run)
        standing += [job for job in attempts if job.workflow_run in newest or job.state == "pending"]
    return standing


def standing_statuses(statuses: list[Check]) -> list[Check]:
    """A status is a list of states, and its last one counts. `statuses` is oldest first."""
    standing = []
    for states in by_key(statuses):
        results = [each for each in states if each.state not in ("pending", "skipped")]
        # What waited and was then skipped has ended, so an earlier result stands again.
        is_skipped = states[-1].state == "skipped"
        standing.append(results[-1] if is_skipped and results else states[-1])
    return standing


def first_results(attempts: list[Check]) -> list[Check]:
    """Of each check, its first attempt that ran and ended. Where none did, its last."""
    firsts = []
    for own in by_key(attempts):
        ended = (attempt for attempt in own if attempt.state not in ("pending", "skipped"))
        firsts.append(next(ended, own[-1]))
    return firsts


def doubts_about(checks: Iterable[Check]) -> list[str]:
    """Notices for the red ones that count only because too little is known."""
    doubted = (check for check in checks if check.doubt and check.state in ("failure", "broken"))
    return sorted({f"The check {check.name[:80]} counts, though {check.doubt}." for check in doubted})
