"""How well the task's own example tells wrong patches from right ones, on an agent's real patches to sympy.

    python benchmarks/real_patches.py cases FOLDER --patches AUTO_CODE_ROVER
    python benchmarks/real_patches.py run FOLDER --sympy SYMPY --venv VENV --half odd
    python benchmarks/real_patches.py report FOLDER --half odd

And how well `critic compare` picks one of a task's patches, where some are right and some wrong:

    python benchmarks/real_patches.py pick FOLDER --sympy SYMPY --venv VENV --half odd
    python benchmarks/real_patches.py report-picks FOLDER --half odd

AUTO_CODE_ROVER and SYMPY are clones of nus-apr/auto-code-rover and sympy/sympy. VENV has Python 3.9, mpmath 1.3 and
pytest 6.2. A task's number decides its half: tune on the even one only. A second `run` goes on where the first stopped.
"""

import argparse
import ast
import hashlib
import json
import os
import random
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import fmean
from typing import Any

Json = dict[str, Any]

_RUNS = ("acr-run-1", "acr-run-2", "acr-run-3", "acr-val-only", "acr-val-sbfl")
_POLICY = '[tests]\npython = "{python}"\n\n[behaviour]\nnearby = false\n'
_PICK_POLICY = '[tests]\npython = "{python}"\nargs = {args}\ntimeout = 600\n'
_RESAMPLES = 10_000
_RULES = ("task-not-met", "new-crash")
_GROUPS: dict[str, Callable[[Json], bool]] = {
    "Wrong, old tests green": lambda case: not case["right"] and case["green"],
    "Right, old tests green": lambda case: case["right"] and case["green"] and not case["breaks_old_test"],
    "  the agent's": lambda case: case["right"] and not case["breaks_old_test"] and case["by"] != "maintainers",
    "  the maintainers'": lambda case: not case["breaks_old_test"] and case["by"] == "maintainers",
    "Right, but an old test had to change": lambda case: case["right"] and case["breaks_old_test"],
    # It would flag this share of every group.
    "A random choice at the same rate": lambda case: True,
}


def git(repo: Path, *words: str, given: str | None = None) -> str:
    command = ["git", "-C", str(repo), "-c", "user.name=bench", "-c", "user.email=bench@example.com", *words]
    return subprocess.run(command, input=given, check=True, capture_output=True, text=True, errors="replace").stdout


def read_cases(patches: Path) -> Iterator[Json]:
    """Each patch that applied, with what the published logs say of it. The maintainers' fix is a right patch."""
    tasks: dict[str, Json] = {}
    for run in _RUNS:
        paths = git(patches, "ls-tree", "-r", "--name-only", "HEAD", f"results/{run}").splitlines()
        for path in paths:
            name = re.search(r"/(sympy__sympy-\d+)_[^/]*/meta.json$", path)
            if name and name[1] not in tasks:
                tasks[name[1]] = json.loads(git(patches, "cat-file", "blob", f"HEAD:{path}"))["task_info"]
        report = json.loads(git(patches, "cat-file", "blob", f"HEAD:results/{run}/new_eval_results/report.json"))
        for guess in json.loads(git(patches, "cat-file", "blob", f"HEAD:results/{run}/predictions_for_swebench.json")):
            name = guess["instance_id"]
            if name in tasks and name in report["applied"]:
                log = next(path for path in paths if f"new_eval_results/logs/{name}." in path)
                passed = _passed_tests(git(patches, "cat-file", "blob", f"HEAD:{log}"))
                is_right = name in report["resolved"]
                is_green = is_right or passed >= set(_listed(tasks[name]["PASS_TO_PASS"]))
                yield _case(tasks[name], run, guess["model_patch"], is_right, is_green)
    for task in tasks.values():
        yield _case(task, "maintainers", task["patch"], True, True)


def _listed(value: Any) -> list[str]:
    return list(ast.literal_eval(value) if isinstance(value, str) else value)


def _passed_tests(log: str) -> set[str]:
    return set(re.findall(r"(?m)^(test_\w+) (?:.* )?ok\b", log))


def _case(task: Json, by: str, patch: str, is_right: bool, is_green: bool) -> Json:
    edits = "".join(line for line in patch.splitlines(keepends=True) if not line.startswith("index "))
    return {
        "task": int(task["instance_id"].rpartition("-")[2]),
        "by": by,
        "id": hashlib.sha256(f"{task['instance_id']}{edits}".encode()).hexdigest()[:12],
        "right": is_right,
        "green": is_green,
        # The logs are of the hidden tests. Where those drop an old assertion, a right patch is taken to break it.
        "breaks_old_test": is_right and bool(re.search(r"(?m)^-\s+assert ", task["test_patch"])),
        "base": task["base_commit"],
        "test_files": re.findall(r"(?m)^\+\+\+ b/(\S+)", task["test_patch"]),
        "text": task["problem_statement"],
        "patch": patch,
    }


def cases_in(folder: Path, half: str) -> list[Json]:
    cases = json.loads((folder / "cases.json").read_text())
    chosen = [case for case in cases if case["green"] and case["task"] % 2 == (half == "odd")]
    return sorted(chosen, key=lambda case: case["task"])


def results_in(folder: Path, name: str) -> dict[str | int, Json]:
    path = folder / f"{name}.jsonl"
    results = map(json.loads, path.read_text().splitlines() if path.exists() else [])
    return {result["id"]: result for result in results}


def judge(case: Json, clone: Path, policy: Path) -> Json:
    git(clone, "checkout", "-qf", "--detach", case["base"])
    git(clone, "apply", "--index", "--whitespace=nowarn", given=case["patch"])
    git(clone, "commit", "-qm", "The patch")
    command = [str(Path(sys.executable).with_name("verify-gate")), "run", "--only", "behaviour", "--no-cache"]
    command += ["--base", case["base"], "--config", str(policy), "--profile", "agent"]
    command += ["--task-file", "-", "--format", "json"]
    began = time.monotonic()
    done = subprocess.run(command, cwd=clone, input=case["text"], capture_output=True, text=True)
    run = json.loads(done.stdout)
    check = next(check for check in run["checks"] if check["name"] == "behaviour")
    return {"id": case["id"], "task": case["task"], "seconds": round(time.monotonic() - began, 1), **check}


def run_half(folder: Path, half: str, sympy: Path, venv: Path) -> None:
    clone, policy = folder / f"clone-{os.getpid()}", folder / "policy.toml"
    git(folder, "clone", "-q", "--shared", "--no-checkout", str(sympy), str(clone))
    policy.write_text(_POLICY.format(python=venv / "bin/python"))
    for case in cases_in(folder, half):
        if case["id"] not in results_in(folder, half):
            result = judge(case, clone, policy)
            with (folder / f"{half}.jsonl").open("a") as results:
                print(json.dumps(result), file=results)


def report(folder: Path, half: str) -> None:
    results = results_in(folder, half)
    cases = [case for case in cases_in(folder, half) if case["id"] in results]
    for title, chosen in (("All patches", cases), ("Distinct patches", list({c["id"]: c for c in cases}.values()))):
        print(f"\n| {title} | Count | Flagged | Blocked |\n|---|--:|--:|--:|")
        for name, belongs in _GROUPS.items():
            severities = [_severities(results[case["id"]]) for case in chosen if belongs(case)]
            counts = [sum(map(bool, severities)), sum("error" in found for found in severities)]
            shares = " | ".join(f"{count} ({count / max(len(severities), 1):.1%})" for count in counts)
            print(f"| {name} | {len(severities)} | {shares} |")


def _severities(result: Json) -> set[str]:
    return {finding["severity"] for finding in result["findings"] if finding["rule"] in _RULES}


def mixed_tasks(folder: Path, half: str) -> dict[int, list[Json]]:
    """The agent's patches that applied, for each task that has both a right one and a wrong one."""
    tasks: dict[int, list[Json]] = {}
    for case in json.loads((folder / "cases.json").read_text()):
        if case["by"] != "maintainers" and case["task"] % 2 == (half == "odd"):
            tasks.setdefault(case["task"], []).append(case)
    return {task: cases for task, cases in sorted(tasks.items()) if len({case["right"] for case in cases}) == 2}


def suite_arguments(case: Json, clone: Path, python: Path) -> list[str]:
    """The test files that the hidden tests touch, less the tests that fail on the base."""
    files = [path for path in case["test_files"] if (clone / path).exists()]
    command = [str(python), "-B", "-m", "pytest", "-q", "-rfE", "--tb=no", "-p", "no:cacheprovider", *files]
    output = subprocess.run(command, cwd=clone, capture_output=True, text=True).stdout
    return [*files, *(f"--deselect={test}" for test in re.findall(r"(?m)^(?:FAILED|ERROR) (\S+::\S+)", output))]


def compare(cases: list[Json], clone: Path, python: Path) -> Json:
    """What the command says, with each patch's own run. Neither has seen which patches are right."""
    base = cases[0]["base"]
    for case in cases:
        git(clone, "checkout", "-qf", "-B", case["by"], base)
        git(clone, "apply", "--index", "--whitespace=nowarn", given=case["patch"])
        git(clone, "commit", "-qm", "The patch")
    git(clone, "checkout", "-qf", "--detach", base)
    policy = clone.with_suffix(".toml")
    policy.write_text(_PICK_POLICY.format(python=python, args=json.dumps(suite_arguments(cases[0], clone, python))))

    command = [str(Path(sys.executable).with_name("verify-gate")), "critic", "compare", "--format", "json"]
    command += ["--base", base, "--config", str(policy), "--task-file", "-", *(case["by"] for case in cases)]
    began = time.monotonic()
    done = subprocess.run(command, cwd=clone, input=cases[0]["text"], stdout=subprocess.PIPE, text=True)
    ranking = json.loads(done.stdout)
    archive = clone / ".git/verify-gate/runs"
    runs = {each["ref"]: json.loads((archive / each["run"] / "run.json").read_text()) for each in ranking["attempts"]}
    return {"id": cases[0]["task"], "seconds": round(time.monotonic() - began, 1), "ranking": ranking, "runs": runs}


def pick_half(folder: Path, half: str, sympy: Path, venv: Path) -> None:
    clone = folder / f"clone-{os.getpid()}"
    git(folder, "clone", "-q", "--shared", "--no-checkout", str(sympy), str(clone))
    for task, cases in mixed_tasks(folder, half).items():
        if task not in results_in(folder, f"picks-{half}"):
            result = compare(cases, clone, venv / "bin/python")
            with (folder / f"picks-{half}.jsonl").open("a") as results:
                print(json.dumps(result), file=results)


def chances(cases: list[Json], result: Json) -> dict[str, float]:
    """For each way to pick, the chance of a right patch. Among equals it picks at random."""
    runs = result["runs"]
    ranks = {attempt["ref"]: attempt["rank"] for attempt in result["ranking"]["attempts"]}

    def fails_suite(case: Json) -> bool:
        return not any(check["name"] == "tests" and check["status"] == "passed" for check in runs[case["by"]]["checks"])

    def size(case: Json) -> int:
        return len(re.findall(r"(?m)^[-+](?!-- |\+\+ )", case["patch"]))

    def by_evidence(case: Json) -> tuple[bool, float]:
        run = runs[case["by"]]
        return run["verdict"] != "passed", -run["rating"]["evidence"]

    # The lowest is picked. Over all orders, the first that passes is a random one of those that pass.
    ways: dict[str, Callable[[Json], Any]] = {
        "A random pick": lambda _: 0,
        "The first that passes the suite": fails_suite,
        "The smallest patch": size,
        "The smallest that passes the suite": lambda case: (fails_suite(case), size(case)),
        "The evidence of each run alone": by_evidence,
        "The evidence, with the comparison": lambda case: ranks[case["by"]],
    }
    found = {}
    for name, key in ways.items():
        lowest = min(map(key, cases))
        found[name] = fmean(case["right"] for case in cases if key(case) == lowest)
    return found


def with_interval(values: list[float], sign: str = "") -> str:
    """The mean in points, and the middle 95% of it when the tasks are drawn again."""
    draw = random.Random(0)
    means = sorted(100 * fmean(draw.choices(values, k=len(values))) for _ in range(_RESAMPLES))
    low, high = means[_RESAMPLES // 40], means[-1 - _RESAMPLES // 40]
    return f"{100 * fmean(values):{sign}.1f} ({low:{sign}.0f} to {high:{sign}.0f})"


def report_picks(folder: Path, half: str) -> None:
    results = results_in(folder, f"picks-{half}")
    tasks = {task: cases for task, cases in mixed_tasks(folder, half).items() if task in results}
    rows = [chances(cases, results[task]) for task, cases in tasks.items()]
    print(f"{len(tasks)} tasks, {sum(map(len, tasks.values()))} patches\n")
    print("| Way to pick | Right, % | Over a random pick | Over the first that passes |\n|---|--:|--:|--:|")
    names = list(rows[0]) if rows else []
    for name in names:
        gains = [with_interval([row[name] - row[baseline] for row in rows], "+") for baseline in names[:2]]
        print(f"| {name} | {with_interval([row[name] for row in rows])} | {' | '.join(gains)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=["cases", "run", "report", "pick", "report-picks"])
    parser.add_argument("folder", type=lambda name: Path(name).resolve())
    for name in ("--patches", "--sympy", "--venv"):
        parser.add_argument(name, type=lambda name: Path(name).absolute())
    parser.add_argument("--half", choices=["even", "odd"], default="even")
    options = parser.parse_args()
    if options.step == "cases":
        (options.folder / "cases.json").write_text(json.dumps(list(read_cases(options.patches)), indent=1))
        return
    if options.step == "run":
        run_half(options.folder, options.half, options.sympy, options.venv)
    if options.step == "pick":
        pick_half(options.folder, options.half, options.sympy, options.venv)
    (report_picks if "pick" in options.step else report)(options.folder, options.half)


if __name__ == "__main__":
    main()
