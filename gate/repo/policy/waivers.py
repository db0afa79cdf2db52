"""Recording a person's exceptions in this clone."""

import getpass
from datetime import UTC, datetime

from gate.core.waiver import Waiver
from gate.repo.policy.clone import editing_settings
from gate.system.git import Repository


def grant(repo: Repository, finding_id: str, rule: str, path: str | None, reason: str) -> None:
    person = repo.ask("config", "--get", "user.name") or getpass.getuser()
    waiver = Waiver(finding_id, person, reason, rule, path, datetime.now(UTC).isoformat(timespec="seconds"))
    with editing_settings(repo) as settings:
        settings.waivers = [*(other for other in settings.waivers if other.finding != finding_id), waiver]


def revoke(repo: Repository, prefix: str) -> int:
    with editing_settings(repo) as settings:
        before = len(settings.waivers)
        settings.waivers = [waiver for waiver in settings.waivers if not waiver.finding.startswith(prefix)]
    return before - len(settings.waivers)
