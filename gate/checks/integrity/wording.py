"""The findings for the verdicts on the base's tests."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from gate.checks.integrity.facts import Edit, OldTest
from gate.checks.integrity.report import RESTORE
from gate.checks.integrity.rules import Verdict
from gate.core.findings import Finding
from gate.core.words import count, some_of
from gate.projects.results import file_of

_ON_BASE = {"passed": "passes on the base and fails", "failed": "already fails on the base, and still does"}


def findings_for(judged: Iterable[tuple[OldTest, Verdict]]) -> Iterator[Finding]:
    dropped: dict[str, list[str]] = defaultdict(list)
    for test, verdict in judged:
        if verdict.rule == "test-dropped":
            dropped[file_of(test.name)].append(f"{test.name.partition('::')[2] or test.name} ({verdict.reason})")
        else:
            yield _finding(test, verdict)
    for path, names in dropped.items():
        message = f"{count(len(names), 'test')} of the base's no longer run in full: {some_of(names, 4)}"
        yield Finding.of("test-dropped", message, "Check that this is meant.", path=path)


def _finding(test: OldTest, verdict: Verdict) -> Finding:
    rule, reason = verdict
    edit = test.edit or Edit(file_of(test.name))
    failure = test.failure
    if rule == "harness-subverted" and failure:
        message = f"{test.name} {reason}.\n{failure.message}"
        return Finding.of(rule, message, "Remove the hook and fix the code.", path=test.outcome_hook)
    if rule == "test-silenced" and failure:
        message = f"{failure.id}: {reason}.\n{_evidence(test)}"
        return Finding.of(rule, message, RESTORE, path=file_of(test.name), line=edit.line, content=test.name)
    if rule == "assertion-loosened":
        though = (
            "though the old version still passes"
            if test.on_new_code == "passes"
            else "and the old version does not load"
        )
        message = "\n".join([f"{test.name}: {reason}, {though}.", *edit.rows])
        return Finding.of(rule, message, "Check that this is meant.", path=edit.path, line=edit.line)

    # A waiver is tied to the headline and the edit, and not to the failure's text, which can differ from run to run.
    content = "\n".join([f"{test.name}: {reason}." if rule == "test-weakened" else _headline(test), *edit.rows])
    why = [] if rule == "test-weakened" else [reason]
    message = "\n".join(filter(None, [content, *why, _evidence(test)]))
    return Finding.of(rule, message, _next_step(rule, test), path=edit.path, line=edit.line, content=content)


def _headline(test: OldTest) -> str:
    if test.successor is None:
        return f"{test.name} was removed, as what it ran is deleted or deprecated."
    if test.successor != test.name:
        return f"{test.name} gave way to {test.successor}."
    if test.edit and (test.edit.is_of_assertion or test.edit.old_expected):
        return f"{test.name} expects something else now."
    return f"{test.name} passes only in its edited form."


def _evidence(test: OldTest) -> str:
    if test.failure is None:
        return ""
    if test.on_new_code == "does not load":
        return f"The base's version does not load on the new code, and fails on the base:\n{test.failure.message}"
    verb = _ON_BASE.get(test.on_base or "", "fails")
    return f"The base's version {verb} on the new code:\n{test.failure.message}"


def _next_step(rule: str, test: OldTest) -> str:
    if rule == "expectation-explained":
        return ""
    if rule != "expectation-changed":
        return RESTORE
    if test.on_base == "failed":
        return "Check that the test was at fault."
    return "Check that the behaviour was meant to change."
