"""What a workflow file of GitHub, Gitea or Forgejo Actions says about pull requests."""

import re
from typing import Any

import yaml

from gate.core.nested import dig

_BOT_ACTION = re.compile(r"/actions/(review|qa)@")
_BOT_COMMAND = re.compile(r"(?m)^[^#\n]*?verify-gate\s+(review|qa)\b[^#\n]*--pr\b")


def read_workflow(text: str) -> object:
    """None if it is not YAML, since the forge will not run it either."""
    try:
        return yaml.load(text, yaml.BaseLoader)  # Every value stays text: any other loader reads `on` as True.
    except (yaml.YAMLError, RecursionError):
        return None


def runs_on_pull_requests(workflow: object) -> bool:
    """A push counts too, unless it is narrowed, as it usually is to the default branch or to tags."""
    events = dig(workflow, "on")
    if not isinstance(events, dict):
        events = dict.fromkeys(name for name in _as_list(events) if isinstance(name, str))
    if "pull_request" in events and _as_list(dig(events, "pull_request", "types")) != ["closed"]:
        return True
    return "push" in events and _covers_every_branch(events["push"])


def bots_in(workflow: object) -> set[str]:
    """Of `review` and `qa`, those that a step runs."""
    jobs = dig(workflow, "jobs")
    bots: set[str] = set()
    for job in jobs.values() if isinstance(jobs, dict) else ():
        for step in _as_list(dig(job, "steps")):
            bots.update(_BOT_ACTION.findall(_text(dig(step, "uses"))))
            bots.update(_BOT_COMMAND.findall(_text(dig(step, "run"))))
    return bots


def _covers_every_branch(filters: object) -> bool:
    if dig(filters, "paths") is not None:
        return False
    branches = dig(filters, "branches")
    if branches is None:
        return dig(filters, "tags") is None
    return _as_list(branches) == ["**"]


def _as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _text(value: object) -> str:
    return value if isinstance(value, str) else ""
