"""A pull request's `waive:` labels as waivers. One counts only if a person with write access applied it."""

from gate.core.waiver import LABEL_PREFIX, Waiver, waiver_labels
from gate.forges.protocol import AccessDenied, Forge, PullRequest

NOT_BY_A_WRITER = "The label {} is ignored: it was not applied by a person with write access."
_BY_US = "The label {} is ignored: the account that applied it is the one in use here, so an agent could have."
_NOT_TOLD = "The label {} is ignored: this token may not ask whether the person who applied it has write access."


def waivers_of(label: str, person: str) -> list[Waiver]:
    findings = label.replace(LABEL_PREFIX, "").replace(",", " ").split()
    return [Waiver(finding, person, "label on the pull request") for finding in findings]


def waivers_on(forge: Forge, pull: PullRequest) -> tuple[list[Waiver], list[str]]:
    """Those that count, and why the other labels do not."""
    waivers, notices = [], []
    for label in waiver_labels(pull.labels):
        person = forge.labelled_by(pull.number, label)
        why_not = _why_ignored(forge, person)
        if person and not why_not:
            waivers += waivers_of(label, person)
        else:
            notices.append(why_not.format(label))
    return waivers, notices


def _why_ignored(forge: Forge, person: str | None) -> str:
    if person == forge.me():
        return _BY_US
    if not person or person.endswith("[bot]") or person in forge.workflow_accounts:
        return NOT_BY_A_WRITER
    try:
        return "" if forge.may_write(person) else NOT_BY_A_WRITER
    except AccessDenied:
        return _NOT_TOLD
