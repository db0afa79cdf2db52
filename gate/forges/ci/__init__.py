"""The CI event that started this run. A new CI service is a module here, and one entry in `SERVICES`."""

import os
import re

from gate.core.waiver import LABEL_PREFIX, Waiver, waiver_labels
from gate.forges.ci import github_actions, gitlab
from gate.forges.ci.service import CiEvent, CiService
from gate.forges.ci.service import Home as Home

SERVICES: tuple[CiService, ...] = (github_actions, gitlab)
HOW_TO_WAIVE_IN_QUEUE = f"add the label `{LABEL_PREFIX}ID` to the pull request, and queue it again"


def home() -> Home | None:
    for service in SERVICES:
        if found := service.home():
            return found
    return None


def event_pull_number() -> int | None:
    """The pull request that the event is about, also for a comment on one."""
    return _event().pull_number


def event_description() -> str:
    """The title and the text of the pull request that the event is about."""
    return _event().description


def event_queue() -> tuple[str, str] | None:
    """The branch and the commit, for an event of a merge queue."""
    event = _event()
    return (event.queue_branch, event.queue_commit) if event.queue_branch else None


def event_bases() -> list[str]:
    """Names for the event's base, the best first. Empty outside CI, and for an event that has none."""
    event = _event()
    if event.target_commit or event.target_branch:
        names = [event.target_commit, _fetched(event.target_branch)]
        # A pull request's event can lag behind its target. Then the merge commit that CI checks out would
        # bring the target's newer commits into the change, so the fetched tip is the better base.
        if event.is_merge_checkout:
            names.reverse()
        return [name for name in names if name]
    is_on_default = event.pushed_branch == event.default_branch or not event.default_branch
    if is_on_default and event.before_push.strip("0"):
        return [event.before_push]
    return [_fetched(event.default_branch)] if event.default_branch else []


def dispatch_waivers() -> tuple[list[Waiver], list[str]]:
    """Waivers given when starting the run by hand, which takes write access; and why any were ignored."""
    ids = re.findall(r"[^\s,]+", os.environ.get("VERIFY_GATE_WAIVE", "").replace(LABEL_PREFIX, ""))
    if not ids:
        return [], []
    person = _event().started_by
    if not person:
        return [], ["VERIFY_GATE_WAIVE is ignored: a person did not start this run by hand."]
    reason = os.environ.get("VERIFY_GATE_REASON", "").strip()
    if not reason:
        return [], ["VERIFY_GATE_WAIVE is ignored: VERIFY_GATE_REASON is empty."]
    return [Waiver(finding, person, reason) for finding in ids], []


def how_to_waive() -> str:
    """For the kind of CI run that this is."""
    if event_queue():
        return HOW_TO_WAIVE_IN_QUEUE
    if _event().labels is not None:
        return f"add the label `{LABEL_PREFIX}ID` to the pull request"
    return "start the run by hand, with the id in VERIFY_GATE_WAIVE and a reason in VERIFY_GATE_REASON"


def event_waiver_labels() -> list[str]:
    return waiver_labels(_event().labels or ())


def _event() -> CiEvent:
    for service in SERVICES:
        event = service.read_event()
        if event != CiEvent():
            return event
    return CiEvent()


def _fetched(branch: str) -> str:
    return f"refs/remotes/origin/{branch}" if branch else ""
