"""What a workflow file of GitHub, Gitea or Forgejo Actions says about pull requests."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import yaml

from gate.core.nested import dig

_BOT_ACTION = re.compile(r"/actions/(review|qa)@")
_BOT_COMMAND = re.compile(r"(?m)^[^#\n]*?verify-gate\s+(review|qa)\b[^#\n]*--pr\b")
_PATTERN_TOKEN = re.compile(r"\*\*/|\*\*|\[[A-Za-z0-9][A-Za-z0-9-]*\]|\\.|.")
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "?", "+": "+"}


class Occasion(NamedTuple):
    """A pull request, as a workflow's filters see it."""

    branch: str | None
    """None in a fork, whose pushes start nothing in this repository."""
    target: str
    paths: Sequence[str]


def read_workflow(text: str) -> object:
    """None if it is not YAML, since the forge will not run it either."""
    try:
        return yaml.load(text, yaml.BaseLoader)  # Every value stays text: any other loader reads `on` as True.
    except (yaml.YAMLError, RecursionError):
        return None


def runs_on(workflow: object, occasion: Occasion, event: str) -> bool:
    """Whether that event, which is `push`, `pull_request` or `pull_request_target`, starts it."""
    events = dig(workflow, "on")
    if not isinstance(events, dict):
        events = dict.fromkeys(name for name in _as_list(events) if isinstance(name, str))
    if event not in events:
        return False
    filters = events[event]
    if event == "push":
        return _takes_push(filters, occasion)
    types = dig(filters, "types")
    if event == "pull_request_target" and types is not None and "synchronize" not in _as_list(types):
        return False  # Such as one that greets a newcomer. It does not run on each commit.
    return _takes_pull_request(filters, occasion)


def layers_in(workflow: object) -> set[str]:
    """`review` and `qa` where a step runs them, and `ci` for any other job."""
    jobs = dig(workflow, "jobs")
    layers: set[str] = set()
    for job in jobs.values() if isinstance(jobs, dict) else ():
        layers |= _bots_in(job) or {"ci"}
    return layers or {"ci"}


def _bots_in(job: object) -> set[str]:
    bots: set[str] = set()
    for step in _as_list(dig(job, "steps")):
        bots.update(_BOT_ACTION.findall(_text(dig(step, "uses"))))
        bots.update(_BOT_COMMAND.findall(_text(dig(step, "run"))))
    return bots


def _takes_pull_request(filters: object, occasion: Occasion) -> bool:
    if _as_list(dig(filters, "types")) == ["closed"]:
        return False
    return _lets_through(filters, "branches", [occasion.target]) and _lets_through(filters, "paths", occasion.paths)


def _takes_push(filters: object, occasion: Occasion) -> bool:
    def has(kind: str) -> bool:
        return dig(filters, kind) is not None or dig(filters, f"{kind}-ignore") is not None

    if occasion.branch is None:
        return False
    if has("tags") and not has("branches"):
        return False
    # The filter sees one push's files. Which push brought a file is not known, so it may have been the last.
    return _lets_through(filters, "branches", [occasion.branch]) and _lets_through(filters, "paths", occasion.paths)


def _lets_through(filters: object, kind: str, names: Sequence[str]) -> bool:
    """Whether any of the names passes the filter `kind`, or else the filter `kind-ignore`."""
    if (wanted := dig(filters, kind)) is not None:
        return any(_is_chosen(name, wanted) for name in names)
    if (ignored := dig(filters, f"{kind}-ignore")) is not None:
        return not all(_is_chosen(name, ignored) for name in names)
    return True


def _is_chosen(name: str, patterns: object) -> bool:
    """The last pattern that fits decides, and one that starts with `!` says no."""
    for pattern in map(_text, reversed(_as_list(patterns))):
        if _fits(name, pattern.removeprefix("!")):
            return not pattern.startswith("!")
    return False


def _fits(name: str, pattern: str) -> bool:
    """In these patterns `?`, `+` and a class in brackets mean what they do in a regular expression."""
    parts = []
    for token in _PATTERN_TOKEN.findall(pattern):
        is_class = token.startswith("[") and len(token) > 1
        parts.append(token if is_class else _WILDCARDS.get(token) or re.escape(token[-1]))
    try:
        return re.fullmatch("".join(parts), name) is not None
    except re.error:
        return False


def _as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _text(value: object) -> str:
    return value if isinstance(value, str) else ""
