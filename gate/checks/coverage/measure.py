"""Which changed lines the suite executed."""

from collections.abc import Iterator

from gate.checks.changed_lines import ChangedLines
from gate.checks.coverage.code_files import may_be_code
from gate.checks.coverage.report_paths import paths_in
from gate.checks.coverage.reports import Hits, read_report
from gate.checks.coverage.statements import listed_lines_for
from gate.core.errors import CannotVerify
from gate.core.findings import CheckResult, Finding
from gate.core.policy import CoveragePolicy
from gate.core.text import decode
from gate.core.words import count, some_of
from gate.projects.results import SuiteRun


def measure(changed: ChangedLines, runs: list[SuiteRun], policy: CoveragePolicy, *, is_whole: bool) -> CheckResult:
    """Unless `is_whole`, the suites that the change does not touch are left out. The report may be one of theirs."""
    executed = _from_tracing(changed, runs) | _from_reports(changed, runs, policy.report, is_whole)
    others = [path for path in (*changed.paths, *changed.beyond_limit) if path not in executed]
    unmeasured = [path for path in others if may_be_code(changed.layout, path)]
    total = sum(len(lines) for lines in executed.values())
    ran = sum(sum(lines.values()) for lines in executed.values())

    findings = list(_uncovered(executed))
    if policy.minimum is not None:
        findings += _below_minimum(policy.minimum, ran, total, unmeasured)

    summary = []
    if total:
        summary.append(f"{ran:,} of {count(total, 'changed line')} ran")
    if unmeasured:
        summary.append(f"not measured: {some_of(unmeasured, 3)}")
    if not total and not findings:
        return CheckResult.skipped("; ".join(summary) or "no executable line changed")
    return CheckResult.of(findings, "; ".join(summary))


def _below_minimum(minimum: float, ran: int, total: int, unmeasured: list[str]) -> Iterator[Finding]:
    if unmeasured:
        next_step = (
            "Have the suite write a report and name it in `coverage.report`, or list them in `coverage.exclude`."
        )
        yield Finding.of("not-verified", f"Coverage was not measured for {some_of(unmeasured)}.", next_step)
    if ran * 100 < minimum * total:
        message = f"The suite runs {100 * ran // total}% of the changed lines; the policy asks for {minimum:g}%."
        yield Finding.of("coverage-low", message, "Add tests for the lines that it does not run.")


def _from_tracing(changed: ChangedLines, runs: list[SuiteRun]) -> Hits:
    results = [run.result for run in runs if run.result and run.suite.ecosystem.is_traced]
    if not results:
        return {}
    ran = {place for result in results for place in result.lines}
    hits: Hits = {}
    for path, file in changed.traced.items():
        hits[path] = {line: (path, line) in ran for line in file.statements.values()}
    return hits


def _from_reports(changed: ChangedLines, runs: list[SuiteRun], pattern: str | None, is_whole: bool) -> Hits:
    if pattern is None or not runs:
        return {}
    folder = runs[0].folder
    began = min(run.started for run in runs) - 0.05  # A file's clock is coarser.
    fresh = [report for report in sorted(folder.glob(pattern)) if report.stat().st_mtime >= began]
    if not fresh and is_whole:
        raise CannotVerify(f"The suite wrote no coverage report to {pattern}.", "Check `coverage.report`.")
    reported: Hits = {}
    wanted = set(changed.paths)
    for file in fresh:
        report = read_report(file)
        for name, path in paths_in(report, file, folder, changed.layout.new).items():
            if path in wanted:
                known = reported.setdefault(path, {})
                known |= {line: has_run or known.get(line, False) for line, has_run in report.hits[name].items()}

    found: Hits = {}
    for path, added in changed.added(reported).items():
        listed = reported[path]
        if path in changed.traced:  # Its own language's parser has said where each statement starts.
            lines = listed.keys() & {*added, *changed.traced[path].statements.values()}
        else:
            lines = listed_lines_for(added, listed, decode(changed.layout.read(changed.layout.new, path) or b""))
        found[path] = {line: listed[line] for line in lines}
    return found


def _uncovered(executed: Hits) -> Iterator[Finding]:
    for path, lines in executed.items():
        if missed := sorted(line for line, has_run in lines.items() if not has_run):
            message = f"No test runs {count(len(missed), 'changed line')}: {some_of(list(map(str, missed)), 12)}"
            yield Finding.of("uncovered-lines", message, "Add a test that reaches them.", path=path, line=missed[0])
