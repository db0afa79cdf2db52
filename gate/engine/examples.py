"""What can be done with a stored finding's example: run it again, or turn it into a test."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from gate.core.errors import UsageError
from gate.core.findings import CheckResult, Example, Finding
from gate.core.regex import regex
from gate.core.run import Origin, Run
from gate.core.text import decode
from gate.engine.verify import Options, verify
from gate.projects.calls.replayer import Expectation
from gate.projects.discovery import find_suites, suite_layout
from gate.projects.layout import Layout
from gate.repo.changes import uncommitted_change
from gate.repo.current import current_state, policy_in_force
from gate.repo.snapshot import scratch_space
from gate.results.archive.store import Archive
from gate.results.reports.markup import fenced
from gate.system.files import write_atomically
from gate.system.git import Repository

# Mocha runs every file of its folder, whatever the name.
_DECLARES_A_TEST = regex(r"(?m)^[ \t]*(?:it|test)\(")
_RUNS_SEARCHED = 50
_LARGEST_TEST_FILE = 1_000_000


def find_example(repo: Repository, name: str) -> tuple[Run, Finding]:
    """The newest finding whose id starts so."""
    archive = Archive(repo.state_dir)
    for summary in archive.summaries(limit=_RUNS_SEARCHED) if name else ():
        run = archive.load(summary["id"])
        for finding in run.findings:
            if finding.example and finding.id.startswith(name.lower()):
                return run, finding
    raise UsageError(
        f"None of the last {_RUNS_SEARCHED} runs has an example `{name}`.",
        "Run `verify-gate run`, and take the id from a finding of `behaviour`.",
    )


def run_again(repo: Repository, run: Run, example: Example) -> CheckResult:
    """On that run's base and on the working tree, in the sandbox, as a task's example would be."""
    base = run.diff_start and repo.resolve(run.diff_start)
    if not base:
        raise UsageError(f"The base of run {run.id} is not in this clone.", "Fetch it, or run the gate again.")
    effective = current_state(repo, base).effective
    settings = replace(effective.policy.behaviour, enabled=True, nearby=False)
    pinned = replace(effective, policy=replace(effective.policy, behaviour=settings))
    origin = Origin(task=fenced(example.code, example.language), intent="refactor")
    with scratch_space(repo) as folder:
        options = Options(only=("behaviour",), origin=origin, pinned=pinned, use_cache=False, evidence_in=folder)
        again = verify(repo, lambda temp: uncommitted_change(repo, base, temp, staged=False), options)
    return next(check for check in again.checks if check.name in ("behaviour", "change"))


def pin(repo: Repository, finding: Finding, *, expects_old: bool) -> Path:
    """Adds a test to the working tree's test file that has most to do with the example. Returns that file."""
    example = finding.example
    assert example
    expected = Expectation.parse(example.expected_before if expects_old else example.expected_after)
    if expected is None:
        raise UsageError("This example's outcome cannot be written as an assertion.", "Write its test by hand.")
    layout, path = _test_file_for(repo, finding, example)
    file = repo.root / path
    content = file.read_bytes()
    runner = layout.suite.ecosystem.examples(layout)
    code = runner.for_a_test(example.code) if runner and finding.path is None else example.code
    try:
        text = decode(content).replace("\r\n", "\n")
        text = layout.called_language.replayer(layout.suite).with_test(path, text, code, expected)
    except SyntaxError as error:
        raise UsageError(f"Cannot add a test to {path}: {error}.", "Fix the file, or write the test by hand.") from None
    if "\ufffd" in text:
        raise UsageError(f"{path} is not UTF-8.", "Write the test by hand.")
    mode = file.stat().st_mode
    write_atomically(file, text.replace("\n", "\r\n" if b"\r\n" in content else "\n").encode())
    file.chmod(mode)
    return file


def _test_file_for(repo: Repository, finding: Finding, example: Example) -> tuple[Layout, str]:
    words = set(re.findall(r"[A-Za-z_]\w+", example.code))
    stem = Path(finding.path or "").stem
    policy = policy_in_force(repo, None)
    choices = []
    with scratch_space(repo) as temp:
        change = uncommitted_change(repo, repo.resolve("HEAD"), temp, staged=False)
        for suite in find_suites(repo, change.tree, policy.tests):
            layout = suite_layout(repo, change, suite)
            language = layout.called_language
            if not language.replays_calls or language.replayer(suite).language != example.language:
                continue
            paths = [path for path in layout.new if layout.owns(path) and layout.is_test_side(path)]
            paths = [path for path in paths if path.endswith(language.suffixes)]
            for path, content in repo.read_files(change.tree, paths, _LARGEST_TEST_FILE).items():
                if not layout.is_test_file(path) and not _DECLARES_A_TEST.search(decode(content)):
                    continue
                uses = Counter(re.findall(r"\w+", decode(content)))
                fit = sum(word in uses for word in words), stem in Path(path).name, sum(uses[word] for word in words)
                choices.append((fit, path, layout))
    if not choices:
        raise UsageError(f"There is no test file in {example.language} to add it to.", "Write a first test by hand.")
    _, path, layout = max(choices, key=lambda choice: choice[:2])
    return layout, path
