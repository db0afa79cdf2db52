"""A check for verify-gate: work that a change leaves for later."""

from dataclasses import dataclass

from gate.api import Check, CheckInput, CheckResult, Finding, Rule


@dataclass(frozen=True)
class Settings:
    words: tuple[str, ...] = ("TODO", "FIXME")


class Todos(Check[Settings]):
    rules = {"added": Rule("An added line leaves work for later.", agent="error", person="warning")}
    settings_type = Settings

    def run(self, given: CheckInput[Settings]) -> CheckResult:
        if not given.change.files:
            return CheckResult.skipped("no file changed")
        findings = []
        for file in given.change.files:
            for number, line in given.added_lines(file.path).items():
                if any(word in line for word in given.settings.words):
                    message = f"Unfinished work: {line.strip()}"
                    findings.append(Finding.of("added", message, "Finish it.", path=file.path, line=number))
        return CheckResult.of(findings, f"looked for {', '.join(given.settings.words)}")
