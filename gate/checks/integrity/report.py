"""What an examination found, and what it tried."""

from dataclasses import dataclass, field

from gate.core.findings import Finding

RESTORE = "Restore the test and fix the code. If the test is wrong or out of date, a person can waive this."


@dataclass(frozen=True)
class Report:
    findings: list[Finding] = field(default_factory=list)
    tried: list[str] = field(default_factory=list)
    """A few words on each thing that was tried, for the check's summary."""

    def __add__(self, other: "Report") -> "Report":
        return Report(self.findings + other.findings, self.tried + other.tried)


def not_compared(why: str, path: str | None = None) -> Finding:
    message = f"The base's tests could not all be run, so not all were compared.\n{why}"
    return Finding.of("not-compared", message, "If the change edits tests, review those edits by hand.", path=path)
