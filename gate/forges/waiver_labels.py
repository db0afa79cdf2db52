"""A pull request's `waive:` labels as waivers. One counts only if a person with write access applied it."""

from gate.core.waiver import Waiver
from gate.forges.ci import LABEL_PREFIX
from gate.forges.protocol import Forge, PullRequest

NOT_BY_A_WRITER = "The label {} is ignored: it was not applied by a person with write access."
_BY_US = "The label {} is ignored: the account that applied it is the one in use here, so an agent could have."


def waivers_of(label: str, person: str) -> list[Waiver]:
    findings = label.replace(LABEL_PREFIX, "").replace(",", " ").split()
    return [Waiver(finding, person, "label on the pull request") for finding in findings]


def waivers_on(forge: Forge, pull: PullRequest) -> tuple[list[Waiver], list[str]]:
    """Those that count, and why the other labels do not."""
    waivers, notices = [], []
    for label in pull.labels:
        if not label.startswith(LABEL_PREFIX):
            continue
        person = forge.labelled_by(pull.number, label)
        if person == forge.me():
            notices.append(_BY_US.format(label))
        elif person and not _is_program(forge, person) and forge.may_write(person):
            waivers += waivers_of(label, person)
        else:
            notices.append(NOT_BY_A_WRITER.format(label))
    return waivers, notices


def _is_program(forge: Forge, login: str) -> bool:
    return login.endswith("[bot]") or login in forge.workflow_accounts
