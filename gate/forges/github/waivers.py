"""Who applied a pull request's waiver labels. A label takes only triage access, so the forge must be asked."""

import os
from collections.abc import Iterable

from gate.core.nested import dig
from gate.core.waiver import Waiver, waiver_labels
from gate.forges.github.workflow import workflow_transport
from gate.forges.protocol import ForgeError
from gate.forges.rest import segment
from gate.forges.transport import Transport
from gate.forges.waiver_labels import NOT_BY_A_WRITER, waivers_of

_NO_TOKEN = "Waiver labels are ignored: without VERIFY_GATE_GITHUB_TOKEN the gate cannot see who applied them."


def label_waivers(numbers: Iterable[int], labels: list[str] | None = None) -> tuple[list[Waiver], list[str]]:
    """The waivers that count on these pull requests, and why other labels do not. `labels` are the event's."""
    if not (http := workflow_transport()):
        return [], [_NO_TOKEN]
    waivers, notices = [], []
    try:
        for number in numbers:
            for label, person in _writers_by_label(http, number, labels).items():
                if person:
                    waivers += waivers_of(label, person)
                else:
                    notices.append(NOT_BY_A_WRITER.format(label))
    except ForgeError as error:
        return [], [f"Waiver labels are ignored: GitHub did not say who applied them. {error.cause}"]
    return waivers, notices


def _writers_by_label(http: Transport, number: int, labels: list[str] | None) -> dict[str, str | None]:
    """For each waiver label, the person with write access who applied it, or None."""
    root = f"/repos/{os.environ.get('GITHUB_REPOSITORY', '')}"

    def writer(event: object) -> str | None:
        if (dig(event, "event"), dig(event, "actor", "type")) != ("labeled", "User"):
            return None
        login = str(dig(event, "actor", "login"))
        permission = dig(http.get(f"{root}/collaborators/{segment(login)}/permission"), "permission")
        return login if permission in ("admin", "write") else None

    if labels is None:
        names = (str(dig(label, "name")) for label in dig(http.get(f"{root}/pulls/{number}"), "labels") or ())
        labels = waiver_labels(names)
    events = http.pages(f"{root}/issues/{number}/events") if labels else ()
    last = {dig(item, "label", "name"): item for item in events if dig(item, "label")}
    return {label: writer(last.get(label)) for label in labels}
