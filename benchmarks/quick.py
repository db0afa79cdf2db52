"""What `run --quick` skips on real commits, and what it misses of planted faults, beside pytest-testmon.

    python -m benchmarks.quick --commits 30 --faults 30 CLONE...

Each clone is clean, and has an ignored .venv with pytest, pytest-cov, pytest-testmon and the project in editable mode.
The benchmark checks out its last commits that edit Python, the oldest first, and ends on the one that it began on.
"""

import argparse
import ast
import json
import os
import random
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from gate.core.policy import TestsPolicy
from gate.projects.affected.finding import affected_tests
from gate.projects.affected.question import Affected, is_inert
from gate.projects.command_runner import CommandRunner, Output
from gate.projects.discovery import suite_layout
from gate.projects.protocol import Suite
from gate.projects.results import Selection, SuiteResult, file_of
from gate.projects.suite_runner import SuiteRunner
from gate.repo.changes import uncommitted_change
from gate.repo.diff import added_lines
from gate.repo.snapshot import scratch_space
from gate.results.archive.evidence import Evidence, new_run_id
from gate.secrets.redaction import Redactor
from gate.system.git import Repository
from gate.system.progress import Progress

ARGUMENTS = ("-q", "--no-cov", "--tb=line", "-p", "no:cacheprovider")
POLICY = TestsPolicy(args=(*ARGUMENTS, "-p", "no:pytest-testmon"), match_dependencies=False)
Record = dict[str, Any]
OPPOSITES: dict[type, Any] = {
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.Lt: ast.GtE,
    ast.GtE: ast.Lt,
    ast.Gt: ast.LtE,
    ast.LtE: ast.Gt,
    ast.Is: ast.IsNot,
    ast.IsNot: ast.Is,
    ast.In: ast.NotIn,
    ast.NotIn: ast.In,
    ast.And: ast.Or,
    ast.Or: ast.And,
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Add,
    ast.BitOr: ast.BitAnd,
}
PLACES = ("touched", "elsewhere", "module level")


@contextmanager
def suite_runner(folder: Path) -> Iterator[tuple[SuiteRunner, Suite]]:
    """As `verify-gate run` makes it for the working tree."""
    repo = Repository.find(folder)
    with scratch_space(repo) as temp, Evidence(temp / "state", new_run_id()) as evidence:
        change = uncommitted_change(repo, repo.resolve("HEAD"), temp, staged=False)
        output = Output(temp, evidence, Progress(), lambda: Redactor(()))
        with CommandRunner(repo, change, POLICY, None, output) as commands:
            runner = SuiteRunner(commands)
            yield runner, runner.suites[0]


def git(folder: Path, *words: str) -> str:
    return subprocess.run(["git", *words], cwd=folder, check=True, capture_output=True, text=True).stdout


def is_selected(affected: Affected, test: str) -> bool:
    selection = affected.selection
    if affected.doubt or selection is None:
        return bool(affected.doubt)
    return (selection.files is None or file_of(test) in selection.files) and test not in selection.without


def failures_in(result: SuiteResult) -> set[str]:
    return {test.id for test in result.with_outcome("failed")} | result.collection_errors.keys()


def junit_name(test: str) -> str:
    """As pytest's JUnit report spells an id."""
    names, bracket, case = test.partition("[")
    return names.replace(".py::", "::").replace("/", ".").replace("::", ".") + bracket + case


def testmon(folder: Path, data: Path, limit: float, *options: str) -> dict[str, bool] | None:
    """The tests that it ran, each with whether it failed. None if it ran out of time."""
    report = data.with_suffix(".xml")
    report.unlink(missing_ok=True)
    command = [f"{folder}/.venv/bin/python", "-m", "pytest", *ARGUMENTS, "--testmon-forceselect", "--testmon", *options]
    env = os.environ | {"TESTMON_DATAFILE": str(data), "PATH": f"{folder}/.venv/bin:{os.environ['PATH']}"}
    try:
        subprocess.run([*command, f"--junitxml={report}"], cwd=folder, env=env, capture_output=True, timeout=limit)
    except subprocess.TimeoutExpired:
        return None
    if not report.exists():
        return {"conftest.py": True}
    cases = ElementTree.parse(report).iter("testcase")
    return {
        f"{case.get('classname')}.{case.get('name')}": any(part.tag in ("failure", "error") for part in case)
        for case in cases
    }


def broken_form(node: ast.AST) -> str:
    """The text to put in a node's place, or ""."""
    match node:
        case ast.Constant(value=bool(value)):
            return str(not value)
        case ast.Constant(value=int(value) | float(value)):
            return str(value + 1)
        case ast.Constant(value=str(value)):
            return repr(f"X{value}")
        case ast.Compare(ops=[operator]) if type(operator) in OPPOSITES:
            return f"({ast.unparse(ast.Compare(node.left, [OPPOSITES[type(operator)]()], node.comparators))})"
        case ast.BoolOp() | ast.BinOp() if type(node.op) in OPPOSITES:
            return f"({ast.unparse(type(node)(**vars(node) | {'op': OPPOSITES[type(node.op)]()}))})"
        case ast.UnaryOp(op=ast.Not()):
            return f"({ast.unparse(node.operand)})"
        case ast.Return(value=ast.expr()) | ast.Expr(value=ast.Call()) | ast.Assign() | ast.Raise() | ast.ImportFrom():
            return "pass"
    return ""


def candidates(node: ast.AST, is_in_function: bool = False) -> Iterator[tuple[Any, bool]]:
    """Each node that can be broken, with whether it is in a function's body. Docstrings and annotations cannot."""
    if isinstance(node, ast.JoinedStr) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
        return
    if broken_form(node):
        yield node, is_in_function
    for name, value in ast.iter_fields(node):
        is_body = name == "body" and isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST) and name not in ("annotation", "returns"):
                yield from candidates(child, is_in_function or is_body)


def choose_fault(folder: Path, place: str, chance: random.Random) -> tuple[str, str, int, bytes]:
    """A file of the product, a line, and the file's broken content."""
    with suite_runner(folder) as (runner, suite):
        layout = suite_layout(runner.repo, runner.change, suite)
        paths = sorted(filter(layout.is_own_product, layout.new))
        touched = added_lines(runner.repo, "HEAD^", "HEAD", paths)
    choices: dict[str, list[tuple[str, Any]]] = {name: [] for name in PLACES}
    for path in paths:
        for node, is_in_function in candidates(ast.parse((folder / path).read_bytes())):
            choices["elsewhere" if is_in_function else "module level"].append((path, node))
            if node.lineno in touched[path]:
                choices["touched"].append((path, node))
    place = place if choices[place] else "elsewhere"
    path, node = chance.choice(choices[place])
    lines = (folder / path).read_bytes().splitlines(keepends=True)
    before = b"".join(lines[: node.lineno - 1]) + lines[node.lineno - 1][: node.col_offset]
    after = lines[node.end_lineno - 1][node.end_col_offset :] + b"".join(lines[node.end_lineno :])
    return place, path, node.lineno, before + broken_form(node).encode() + after


class Project:
    def __init__(self, folder: Path, temp: Path, has_peer: bool) -> None:
        self.folder = folder
        self.data = temp / "testmon"
        self.has_peer = has_peer
        self.failing: set[str] = set()
        self.limit = 120.0

    def whole_run(self) -> dict[str, float]:
        """It leaves the map. Gives each test's seconds."""
        with suite_runner(self.folder) as (runner, suite):
            run = runner.full_run(suite)
        result = run.result or SuiteResult()
        self.failing = failures_in(result)
        self.limit = 5 + 4 * run.seconds
        return {test.id: test.seconds for test in result.tests.values()}

    def peer_run(self) -> dict[str, bool]:
        return testmon(self.folder, self.data, 120) or {} if self.has_peer else {}

    def commit(self) -> Record | None:
        with suite_runner(self.folder) as (runner, suite):
            started = time.monotonic()
            affected = affected_tests(runner, suite)
            choosing = time.monotonic() - started
        seconds = self.whole_run()
        ran = self.peer_run()
        total = sum(seconds.values())
        if not total:
            return None
        ours = sum(taken for test, taken in seconds.items() if is_selected(affected, test))
        peers = sum(taken for test, taken in seconds.items() if junit_name(test) in ran)
        shares = {"skipped": 1 - ours / total, "peer_skipped": 1 - peers / total}
        return shares | {"doubt": affected.doubt, "choosing": choosing, "failing": len(self.failing)}

    def fault(self, place: str, chance: random.Random) -> Record:
        place, path, line, broken = choose_fault(self.folder, place, chance)
        file = self.folder / path
        original = file.read_bytes()
        self._write(file, broken)
        try:
            with suite_runner(self.folder) as (runner, suite):
                affected = affected_tests(runner, suite)
                selection = Selection() if affected.doubt else affected.selection
                is_found = selection is not None and self._fails(runner, suite, selection)
                is_real = is_found or (not affected.doubt and self._fails(runner, suite, Selection()))
            peer_found = is_real and self.has_peer and self._peer_fails()
        finally:
            self._write(file, original)
        facts = {"place": place, "where": f"{path}:{line}", "doubt": affected.doubt}
        return facts | {"is_real": is_real, "found": is_found, "peer_found": peer_found}

    def _write(self, file: Path, content: bytes) -> None:
        """Python takes a file of the same size and second for the one that it has compiled."""
        file.write_bytes(content)
        for compiled in file.parent.glob(f"__pycache__/{file.stem}.*"):
            compiled.unlink()

    def _fails(self, runner: SuiteRunner, suite: Suite, selection: Selection) -> bool:
        """It really runs them, until the first new failure."""

        def has_new_failure(result: SuiteResult) -> bool:
            return bool(failures_in(result) - self.failing)

        run = runner.run(suite, runner.change.tree, selection, "tests", self.limit, has_new_failure)
        return run.status is None or not (run.result and run.result.started) or has_new_failure(run.result)

    def _peer_fails(self) -> bool:
        copy = self.data.with_name("copy")
        for ending in ("", "-wal", "-shm"):
            Path(f"{copy}{ending}").unlink(missing_ok=True)
            with suppress(FileNotFoundError):
                shutil.copy(f"{self.data}{ending}", f"{copy}{ending}")
        ran = testmon(self.folder, copy, 2 * self.limit, f"--maxfail={len(self.failing) + 1}")
        return ran is None or bool(
            {test for test, failed in ran.items() if failed} - set(map(junit_name, self.failing))
        )


def measure(folder: Path, options: argparse.Namespace, temp: Path) -> Iterator[Record]:
    """Yields a record for each commit, and for each fault."""
    commits = git(folder, "rev-list", "--first-parent", f"-{options.commits}", "HEAD", "--", "*.py").split()[::-1]
    chance = random.Random(options.seed)
    project = Project(folder, temp, not options.no_peer)
    real = planted = 0
    for number, commit in enumerate(commits):
        between = git(folder, "diff", "--name-only", "HEAD", f"{commit}^").split("\n")[:-1]
        if number == 0 or not all(map(is_inert, between)):
            git(folder, "checkout", "-q", f"{commit}^")
            project.whole_run()
        if number == 0:
            project.peer_run()
        git(folder, "checkout", "-q", commit)
        record = project.commit()
        if record is None:  # Its suite does not start in today's environment.
            continue
        yield {"kind": "commit", "commit": commit[:9], **record}
        while real < options.faults * (number + 1) / len(commits) and planted < 3 * options.faults:
            record = project.fault(PLACES[planted % len(PLACES)], chance)
            planted += 1
            real += record["is_real"]
            yield {"kind": "fault", "commit": commit[:9], **record}


def summary(name: str, records: list[Record], has_peer: bool) -> str:
    commits = [record for record in records if record["kind"] == "commit"]
    faults = [record for record in records if record["kind"] == "fault" and record["is_real"]]
    skipped, peer = (statistics.mean(commit[key] for commit in commits) for key in ("skipped", "peer_skipped"))
    whole = sum(bool(commit["doubt"]) for commit in commits)
    missed, peer_missed = (sum(not fault[key] for fault in faults) for key in ("found", "peer_found"))
    choosing = statistics.median(commit["choosing"] for commit in commits)
    ours = f"{len(commits)} commits, {whole} run whole; skips {skipped:.1%}; misses {missed} of {len(faults)} faults"
    theirs = f". testmon skips {peer:.1%} and misses {peer_missed}" if has_peer else ""
    return f"{name}: {ours}; chooses in {choosing:.2f} s{theirs}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clones", nargs="+", type=Path)
    parser.add_argument("--commits", type=int, default=30, help="for each clone")
    parser.add_argument("--faults", type=int, default=30, help="for each clone; only those that the whole suite finds")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-peer", action="store_true", help="leave out pytest-testmon")
    parser.add_argument("--records", type=Path, default=Path(os.devnull), help="add each result to this file, as JSON")
    options = parser.parse_args()

    everything = []
    for folder in map(Path.resolve, options.clones):
        if git(folder, "status", "--porcelain"):
            parser.error(f"{folder} has uncommitted files")
        start = git(folder, "branch", "--show-current").strip() or git(folder, "rev-parse", "HEAD").strip()
        records = []
        try:
            with tempfile.TemporaryDirectory() as temp, options.records.open("a", buffering=1) as log:
                for record in measure(folder, options, Path(temp)):
                    records.append(record)
                    print(json.dumps({"project": folder.name, **record}), file=log)
        finally:
            git(folder, "checkout", "-q", start)
        print(summary(folder.name, records, not options.no_peer), flush=True)
        everything += records
    print(summary("all", everything, not options.no_peer))


if __name__ == "__main__":
    main()
