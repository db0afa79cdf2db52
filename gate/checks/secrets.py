"""Credentials in any commit that is leaving, or in the uncommitted subject."""

from gate.checks.interface import Check, CheckInput
from gate.core.digest import digest
from gate.core.findings import CheckResult
from gate.core.policy import SecretsPolicy
from gate.core.rules import BUILT_IN_RULES
from gate.repo.shallow import unseen_history
from gate.system.environment import secret_variables


class Secrets(Check[SecretsPolicy]):
    name = "secrets"
    rules = BUILT_IN_RULES[name]
    settings_type = SecretsPolicy

    def cache_key(self, given: CheckInput[SecretsPolicy]) -> str:
        # The tree alone is not enough: a key added and then removed leaves the same one.
        change = given.change
        subject = (change.base, change.start, change.commits, change.tags, change.tree, change.uncommitted_on)
        return digest(*subject, change.ref, change.is_base_private, secret_variables({}))

    def run(self, given: CheckInput[SecretsPolicy]) -> CheckResult:
        scan = given.context.secret_scan
        return CheckResult.of([*scan.findings, *unseen_history(given.context.repo, given.change)], scan.summary)
