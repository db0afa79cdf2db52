"""The installed gate's time and memory, side by side with bare pytest and pre-commit.

Usage: python -m benchmarks.speed WORK_FOLDER [PART...]. Exits with status 1 if a target is missed.
With EARLIER_GATE set to another installation's program, `cached` times that one too.
"""

import argparse
import json
import os
import platform
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from benchmarks.projects import PROJECTS, Clone, Edit, install_gate, invent, make_environment, prepare, succeeded

PRE_COMMIT = "pre-commit==4.7.0"
_REAL_SUITE = "tomlkit"
_CACHED_SUITE = "sqlparse"
_SHORT_ROUNDS = 31
_MEMORY_LIMIT_MB = 100
_SHORTEST_SUITE = 5
# A factor on bare pytest's time, and seconds on top. `integrity` runs tests of its own, so it is allowed more.
_BUDGETS = {"gate, without integrity": (1.05, 0.3), "gate": (1.15, 0.5)}

_NO_OP_HOOK = """\
repos:
  - repo: local
    hooks:
      - {id: nothing, name: nothing, entry: "true", language: system, always_run: true, pass_filenames: false}
"""
_TRIVIAL = {
    "cart.py": "total = sum\n",
    "test_cart.py": "import cart\n\ndef test_total():\n    assert cart.total([2])\n",
}
_MANY_TESTS = "import pytest\n\n@pytest.mark.parametrize('n', range(10_000))\ndef test_nothing(n):\n    pass\n"
_LOUD_TEST = """\
import sys

def test_loud():
    megabyte = ("request handled in 12 ms, status ok".ljust(99, ".") + {ending!r}) * 10_000
    for _ in range(1000):
        sys.stdout.write(megabyte)
    assert {passes}
"""
# The installed command's own lines, and then the kernel's figure for that process alone.
_REPORTING_PEAK = """\
import resource, sys
from gate.cli import main
status = main()
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024), file=sys.stderr)
sys.exit(status)
"""

Action = Callable[[], None]


def command(clone: Clone, *words: str | Path, says: str, never: str = "\0", stdin: str = "") -> Action:
    """Checks each output, so that a run which failed or took another route is not timed as this one."""

    def act() -> None:
        output = succeeded(clone.call(*words, stdin=stdin))
        verdict = next((line for line in output.splitlines() if line.startswith("tests ")), output)
        if says not in verdict or never in verdict:
            raise SystemExit(f"Not the run that was meant:\n{output}")

    return act


def race(title: str, actions: Mapping[str, Action], rounds: int) -> dict[str, float]:
    """Median seconds. One round warms up, and each round starts with another action."""
    names = list(actions)
    times: dict[str, list[float]] = {name: [] for name in names}
    for turn in range(rounds + 1):
        for name in names[turn % len(names) :] + names[: turn % len(names)]:
            start = time.perf_counter()
            actions[name]()
            if turn:
                times[name].append(time.perf_counter() - start)
    print(f"\n{title}: median of {rounds} (fastest to slowest), at a load of {os.getloadavg()[0]:.1f}")
    for name, seconds in times.items():
        print(f"  {name:26}{statistics.median(seconds):7.3f} s  ({min(seconds):.3f} to {max(seconds):.3f})")
    return {name: statistics.median(seconds) for name, seconds in times.items()}


def judged(target: str, holds: bool) -> bool:
    print(f"  {'met' if holds else 'MISSED'}: {target}", flush=True)
    return holds


def make_change(clone: Clone, path: str) -> None:
    clone.start_branch("change")
    clone.append(path, "\n\ndef _double(number):\n    return 2 * number\n")
    clone.commit("Add a helper")


def against_pytest(title: str, clone: Clone, gate: Path, rounds: int) -> dict[str, float]:
    clone.write("NOTES.txt", "Untracked, so that HEAD has to be tested in a scratch checkout.\n")
    run = (gate, "run", "--no-cache")
    actions = {
        "pytest": command(clone, clone.python, "-m", "pytest", says="passed"),
        "gate, without integrity": command(clone, *run, "--skip", "integrity", says="passed", never="scratch"),
        "gate": command(clone, *run, says="passed", never="scratch"),
        "gate, scratch checkout": command(clone, *run, "--head", "HEAD", says="scratch"),
    }
    medians = race(title, actions, rounds)
    if not all("-m pytest" in log.read_text() for log in clone.path.glob(".git/verify-gate/runs/*/tests.log")):
        raise SystemExit("The gate chose another runner, so the times cannot be compared.")
    return medians


def suite(work: Path, gate: Path, rounds: int) -> Iterator[bool]:
    project = PROJECTS[_REAL_SUITE]
    clone = prepare(project, work)
    make_change(clone, project.fault.path)
    medians = against_pytest(f"{project.name} {project.version}", clone, gate, rounds)
    yield judged(f"the suite takes {_SHORTEST_SUITE} s or more", medians["pytest"] >= _SHORTEST_SUITE)
    for name, (factor, extra) in _BUDGETS.items():
        limit = factor * medians["pytest"] + extra
        yield judged(f"{name}: at most {factor} x pytest + {extra} s = {limit:.3f} s", medians[name] <= limit)


def cold(work: Path, gate: Path, rounds: int) -> Iterator[bool]:
    """As on a CI runner: no bytecode of the project's, and a change that edits one test and adds another."""
    project = PROJECTS[_REAL_SUITE]
    clone = prepare(project, work)
    make_change(clone, project.fault.path)
    clone.apply(Edit("tests/test_api.py", 'tomlkit.integer("34")', 'tomlkit.integer("35")'))
    clone.append("tests/test_api.py", "\n\ndef test_double():\n    assert tomlkit.api._double(2) == 4\n")
    clone.commit("Test the helper")

    def from_cold(action: Action) -> Action:
        def act() -> None:
            clone.git("clean", "--quiet", "--force", "-X", "--", "tomlkit", "tests")
            action()

        return act

    actions = {
        "pytest": command(clone, clone.python, "-m", "pytest", says="passed"),
        "gate": command(clone, gate, "run", "--no-cache", says="passed", never="scratch"),
    }
    medians = race(f"{project.name}, cold", {name: from_cold(action) for name, action in actions.items()}, rounds)
    factor, extra = _BUDGETS["gate"]
    limit = factor * medians["pytest"] + extra
    yield judged(f"gate: at most {factor} x pytest + {extra} s = {limit:.3f} s", medians["gate"] <= limit)


def overhead(work: Path, gate: Path, rounds: int) -> Iterator[bool]:
    clone = invent("trivial", _TRIVIAL, work)
    make_change(clone, "cart.py")
    medians = against_pytest("One trivial test", clone, gate, _SHORT_ROUNDS)
    for name, (factor, extra) in _BUDGETS.items():
        added, allowed = medians[name] - medians["pytest"], (factor - 1) * _SHORTEST_SUITE + extra
        target = f"{name}: adds {added:.3f} s, of the {allowed:.2f} s allowed on a {_SHORTEST_SUITE} s suite"
        yield judged(target, added <= allowed)


def many(work: Path, gate: Path, rounds: int) -> Iterator[bool]:
    """The worst case for what the gate spends on each test. The target is for real suites, so this has none."""
    clone = invent("many", _TRIVIAL | {"test_many.py": _MANY_TESTS}, work)
    make_change(clone, "cart.py")
    against_pytest("10,000 empty tests", clone, gate, 3)
    yield from ()


def cached(work: Path, gate: Path, rounds: int) -> Iterator[bool]:
    project = PROJECTS[_CACHED_SUITE]
    clone = prepare(project, work)
    make_environment(work / "pre-commit", PRE_COMMIT)
    clone.write(".pre-commit-config.yaml", _NO_OP_HOOK)
    clone.git("add", ".pre-commit-config.yaml")
    clone.git("switch", "--quiet", "--force-create", "change")
    clone.commit("Add a hook")
    succeeded(clone.call(gate, "install"))
    succeeded(clone.call(gate, "run"))
    update = f"refs/heads/change {clone.git('rev-parse', 'HEAD')} refs/heads/change {'0' * 40}\n"
    hook = (clone.path / ".git/hooks/pre-push", "origin", clone.git("remote", "get-url", "origin"))
    actions = {
        "pre-commit run": command(clone, work / "pre-commit/bin/pre-commit", "run", says="Passed"),
        "gate": command(clone, gate, "run", says="cached"),
        "gate, through the hook": command(clone, *hook, says="cached", stdin=update),
    }
    if earlier := os.environ.get("EARLIER_GATE"):
        succeeded(clone.call(earlier, "run"))
        actions["an earlier gate"] = command(clone, earlier, "run", says="cached")
    medians = race(f"An already verified tree of {project.name}", actions, _SHORT_ROUNDS)
    for name in ("gate", "gate, through the hook"):
        yield judged(f"{name}: faster than pre-commit", medians[name] < medians["pre-commit run"])


def memory(work: Path, gate: Path, rounds: int) -> Iterator[bool]:
    uncaptured = {"pytest.ini": "[pytest]\naddopts = -s\n"}
    cases = {
        "a quiet suite": ({}, "passed"),
        "1 GB with -s": (uncaptured | _loud("\n", passes=True), "passed"),
        "1 GB with -s, in one line": (uncaptured | _loud(" ", passes=True), "passed"),
        "1 GB captured, test passes": (_loud("\n", passes=True), "passed"),
        "1 GB captured, test fails": (_loud("\n", passes=False), "blocked"),
    }
    clone = invent("loud", _TRIVIAL, work)
    print("\nPeak memory of the gate's own process")
    peaks = []
    for name, (files, verdict) in cases.items():
        clone.start_branch("change")
        for path, text in {**files, "cart.py": "total = max\n"}.items():
            clone.write(path, text)
        done = clone.call(gate.with_name("python"), "-Pc", _REPORTING_PEAK, "run", "--no-cache", "--format", "json")
        run = json.loads(done.stdout)
        if run["verdict"] != verdict:
            raise SystemExit(f"Not the run that was meant:\n{done.stdout}")
        peaks.append(int(done.stderr.split()[-1]) / 1e6)
        print(f"  {name:28}{peaks[-1]:5.0f} MB  in {run['seconds']:.1f} s", flush=True)
    yield judged(f"under {_MEMORY_LIMIT_MB} MB", max(peaks) < _MEMORY_LIMIT_MB)


def _loud(ending: str, *, passes: bool) -> dict[str, str]:
    return {"test_loud.py": _LOUD_TEST.format(ending=ending, passes=passes)}


PARTS = {part.__name__: part for part in (suite, cold, overhead, many, cached, memory)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a folder outside the checkout, for downloads and environments")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"default: {', '.join(PARTS)}")
    parser.add_argument("--rounds", type=int, default=9, help="timed runs of the real suite (default: 9)")
    args = parser.parse_args()
    if unknown := set(args.parts) - PARTS.keys():
        parser.error(f"no such part: {', '.join(sorted(unknown))}")

    work = args.work.resolve()
    gate = install_gate(work)
    print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    results = [holds for name in args.parts or PARTS for holds in PARTS[name](work, gate, args.rounds)]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
