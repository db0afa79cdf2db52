"""Telling the bots' own checks from CI's."""

import re

from gate.forges.protocol import Check


def layer_of(check: Check) -> str:
    """`review`, `qa` or `ci`. Gitea puts the workflow's name before a job's, and the event after it."""
    found = re.search(r"(?:^| / )verify-gate/(review|qa)(?: \(\w+\))?$", check.name)
    return found[1] if found else "ci"
