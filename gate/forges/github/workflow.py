"""What the gate can ask GitHub in a workflow, where the action's `token` input is set."""

import os

from gate.forges.answers import read_issue
from gate.forges.linked_issues import joined, with_closed_issues
from gate.forges.transport import Transport


def workflow_transport() -> Transport | None:
    token = os.environ.get("VERIFY_GATE_GITHUB_TOKEN", "").strip()
    return Transport(os.environ.get("GITHUB_API_URL", "https://api.github.com"), token) if token else None


def workflow_task(description: str) -> str:
    """With the issues that the description closes, as far as they can be read."""
    http, repository = workflow_transport(), os.environ.get("GITHUB_REPOSITORY", "")
    if http is None or not repository:
        return joined(description, [])
    return with_closed_issues(
        description, repository, lambda number: read_issue(http.get(f"/repos/{repository}/issues/{number}"))
    )
