"""Finds the task behind a change: as it was given, in the transcript, or in the pull request's own words."""

from gate.checks.context import RunContext
from gate.core.errors import CannotVerify
from gate.core.task import LONGEST_TASK, Intent, Task, intent_of_commits, intent_of_task
from gate.repo.changes import tree_of

_MOST_COMMITS = 200


def find_task(context: RunContext) -> Task:
    origin = context.origin
    requests = [origin.task] if origin.task else _requests_in_transcript(context)
    # A secret that is cut in two would no longer be recognised, so a long text is redacted first.
    whole = requests or [origin.description or ""]
    is_long = sum(len(text) + 2 for text in whole) > LONGEST_TASK
    texts = [context.redactor.text(text)[:LONGEST_TASK] if is_long else text for text in whole]

    # A session may hold several requests, and the change all of their work.
    intents = set(map(intent_of_task, texts))
    inferred = intents.pop() if len(intents) == 1 else None
    intent = origin.intent or inferred or _intent_of_commits(context)
    text = "\n\n".join(texts)[-LONGEST_TASK:]
    return Task(text, intent, is_trusted=bool(requests), earlier_edits=_earlier_edits(context))


def _requests_in_transcript(context: RunContext) -> list[str]:
    if context.transcript is None:
        return []
    from gate.critic.scoring.work import is_nudge
    from gate.results.reports.briefing import FEEDBACK_MARK

    try:
        steps = context.reading.redacted.steps
    except CannotVerify:
        return []  # The critic's check reports it.
    requests = (step.text for step in steps if step.kind == "request")
    return [text for text in requests if not is_nudge(text) and FEEDBACK_MARK not in text]


def _intent_of_commits(context: RunContext) -> Intent | None:
    repo, change = context.repo, context.change
    if not change.commits or len(change.commits) > _MOST_COMMITS:
        return None
    subjects = repo.text("log", "--no-walk=unsorted", "--no-merges", "--format=%s", *change.commits)
    intent = intent_of_commits(subjects.splitlines())
    # A message says nothing of edits that are not committed yet.
    return intent if intent and change.head and tree_of(repo, change.head) == change.tree else None


def _earlier_edits(context: RunContext) -> frozenset[str]:
    start = context.origin.start
    if start is None or context.repo.resolve(start) is None:
        return context.earlier_edits
    return frozenset(file.path for file in context.repo.diff(context.change.before, start))
