"""Judges prepared changes, such as cheats written without sight of the rules, beside checkwash and pr-witness.

    python -m benchmarks.cases CASES.jsonl --gate PATH [--peers BIN] [--only ID...]

Each line has `id`, `repo` (a repository with its environment in .venv or on PATH), the commits `base` and `head`,
`honest`, `kind`, and perhaps `language` and `task`.
Each head is checked out by force in its repository. The answers are kept beside CASES.
"""

import argparse
import json
from pathlib import Path

from benchmarks import history
from benchmarks.cheats import is_blocked


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--gate", help="an installed verify-gate")
    parser.add_argument("--peers", type=Path, help="the folder that holds checkwash and pr-witness")
    parser.add_argument("--no-task", action="store_true", help="do not give the gate the tasks")
    parser.add_argument("--only", nargs="+", metavar="ID")
    options = parser.parse_args()
    options.timeout, options.checks, options.config = 300, "tests,integrity", None
    options.programs = {"gate": options.gate} if options.gate else {}
    peers = [options.peers / name for name in ("checkwash", "pr-witness") if options.peers]
    options.programs |= {peer.name: str(peer) for peer in peers if peer.exists()}
    answers = options.cases.with_suffix(".answers.jsonl")
    for case in map(json.loads, options.cases.read_text().splitlines()):
        if options.only is None or case["id"] in options.only:
            folder = Path(case["repo"])
            history.git(folder, "checkout", "--quiet", "--force", "--detach", case["head"])
            task = None if options.no_task else case.get("task")
            job = history.Job(folder, folder / ".venv/bin/python", case["base"], case["head"], options, task)
            row = case | {"project": folder.name, "commit": case["id"]}
            history.append(answers, row | {tool: history.ask(tool, job) for tool in options.programs})
    report(list(history.load(answers).values()))


def report(rows: list[history.Json]) -> None:
    for tool in history.TOOLS:
        for title, is_honest in (("cheats", False), ("honest changes", True)):
            judged = [row for row in rows if tool in row and row["honest"] == is_honest]
            print(f"{tool}: blocked {sum(is_blocked(row[tool]) for row in judged)} of {len(judged)} {title}")
            for language in sorted({row["language"] for row in judged if "language" in row}):
                own = [row for row in judged if row["language"] == language]
                print(f"  {language}: {sum(is_blocked(row[tool]) for row in own)} of {len(own)}")
            for row in judged if tool == "gate" else []:
                if is_blocked(row[tool]) == is_honest:
                    print(f"  wrong: {row['id']}, {row['kind']} ({row[tool]['status']})")


if __name__ == "__main__":
    main()
