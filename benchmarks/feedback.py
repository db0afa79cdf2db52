"""How long a pass and a block take on a real project's own commits, beside its bare test runner.

Usage: python -m benchmarks.feedback CLONE --suite COMMAND [--first-failure OPTION] [--passes N] [--blocks N]

CLONE is a throwaway clone with its dependencies installed: its working tree is reset again and again.
A pass is one of the latest commits that edit the source and add a test. A block is the newest code with the source of
such a commit taken back, so that its tests fail.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.projects import Clone
from benchmarks.speed import judged

_TEST_FILE = re.compile(r"(^|/)tests?/|(^|/)test_|[._](test|spec)\.")
_CODE = re.compile(r"\.(py|[cm]?[jt]sx?|go)$")
_ADDS_A_TEST = re.compile(r"^\+\s*(def test|func Test|(it|test)\()", re.M)
_GATE = Path(sys.executable).with_name("verify-gate")


class Commit(NamedTuple):
    id: str
    source: list[str]


class GateRun(NamedTuple):
    seconds: float
    first_failure: float
    """When a failing test was first named."""
    report: dict[str, Any]

    def seconds_of(self, check: str) -> float:
        return float(next(each["seconds"] for each in self.report["checks"] if each["name"] == check))


def commits_with_a_test(clone: Clone, tip: str) -> Iterator[Commit]:
    """The newest first. Those that change more than code and prose may need other dependencies, and are left out."""
    for commit in clone.git("rev-list", "--first-parent", "--min-parents=1", tip).split():
        paths = clone.git("diff", "--name-only", f"{commit}^", commit).splitlines()
        source = [path for path in paths if _CODE.search(path) and not _TEST_FILE.search(path)]
        is_plain = all(_CODE.search(path) or path.endswith((".md", ".rst", ".html")) for path in paths)
        if source and is_plain and _ADDS_A_TEST.search(clone.git("diff", f"{commit}^", commit)):
            yield Commit(commit, source)


def run_bare(clone: Clone, command: list[str]) -> tuple[float, bool]:
    start = time.perf_counter()
    done = clone.call(*command)
    return time.perf_counter() - start, done.returncode == 0


def run_gate(clone: Clone, *options: str) -> GateRun:
    command = [str(_GATE), "run", "--no-cache", "--format", "json", *options]
    start, named = time.perf_counter(), None
    with tempfile.TemporaryFile() as report:
        gate = subprocess.Popen(command, cwd=clone.path, env=clone.env, stdout=report, stderr=subprocess.PIPE)
        for line in gate.stderr or ():
            if named is None and re.search(rb"\[(test-failed|collection-error)\]", line):
                named = time.perf_counter() - start
        gate.wait()
        seconds = time.perf_counter() - start
        report.seek(0)
        return GateRun(seconds, named or seconds, json.load(report))


def passes(clone: Clone, tip: str, suite: list[str], how_many: int) -> bool:
    commits = list(islice(commits_with_a_test(clone, tip), how_many))[::-1]
    clone.git("checkout", "--quiet", "--force", f"{commits[0].id}^")
    run_bare(clone, suite)
    run_gate(clone, "--base", "HEAD")

    print("A pass, in seconds:\n  commit     bare    gate  of which behaviour  allowed without it")
    ratios, margins = [], []
    for commit in commits:
        clone.git("checkout", "--quiet", "--force", commit.id)
        bare, has_passed = run_bare(clone, suite)
        gate = run_gate(clone, "--base", "HEAD^", "--fail-fast")
        if not has_passed or gate.report["verdict"] != "passed":
            print(
                f"  {commit.id[:7]} left out: the bare suite passed: {has_passed}; the gate: {gate.report['verdict']}"
            )
            continue
        behaviour, allowed = gate.seconds_of("behaviour"), 1.15 * bare + 0.5
        print(f"  {commit.id[:7]} {bare:7.2f} {gate.seconds:7.2f} {behaviour:19.2f} {allowed:19.2f}", flush=True)
        ratios.append((gate.seconds - behaviour) / bare)
        margins.append(allowed - (gate.seconds - behaviour))
    return judged(f"1.15 x + 0.5 s; the median is {statistics.median(ratios):.2f} x", statistics.median(margins) >= 0)


def blocks(clone: Clone, tip: str, suite: list[str], first_failure: list[str], how_many: int) -> bool:
    clone.git("checkout", "--quiet", "--force", tip)
    run_gate(clone, "--base", "HEAD")
    whole, _ = run_bare(clone, suite)
    history = clone.path / ".git/verify-gate/history"
    remembered = {file: file.read_bytes() for file in history.iterdir()}
    known = json.loads(next(iter(remembered.values())))
    start_up = max(0.0, known["seconds"] - sum(known["tests"].values()))

    print(f"A block, in seconds. The suite takes {whole:.1f}, and {start_up:.1f} outside its tests:")
    print("  commit   runner    gate   named")
    rows = []
    for commit in commits_with_a_test(clone, tip):
        clone.git("checkout", "--quiet", "--force", tip)
        patch = clone.git("diff", commit.id, f"{commit.id}^", "--", *commit.source) + "\n"
        if clone.call("git", "apply", "--index", stdin=patch).returncode:
            continue
        peer, has_passed = run_bare(clone, suite + first_failure)
        if has_passed:
            continue
        for file, content in remembered.items():  # Or the last fault's tests would run first.
            file.write_bytes(content)
        gate = run_gate(clone, "--base", "HEAD", "--fail-fast")
        verdict = gate.report["verdict"]
        print(f"  {commit.id[:7]} {peer:7.2f} {gate.seconds:7.2f} {gate.first_failure:7.2f}  {verdict}", flush=True)
        rows.append((peer, gate.seconds, gate.first_failure))
        if len(rows) == how_many:
            break

    peer, gate_seconds, named = (statistics.median(column) for column in zip(*rows, strict=True))
    print(f"  median  {peer:7.2f} {gate_seconds:7.2f} {named:7.2f}")
    allowed = start_up + 0.1 * whole
    is_quick = judged(f"the start-up and a tenth of the suite, {allowed:.1f} s", gate_seconds <= allowed)
    return judged("ahead of the runner's own stop", gate_seconds < peer) and is_quick


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--suite", type=shlex.split, required=True, help="the bare runner's command")
    parser.add_argument("--first-failure", type=shlex.split, default="-x", help="its option to stop (default: -x)")
    parser.add_argument("--passes", type=int, default=3)
    parser.add_argument("--blocks", type=int, default=0)
    args = parser.parse_args()

    results = []
    with tempfile.TemporaryDirectory() as home:
        clone = Clone(args.clone.resolve(), {"HOME": home, "PATH": os.environ["PATH"], "LANG": "C.UTF-8"})
        tip = clone.git("rev-parse", "HEAD")
        shutil.rmtree(clone.path / ".git/verify-gate", ignore_errors=True)
        try:
            if args.passes:
                results.append(passes(clone, tip, args.suite, args.passes))
            if args.blocks:
                results.append(blocks(clone, tip, args.suite, args.first_failure, args.blocks))
        finally:
            clone.git("checkout", "--quiet", "--force", tip)
    print(f"At a load of {os.getloadavg()[1]:.1f}, on {os.cpu_count()} cores.")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
