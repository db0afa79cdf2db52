"""Who applied a pull request's waiver labels. A label takes only triage access, so the forge must be asked."""

import os

from gate.core.nested import dig
from gate.core.waiver import Waiver
from gate.forges.ci import LABEL_PREFIX, event_pull_number
from gate.forges.github.workflow import workflow_transport
from gate.forges.protocol import ForgeError
from gate.forges.rest import segment


def label_waivers(labels: list[str]) -> tuple[list[Waiver], list[str]]:
    """The waivers that count, and why the other labels do not."""
    if not (http := workflow_transport()):
        return [], ["Waiver labels are ignored: without VERIFY_GATE_GITHUB_TOKEN the gate cannot see who applied them."]
    root = f"/repos/{os.environ.get('GITHUB_REPOSITORY', '')}"

    def may_write(login: str) -> bool:
        return dig(http.get(f"{root}/collaborators/{segment(login)}/permission"), "permission") in ("admin", "write")

    waivers, notices = [], []
    try:
        events = http.pages(f"{root}/issues/{event_pull_number()}/events")
        last = {dig(item, "label", "name"): item for item in events if dig(item, "label")}
        for label in labels:
            actor = dig(last.get(label), "actor") if dig(last.get(label), "event") == "labeled" else None
            if dig(actor, "type") == "User" and may_write(login := str(dig(actor, "login"))):
                waivers.append(Waiver(label.removeprefix(LABEL_PREFIX).strip(), login, "label on the pull request"))
            else:
                notices.append(f"The label {label} is ignored: it was not applied by a person with write access.")
    except ForgeError as error:
        return [], [f"Waiver labels are ignored: GitHub did not say who applied them. {error.cause}"]
    return waivers, notices
