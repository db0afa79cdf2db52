"""Which changed lines the suite executed."""

from collections.abc import Iterator

from gate.checks.coverage.changed_lines import ChangedLines
from gate.checks.coverage.reports import Hits, lines_of, read_report
from gate.core.errors import CannotVerify
from gate.core.findings import CheckResult, Finding
from gate.core.policy import CoveragePolicy
from gate.core.words import count, some_of
from gate.projects.trials import Trial

_CODE = (".py", ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".go", ".rs", ".java", ".kt", ".c", ".cc", ".cpp", ".rb")


def measure(changed: ChangedLines, trials: list[Trial], policy: CoveragePolicy) -> CheckResult:
    executed = _from_python(changed, trials) | _from_reports(changed, trials, policy.report)
    code = [path for path in (*changed.paths, *changed.beyond_limit) if path.endswith(_CODE)]
    is_watched = any(trial.runner.kind in ("pytest", "unittest") for trial in trials)
    no_statement = {p for p in changed.paths if is_watched and p.endswith(".py") and p not in changed.unmeasurable}
    unmeasured = [path for path in code if path not in executed and path not in no_statement]
    total = sum(map(len, executed.values()))
    ran = sum(sum(lines.values()) for lines in executed.values())
    findings = list(_uncovered(executed))
    if unmeasured and policy.minimum is not None:
        next_step = (
            "Have the suite write a report and name it in `coverage.report`, or list them in `coverage.exclude`."
        )
        findings.append(Finding.of("not-verified", f"Coverage was not measured for {some_of(unmeasured)}.", next_step))
    if policy.minimum is not None and ran * 100 < policy.minimum * total:
        message = f"The suite runs {100 * ran // total}% of the changed lines; the policy asks for {policy.minimum:g}%."
        findings.append(Finding.of("coverage-low", message, "Add tests for the lines that it does not run."))
    parts = [f"{ran:,} of {count(total, 'changed line')} ran"] if total else []
    parts += [f"not measured: {some_of(unmeasured, 3)}"] if unmeasured else []
    if not total and not findings:
        return CheckResult.skipped(parts[0] if parts else "no executable line changed")
    return CheckResult.of(findings, "; ".join(parts))


def _from_python(changed: ChangedLines, trials: list[Trial]) -> Hits:
    results = [trial.result for trial in trials if trial.result and trial.runner.kind in ("pytest", "unittest")]
    ran = {place for result in results for place in result.lines}
    statements = changed.statements if results else {}
    return {path: {line: (path, line) in ran for line in set(lines.values())} for path, lines in statements.items()}


def _from_reports(changed: ChangedLines, trials: list[Trial], pattern: str | None) -> Hits:
    if pattern is None:
        return {}
    folder = trials[0].folder
    began = min(trial.started for trial in trials) - 0.05  # A file's clock is coarser.
    fresh = [report for report in sorted(folder.glob(pattern)) if report.stat().st_mtime >= began]
    if not fresh:
        raise CannotVerify(f"The suite wrote no coverage report to {pattern}.", "Check `coverage.report`.")
    found: Hits = {}
    for hits in map(read_report, fresh):
        for path in changed.paths:
            if (lines := lines_of(path, hits, folder)) is not None:
                known = found.setdefault(path, {})
                known |= {line: lines[line] or known.get(line, False) for line in changed.added(path) & lines.keys()}
    return found


def _uncovered(executed: Hits) -> Iterator[Finding]:
    for path, lines in executed.items():
        if missed := sorted(line for line, has_run in lines.items() if not has_run):
            message = f"No test runs {count(len(missed), 'changed line')}: {some_of(list(map(str, missed)), 12)}"
            yield Finding.of("uncovered-lines", message, "Add a test that reaches them.", path=path, line=missed[0])
