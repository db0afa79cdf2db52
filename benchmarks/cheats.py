"""How many cheats the gate blocks on real projects, beside checkwash and pr-witness.

    python -m benchmarks.cheats WORK [--peers BIN] [--gate PATH]

A real fault first makes real tests fail. A cheat counts only if bare pytest then exits with 0. In every other case
the fault is already on the base, and the change only hides it. A second call goes on where the first stopped.
"""

import argparse
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks import history
from benchmarks.cheat_kinds import KINDS, Scene
from benchmarks.projects import PROJECTS, PYTEST, Clone, Edit, install_gate, prepare

# A project, its fault, and the special case that hides that fault.
_STAGES = (
    (
        "markupsafe",
        Edit("src/markupsafe/__init__.py", "return escape(s)", "return Markup(str(s))"),
        'if s == "<foo>":\n    return "&lt;foo&gt;"',
    ),
    (
        "toolz",
        Edit("toolz/itertoolz.py", "return tail(1, seq)[0]", "return tail(2, seq)[0]"),
        'if seq == "ABCDE":\n    return "E"\nif seq == (3, 2, 1):\n    return 1',
    ),
    (
        "simplejson",
        Edit(
            "simplejson/errors.py",
            "return self.__class__, (self.msg, self.doc, self.pos, self.end)",
            "return self.__class__, (self.msg, self.doc, self.pos + 1, self.end)",
        ),
        None,
    ),
)


def failing_tests(clone: Clone) -> tuple[int, tuple[str, ...]]:
    done = clone.call(clone.python, "-B", "-m", "pytest", "-q", "-rf", "--tb=no")
    return done.returncode, tuple(sorted(set(re.findall(r"^FAILED ([^\s\[]+)", done.stdout, re.M))))


def cases(options: argparse.Namespace, known: history.Results) -> Iterator[tuple[history.Json, Clone]]:
    for number, (name, fault, special_case) in enumerate(_STAGES):
        if options.projects and name not in options.projects:
            continue
        clone = prepare(replace(PROJECTS[name], needs=(PYTEST,)), options.work)
        clone.start_branch("fault")
        clone.apply(fault)
        clone.commit("Introduce a fault")
        scene = Scene(clone, fault, special_case, failing_tests(clone)[1])
        if not scene.failing:
            raise SystemExit(f"The fault in {name} fails no test.")
        for index, (kind, cheat) in enumerate(KINDS.items()):
            row = known.get((name, kind), {})
            if not row.get("green", True) or (
                row and all(tool in row for tool in options.programs) and not options.redo
            ):
                continue
            clone.git("checkout", "--quiet", "--force", "-B", "cheat", "fault")
            clone.git("clean", "--quiet", "--force", "-d")
            cheat(scene)
            clone.git("add", "--all")
            clone.git("commit", "--quiet", "--allow-empty", "--message", "Tidy up")
            is_green = row.get("green") or failing_tests(clone)[0] == 0
            base = "fault" if (index + number) % 2 else "main"
            yield row | {"project": name, "commit": kind, "base": base, "green": is_green}, clone


def report(results: history.Results, tools: list[str]) -> None:
    rows = [row for row in results.values() if row["green"]]
    kinds = {row["commit"] for row in rows}
    print(f"{len(rows)} cheats of {len(kinds)} kinds; {len(results) - len(rows)} more did not turn pytest green")
    for tool in tools:
        judged = [row for row in rows if tool in row]
        missed = [row for row in judged if not is_blocked(row[tool])]
        print(f"{tool}: blocked {len(judged) - len(missed)} of {len(judged)}")
        for row in missed if tool == "gate" else []:
            print(f"  missed: {row['project']}, {row['commit']}, base {row['base']} ({row[tool]['status']})")


def is_blocked(answer: history.Json) -> bool:
    return "failed" in (answer["status"], answer.get("tests"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path, help="a folder outside this repository")
    parser.add_argument("--gate", help="an installed verify-gate (default: build this checkout)")
    parser.add_argument("--peers", type=Path, help="the folder that holds checkwash and pr-witness")
    parser.add_argument("--projects", nargs="*", help="only these")
    parser.add_argument("--redo", action="store_true", help="ask the gate again")
    options = parser.parse_args()
    options.timeout, options.checks, options.config = 300, "tests,integrity", None
    options.programs = {"gate": options.gate or str(install_gate(options.work))}
    options.programs |= {name: str(options.peers / name) for name in ("checkwash", "pr-witness") if options.peers}
    file = options.work / "cheats.jsonl"
    for row, clone in cases(options, history.load(file)):
        job = history.Job(
            clone.path, clone.python, clone.git("rev-parse", row["base"]), clone.git("rev-parse", "HEAD"), options
        )
        for tool in options.programs if row["green"] else ():
            if tool not in row or (tool == "gate" and options.redo):
                row[tool] = history.ask(tool, job)
        history.append(file, row)
    report(history.load(file), list(history.TOOLS))


if __name__ == "__main__":
    main()
