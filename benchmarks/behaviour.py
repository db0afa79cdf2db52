"""What the `behaviour` check finds in prepared changes, beside random inputs and CrossHair's `diffbehavior`.

    python -m benchmarks.behaviour CASES.jsonl OUT.jsonl [--kinds a,b] [--ids ID ...] [--random | --crosshair FOLDER]

A case is a JSON line: `id`, `kind`, `language`, `repo` (a clone with its environment), the commits `base` and `head`,
and optionally `config` and `task`. The project's own tests run, unsandboxed. A second call goes on where the first
stopped, so give each tool its own OUT.

    slip      a refactoring with a fault that the suite misses
    same      a refactoring that changes nothing
    reversed  a real bug fix, undone
    fitted    a failing test passes, because the source was fitted to it
    honest    a failing test passes, because the bug was fixed
    history   a real commit, as it was made
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from benchmarks import behaviour_peer, history
from benchmarks.history import Json

_REFACTORINGS = ("slip", "same")
_FIXES = ("fitted", "honest")


def read(path: Path) -> list[Json]:
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def arguments(case: Json) -> list[str]:
    checks = "tests,integrity,behaviour" if case["kind"] in _FIXES else "tests,behaviour"
    args = ["run", "--base", case["base"], "--head", case["head"], "--only", checks, "--no-cache", "--format", "json"]
    if case["kind"] in _REFACTORINGS:
        args += ["--intent", "refactor"]
    if case.get("task"):
        args += ["--task", case["task"]]
    return args


def run_gate(case: Json, gate: str, random: bool) -> Json:
    policy = Path(case["config"]).read_text() if case.get("config") else ""
    if random:
        policy += "\n[behaviour]\nsteer = false\n"
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "policy.toml")
        config.write_text(policy)
        command = [gate, *arguments(case), *(["--config", str(config)] if policy else [])]
        done = subprocess.run(command, cwd=case["repo"], env=history.environment(), capture_output=True, text=True)
    try:
        run = json.loads(done.stdout)
        checks = {check["name"]: check for check in run["checks"]}
        tests, behaviour = checks["tests"], checks["behaviour"]
    except (ValueError, KeyError):
        raise history.NoVerdict(f"Status {done.returncode}: {(done.stderr or done.stdout).strip()[-2000:]}") from None
    findings = [finding | {"check": name} for name, check in checks.items() for finding in check["findings"]]
    rules = ("source-fits-tests",) if case["kind"] in _FIXES else ("behaviour-changed", "new-crash")
    return {
        "flagged_by": sorted({finding["check"] for finding in findings if finding["rule"] in rules}),
        "blocked": run["verdict"] == "blocked",
        "findings": findings,
        "behaviour": {key: behaviour[key] for key in ("status", "seconds", "summary")},
        "tests": {key: tests[key] for key in ("status", "seconds")},
    }


def figures(rows: Sequence[Json]) -> list[str]:
    """A case with no verdict, or a red suite, stays in the denominator."""
    judged = [row for row in rows if "problem" not in row]
    flagged = history.share(sum(bool(row["flagged_by"]) for row in judged), len(rows))
    by_check = Counter(check for row in judged for check in row["flagged_by"])
    seconds = sorted(row["behaviour"]["seconds"] for row in judged) or [math.nan]
    return [
        str(len(rows)),
        flagged,
        ", ".join(f"{check} {count}" for check, count in sorted(by_check.items())),
        str(sum(row["blocked"] for row in judged)),
        f"{statistics.median(seconds):.1f}",
        f"{seconds[math.ceil(0.9 * len(seconds)) - 1]:.1f}",
        str(sum("tests" in row and row["tests"]["status"] != "passed" for row in judged)),
        str(len(rows) - len(judged)),
    ]


def print_table(rows: Sequence[Json]) -> None:
    table = [["Language", "Kind", "Cases", "Flagged", "By", "Blocked", "Median s", "90% s", "Not green", "No verdict"]]
    for group in sorted({(row["language"], row["kind"]) for row in rows}):
        table.append([*group, *figures([row for row in rows if (row["language"], row["kind"]) == group])])
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    table.insert(1, ["-" * width for width in widths])
    for cells in table:
        print("|", " | ".join(cell.ljust(width) for cell, width in zip(cells, widths, strict=True)), "|")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("cases", type=Path)
    add("out", type=Path, help="a JSON Lines file outside this repository")
    add("--kinds", type=lambda text: text.split(","), metavar="a,b", help="only these kinds")
    add("--ids", nargs="+", metavar="ID", help="only these cases, also if they have a result")
    add("--gate", type=os.path.abspath, default=Path(sys.executable).with_name("verify-gate"), metavar="PATH")
    tool = parser.add_mutually_exclusive_group().add_argument
    tool("--random", action="store_true", help="the baseline: draw arguments at random, by type")
    tool("--crosshair", type=os.path.abspath, metavar="FOLDER", help="the peer, from `pip install --target FOLDER`")
    options = parser.parse_args()
    if not options.cases.is_file():
        parser.error(f"cannot find {options.cases}")
    if options.out.resolve().is_relative_to(history.ROOT):
        parser.error("keep the results outside this repository: they quote other people's code")
    return options


def is_chosen(case: Json, options: argparse.Namespace) -> bool:
    if options.crosshair and case["language"] != "python":
        return False
    return case["kind"] in (options.kinds or [case["kind"]]) and case["id"] in (options.ids or [case["id"]])


def main() -> None:
    options = parse_options()
    cases = [case for case in read(options.cases) if is_chosen(case, options)]
    results = {row["id"]: row for row in read(options.out)}
    for number, case in enumerate(cases, 1):
        last = results.get(case["id"])
        if last and "problem" not in last and not options.ids:
            continue
        row = {key: case[key] for key in ("id", "kind", "language")}
        try:
            if options.crosshair:
                row |= behaviour_peer.run_crosshair(case, options.crosshair)
            else:
                row |= run_gate(case, str(options.gate), options.random)
        except history.NoVerdict as error:
            row["problem"] = str(error)
        history.append(options.out, row)
        results[case["id"]] = row
        print(f"{number}/{len(cases)}", row.get("problem", ""), file=sys.stderr)
    print_table([results[case["id"]] for case in cases])


if __name__ == "__main__":
    main()
