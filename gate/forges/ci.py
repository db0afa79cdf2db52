"""The CI event that started this run."""

import json
import os
import re
from functools import cache
from typing import Any

from gate.core.errors import CannotVerify
from gate.core.nested import dig
from gate.core.waiver import Waiver

LABEL_PREFIX = "waive:"


@cache
def _github_event() -> object:
    path = os.environ.get("GITHUB_EVENT_PATH")
    if not path:
        return {}
    try:
        with open(path, "rb") as file:
            return json.load(file)
    except (OSError, ValueError) as error:
        raise CannotVerify(f"Cannot read the CI event: {error}.", "Correct or unset GITHUB_EVENT_PATH.") from error


def event(*keys: str) -> Any:
    return dig(_github_event(), *keys)


def event_pull_number() -> int | None:
    """The pull request that the event is about, also for a comment on one."""
    number = event("pull_request", "number") or (event("issue", "pull_request") and event("issue", "number"))
    if type(number) is int:
        return number
    ref = re.fullmatch(r"refs/pull/([0-9]{1,9})/(?:merge|head)", os.environ.get("GITHUB_REF", ""))
    return int(ref[1]) if ref else None


def event_bases() -> list[str]:
    """Names for the event's base, the best first. Empty outside CI, and for an event that has none."""
    env = os.environ.get
    default = event("repository", "default_branch") or env("CI_DEFAULT_BRANCH")
    target = (
        event("pull_request", "base", "ref") or env("GITHUB_BASE_REF") or env("CI_MERGE_REQUEST_TARGET_BRANCH_NAME")
    )
    pinned = (
        event("pull_request", "base", "sha")
        or event("merge_group", "base_sha")
        or env("CI_MERGE_REQUEST_TARGET_BRANCH_SHA")
    )
    if pinned or target:
        # A pull request's event can lag behind its target. Then the merge commit that CI checks out would
        # bring the target's newer commits into the change, so the fetched tip is the better base.
        tip = target and f"refs/remotes/origin/{target}"
        names = [tip, pinned] if env("GITHUB_REF", "").endswith("/merge") else [pinned, tip]
        return [str(name) for name in names if name]
    before = str(event("before") or env("CI_COMMIT_BEFORE_SHA", ""))
    branch = str(event("ref") or env("CI_COMMIT_BRANCH", "")).removeprefix("refs/heads/")
    if before.strip("0") and (branch == default or not default):
        return [before]
    return [f"refs/remotes/origin/{default}"] if default else []


def dispatch_waivers() -> tuple[list[Waiver], list[str]]:
    """Waivers given when starting the run by hand, which takes write access; and why any were ignored."""
    env = os.environ.get
    ids = re.findall(r"[^\s,]+", env("VERIFY_GATE_WAIVE", "").replace(LABEL_PREFIX, ""))
    if not ids:
        return [], []
    person = None
    if env("GITHUB_EVENT_NAME") == "workflow_dispatch" and event("sender", "type") == "User":
        person = event("sender", "login")
    elif env("GITLAB_CI") and env("CI_PIPELINE_SOURCE") == "web":
        person = env("GITLAB_USER_LOGIN")
    if not person:
        return [], ["VERIFY_GATE_WAIVE is ignored: a person did not start this run by hand."]
    if not (reason := env("VERIFY_GATE_REASON", "").strip()):
        return [], ["VERIFY_GATE_WAIVE is ignored: VERIFY_GATE_REASON is empty."]
    return [Waiver(finding, str(person), reason) for finding in ids], []


def how_to_waive() -> str:
    """For the kind of CI run that this is."""
    if event("pull_request"):
        return f"add the label `{LABEL_PREFIX}ID` to the pull request"
    return "start the run by hand, with the id in VERIFY_GATE_WAIVE and a reason in VERIFY_GATE_REASON"


def waiver_labels() -> list[str]:
    names = (dig(label, "name") for label in event("pull_request", "labels") or [])
    return [name for name in names if isinstance(name, str) and name.startswith(LABEL_PREFIX)]
