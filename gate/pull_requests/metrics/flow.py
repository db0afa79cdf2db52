"""How pull requests move: their first CI run, the wait for an approval, and the rounds of review."""

from collections.abc import Iterator, Sequence

from gate.pull_requests.metrics.figures import Figure, Row
from gate.pull_requests.metrics.histories import History

_SIZES = {"under 50 lines": range(50), "50 to 499 lines": range(50, 500), "500 lines or more": range(500, 10**12)}


def by_review(histories: Sequence[History]) -> Iterator[tuple[str, list[History]]]:
    yield "bot-reviewed", [each for each in histories if each.bot_reviews]
    yield "other", [each for each in histories if not each.bot_reviews]


def first_run_failures(histories: Sequence[History]) -> Figure:
    def verdicts(is_by_agent: bool) -> Iterator[bool]:
        for history in (each for each in histories if each.is_by_agent == is_by_agent):
            states = {check.state for check in history.first_checks}
            if "failure" in states or ("success" in states and states <= {"success", "skipped"}):
                yield "failure" in states

    definition = (
        "The share on which a check failed at its first attempt, on the first commit that CI ran on. The gate counts"
        " as CI. The review's and QA's checks, and runs that were cancelled or have not ended, are left out. A forced"
        " push hides earlier commits."
    )
    rows = [Row.share("by agents", verdicts(True)), Row.share("by people", verdicts(False))]
    return Figure(
        "first_run_failures",
        "Pull requests that fail CI on their first run",
        definition,
        "share",
        "pull requests",
        rows,
    )


def time_to_approval(histories: Sequence[History]) -> Figure:
    rows = []
    for label, sizes in _SIZES.items():
        for group, members in by_review([each for each in histories if each.change and each.size in sizes]):
            hours = [wait for each in members if (wait := _hours_to_approval(each)) is not None]
            note = f"{len(members) - len(hours)} more were never approved" if len(members) > len(hours) else ""
            rows.append(Row.median(f"{label}, {group}", hours, note))
    definition = (
        "The median time from opening, as a draft too, to the first approval by a person other than the author. Size is"
        " the lines added and removed."
    )
    return Figure("time_to_approval", "Time to first approval, by size", definition, "hours", "pull requests", rows)


def review_rounds(histories: Sequence[History]) -> Figure:
    merged = [each for each in histories if each.pull.merged]
    rows = [
        Row.mean(
            f"by people, {group}",
            [len({review.commit for review in each.people_reviews}) for each in members if each.people_reviews],
        )
        for group, members in by_review(merged)
    ]
    rows.append(
        Row.mean(
            "by the bot",
            [len({review.commit for review, _ in each.bot_reviews}) for each in merged if each.bot_reviews],
        )
    )
    definition = "The mean number of commits that got a review, over merged pull requests that got any."
    return Figure("review_rounds", "Review rounds", definition, "rounds", "pull requests", rows)


def _hours_to_approval(history: History) -> float | None:
    times = [review.submitted for review in history.people_reviews if review.verdict == "approve"]
    return (min(times) - history.pull.created).total_seconds() / 3600 if times else None
