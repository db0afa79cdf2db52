"""Changes to how tests are chosen and how much coverage is demanded."""

from collections.abc import Iterator

from gate.core.findings import Finding
from gate.projects.settings import Settings, changed_keys, coverage_thresholds


def settings_findings(path: str, old: Settings, new: Settings) -> Iterator[Finding]:
    rows = [f"{key}: {old.get(key, '(unset)')} -> {new.get(key, '(unset)')}" for key in changed_keys(old, new)]
    if rows:
        message = "\n".join(["The change edits how tests are run or measured.", *rows])
        yield Finding.of("harness-changed", message, "Have a reviewer confirm it.", path=path)

    before, now = coverage_thresholds(old), coverage_thresholds(new)
    if before and (not now or min(now) < min(before) or max(now) < max(before)):
        lowest = f"{min(now):g}" if now else "none"
        message = f"The coverage threshold goes from {max(before):g} to {lowest}."
        yield Finding.of("threshold-lowered", message, "Put it back, and add tests instead.", path=path)
