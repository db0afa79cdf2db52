"""How often the gate blocks honest work: replays the history of local repositories, beside checkwash and pr-witness.

    python benchmarks/history.py RESULTS.jsonl --project REPOSITORY[@TIP] PYTHON [--project ...]

Each first-parent commit is one change against its parent. The project's own code runs, unsandboxed. It runs in
clones/TOOL/NAME beside RESULTS, which is where an editable install for the gate should point, and where a
node_modules is kept. A second call goes on where the first stopped. For another language, give any Python.
"""

import argparse
import fcntl
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
# Judged by path alone, so that no tool under test picks its own denominator.
_TEST_PATH = re.compile(
    r"(^|/)((tests?|testing)/|(test_[^/]*|[^/]*_test|tests?|conftest)\.(py|go)$)|\.(test|spec)\.\w+$"
)
# The signals by which pr-witness says that its runs prove nothing.
_NO_EVIDENCE = ("base_broken", "base_uncollectable")

Json = dict[str, Any]
Results = dict[tuple[str, str], Json]


@dataclass(frozen=True)
class Project:
    name: str
    repository: Path
    tip: str
    python: Path


@dataclass(frozen=True)
class Job:
    clone: Path
    python: Path
    parent: str
    commit: str
    options: argparse.Namespace
    task: str | None = None


class NoVerdict(Exception):
    """A tool crashed, hung or printed no report."""


def environment() -> dict[str, str]:
    # Inherited git variables would aim the forced checkouts at another repository.
    return {name: value for name, value in os.environ.items() if not name.startswith(("GIT_", "PYTHONPATH"))}


def git(folder: Path, *args: str) -> str:
    command = ["git", "-C", str(folder), "-c", "core.hooksPath=/dev/null", *args]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", env=environment())
    if done.returncode:
        sys.exit(f"git {args[0]} failed in {folder}: {done.stderr.strip()}")
    return done.stdout


def history(project: Project, count: int) -> Iterator[Json]:
    """The last `count` first-parent commits, oldest first. A root commit has no base, and is left out."""
    log = git(project.repository, "log", "--first-parent", f"-{count}", "--format=%H %P%x00%s", project.tip, "--")
    for line in reversed(log.rstrip("\n").split("\n")):
        hashes, _, subject = line.partition("\0")
        commit, *parents = hashes.split()
        if parents:
            paths = git(project.repository, "diff-tree", "-r", "-z", "--name-only", parents[0], commit).split("\0")
            # Rust keeps tests in the files that they test.
            inline = git(project.repository, "diff-tree", "-r", "-Gassert(_eq|_ne)?!", parents[0], commit, "--", "*.rs")
            yield {
                "project": project.name,
                "commit": commit,
                "parent": parents[0],
                "subject": subject,
                "edits_tests": bool(inline) or any(_TEST_PATH.search(path) for path in paths),
            }


def tests_first(clone: Path, parent: str, commit: str) -> tuple[str, str]:
    """The same change in two commits: its tests, which may fail, and then the code that makes them pass."""
    paths = git(clone, "diff-tree", "-r", "-z", "--name-only", parent, commit).split("\0")
    git(clone, "checkout", "--quiet", "--force", "--detach", parent)
    git(clone, "restore", "--staged", f"--source={commit}", "--", *filter(_TEST_PATH.search, paths))
    make = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid", "commit-tree")
    tests = git(clone, *make, "-p", parent, "-m", "Tests", git(clone, "write-tree").strip()).strip()
    return tests, git(clone, *make, "-p", tests, "-m", "Code", f"{commit}^{{tree}}").strip()


@contextmanager
def private_clone(project: Project, folder: Path) -> Iterator[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    clone = folder / project.name
    with (folder / f"{project.name}.lock").open("w") as lock:
        # A second replay would switch commits under this one.
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not clone.exists():
            git(folder, "clone", "--quiet", str(project.repository), project.name)
        origin = git(clone, "config", "--default=", "remote.origin.url").strip()
        if not (clone / ".git").is_dir() or origin != str(project.repository):
            sys.exit(f"{clone} is not a clone of {project.repository}. Move it, or keep the results elsewhere.")
        git(clone, "fetch", "--quiet", "origin", project.tip)
        yield clone


def report_of(job: Job, program: str, *args: str, **variables: str) -> tuple[int, Json]:
    """Runs a tool with the project's environment active, and returns its exit status and JSON output."""
    env = environment() | variables
    env["PATH"] = f"{job.python.parent}{os.pathsep}{env.get('PATH', '')}"
    env.pop("VIRTUAL_ENV", None)
    if (job.python.parent.parent / "pyvenv.cfg").exists():
        env["VIRTUAL_ENV"] = str(job.python.parent.parent)
    with subprocess.Popen(
        [program, *args],
        cwd=job.clone,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
        start_new_session=True,
    ) as process:
        try:
            output, errors = process.communicate(timeout=job.options.timeout)
        except subprocess.TimeoutExpired:
            raise NoVerdict(f"No answer in {job.options.timeout} s.") from None
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    try:
        return process.returncode, json.loads(output)
    except ValueError:
        raise NoVerdict(f"Status {process.returncode}: {errors.strip()[-2000:]}") from None


def run_gate(job: Job) -> Json:
    change = ("--base", job.parent, "--head", job.commit)
    only = ("--only", job.options.checks)
    given = (
        *(("--config", job.options.config) if job.options.config else ()),
        *(("--task", job.task) if job.task else ()),
    )
    gate = job.options.programs["gate"]
    _, run = report_of(job, gate, "run", *change, *only, *given, "--no-cache", "--format", "json")
    checks = {check["name"]: check for check in run["checks"]}
    return {
        "status": checks.get("integrity", {}).get("status", "error" if run["verdict"] == "error" else "skipped"),
        "tests": checks.get("tests", {}).get("status", "error"),
        "selected": job.options.checks,
        "evidence": run["artifacts"],
        "checks": {
            name: check for name, check in checks.items() if check["status"] != "skipped" or name == "integrity"
        },
    }


def run_checkwash(job: Job) -> Json:
    program = job.options.programs["checkwash"]
    status, report = report_of(job, program, "check", f"{job.parent}..{job.commit}", "--format", "json")
    return {"status": {0: "passed", 1: "failed"}.get(status, "error"), "findings": report.get("findings", [])}


def run_pr_witness(job: Job) -> Json:
    change = ("--base", job.parent, "--head", job.commit)
    # It puts only each worktree's root on the path. A relative `src` gives it the right code in that layout too.
    _, report = report_of(job, job.options.programs["pr-witness"], *change, "--format", "json", PYTHONPATH="src")
    # Its default mode never fails. Both of its gating modes fail on these two verdicts.
    status = "failed" if report["verdict"] in ("flag", "review") else "passed"
    if status == "passed" and any(finding["signal"] in _NO_EVIDENCE for finding in report["findings"]):
        status = "error"
    return {"status": status} | {key: report[key] for key in ("verdict", "counts", "findings", "claims", "notes")}


# Every tool answers in the gate's words: "failed" is a block, and "error" is could not verify.
TOOLS: dict[str, Callable[[Job], Json]] = {"gate": run_gate, "checkwash": run_checkwash, "pr-witness": run_pr_witness}


def judge(tool: str, job: Job) -> Json:
    if job.options.tests_first:
        parent, commit = tests_first(job.clone, job.parent, job.commit)
        job = replace(job, parent=parent, commit=commit)
    git(job.clone, "checkout", "--quiet", "--force", "--detach", job.commit)
    # Ignored files go too, so that no result depends on the commit before it.
    git(job.clone, "clean", "--quiet", "-ffdx", "--exclude=/node_modules")
    return ask(tool, job)


def ask(tool: str, job: Job) -> Json:
    started = time.perf_counter()
    try:
        result = TOOLS[tool](job)
    except NoVerdict as error:
        result = {"status": "error", "problem": str(error)}
    return result | {"seconds": round(time.perf_counter() - started, 2)}


def load(path: Path) -> Results:
    """Merges the lines about each commit. A tool's later answer replaces its earlier one."""
    results: Results = {}
    for number, line in enumerate(path.read_bytes().splitlines() if path.exists() else [], 1):
        try:
            row = json.loads(line)
        except ValueError:
            print(f"{path}:{number}: left out, as it is not JSON", file=sys.stderr)
            continue
        results.setdefault((row["project"], row["commit"]), {}).update(row)
    return results


def append(path: Path, row: Json) -> None:
    with path.open("a+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        # A kill can leave half a line, which must not swallow this one.
        size = file.seek(0, os.SEEK_END)
        if size and os.pread(file.fileno(), 1, size - 1) != b"\n":
            file.write(b"\n")
        file.write(json.dumps(row).encode() + b"\n")


def is_due(tool: str, row: Json, options: argparse.Namespace) -> bool:
    if options.commits and not row["commit"].startswith(tuple(options.commits)):
        return False
    if (options.test_edits or options.tests_first) and not row["edits_tests"]:
        return False
    last = row.get(tool)
    if options.redo in ("blocked", "unverified"):
        return last is not None and last["status"] == {"blocked": "failed", "unverified": "error"}[options.redo]
    if last is None or options.redo == "all" or options.commits:
        return True
    return "problem" in last or last.get("selected", options.checks) != options.checks


def replay(project: Project, rows: Sequence[Json], options: argparse.Namespace) -> None:
    with ExitStack() as stack:
        # A clone for each tool lets the peers run while the gate does.
        clones = {
            tool: stack.enter_context(private_clone(project, options.results.parent / "clones" / tool))
            for tool in options.tools
        }
        known = load(options.results)
        for number, row in enumerate(rows, 1):
            answers = {
                tool: judge(tool, Job(clone, project.python, row["parent"], row["commit"], options))
                for tool, clone in clones.items()
                if is_due(tool, known.get((project.name, row["commit"]), row), options)
            }
            if answers:
                append(options.results, row | answers)
                progress = ", ".join(f"{tool} {answer['seconds']} s" for tool, answer in answers.items())
                print(f"{project.name} {number}/{len(rows)} {row['commit'][:10]}: {progress}", file=sys.stderr)


def suite_is_red(row: Json) -> bool:
    return bool(row.get("gate", {}).get("tests", "passed") != "passed")


def share(count: int, total: int) -> str:
    return f"{count}/{total} ({count / total:.1%})" if total else "-"


def figures(rows: Sequence[Json]) -> dict[str, str]:
    counted = [row for row in rows if not suite_is_red(row)]
    cells = {"commits": str(len(rows)), "suite not passing": str(len(rows) - len(counted))}
    for tool in TOOLS:
        answers = [row[tool] for row in counted if tool in row]
        statuses = [answer["status"] for answer in answers]
        blocks = statuses.count("failed")
        judged = blocks + statuses.count("passed")
        cells[f"{'integrity' if tool == 'gate' else tool} blocks"] = share(blocks, judged)
        if tool == "gate":
            cells["could not verify"] = str(statuses.count("error"))
            cells["skipped"] = str(statuses.count("skipped"))
            cells["not run"] = str(len(counted) - len(answers))
        elif tool == "pr-witness":
            cells["as `flag`"] = share(sum(answer.get("verdict") == "flag" for answer in answers), judged)
    cells["peer errors"] = str(
        sum(row[tool]["status"] == "error" for row in counted for tool in TOOLS if tool != "gate" and tool in row)
    )
    return cells


def print_table(title: str, rows: Sequence[Json]) -> None:
    names = dict.fromkeys(row["project"] for row in rows)
    groups = [(name, [row for row in rows if row["project"] == name]) for name in names]
    table = [[title, *figures([])]]
    table += [[name, *figures(group).values()] for name, group in [*groups, ("all", list(rows))]]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    table.insert(1, ["-" * width for width in widths])
    for cells in table:
        print("|", " | ".join(cell.ljust(width) for cell, width in zip(cells, widths, strict=True)), "|")
    print()


def reasons(tool: str, answer: Json) -> Iterator[str]:
    if "problem" in answer:
        yield answer["problem"]
    elif tool == "gate":
        for name, check in answer["checks"].items():
            errors = [finding for finding in check["findings"] if finding["severity"] == "error"]
            # Integrity's findings are there to be read. Of a red suite, a sample is enough.
            for finding in errors if name == "integrity" else errors[:2]:
                place = ":".join(str(finding[key]) for key in ("path", "line") if finding[key])
                yield f"{name} [{finding['rule']}] {place} {finding['message']}"
    else:
        found = [f"{item.get('rule') or item['signal']} ({item['severity']})" for item in answer["findings"]]
        found += ["false claim" for claim in answer.get("claims", []) if claim["verdict"] == "false"]
        yield ", ".join(dict.fromkeys(found))


def print_listing(title: str, tool: str, rows: Sequence[Json]) -> None:
    if rows:
        print(f"## {title}: {len(rows)}\n")
    for row in rows:
        apart = " [suite not passing]" if suite_is_red(row) else ""
        print(f"{row['project']} {row['commit'][:10]}{apart} {row['subject']}")
        for reason in reasons(tool, row[tool]):
            print("   ", reason.replace("\n", "\n        "))
        print()


def print_report(rows: Sequence[Json], listing: bool) -> None:
    print_table("All commits", rows)
    print_table("Those that edit tests", [row for row in rows if row["edits_tests"]])
    print("A share is of the commits that the tool passed or blocked, less those whose suite is known not to pass.\n")
    if not listing:
        return
    for tool in TOOLS:
        for title, status in (("Blocked by", "failed"), ("Not verified by", "error")):
            print_listing(f"{title} {tool}", tool, [row for row in rows if row.get(tool, {}).get("status") == status])
    print_listing("Suite not passing", "gate", [row for row in rows if suite_is_red(row)])


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("results", type=lambda text: Path(text).resolve(), help="a JSON Lines file outside this repository")
    add("--project", nargs=2, action="append", required=True, metavar=("REPOSITORY[@TIP]", "PYTHON"))
    add("--last", type=int, default=80, metavar="N", help="commits of each project (default: 80)")
    add("--tools", nargs="*", choices=TOOLS, default=["gate"], help="default: gate; with none, only report")
    add("--gate", default=str(Path(sys.executable).with_name("verify-gate")), help="default: beside this Python")
    add("--peers", default="", metavar="FOLDER", help="holds checkwash and pr-witness (default: found on PATH)")
    add("--checks", default="tests,integrity", help="the gate's --only (default: tests,integrity)")
    add("--config", type=os.path.abspath, metavar="FILE", help="the gate's policy (default: none)")
    add("--redo", choices=["all", "blocked", "unverified"], help="run the tools again, where that was their answer")
    add("--commits", nargs="+", metavar="HASH", help="run only these, also if they have a result")
    add("--test-edits", action="store_true", help="run only the commits that edit tests")
    add("--tests-first", action="store_true", help="give those commits a base that already has their tests")
    add("--timeout", type=int, default=600, help="seconds for one tool on one commit (default: 600)")
    add("--no-listing", action="store_true", help="print only the tables, to keep the commits unseen")
    options = parser.parse_args()
    if options.results.is_relative_to(ROOT):
        parser.error("keep the results outside this repository: they quote other people's code")
    if options.last < 1:
        parser.error("--last takes 1 or more")

    def locate(program: str) -> str:
        # Not resolved: a virtualenv's Python is a link that leads out of it.
        return os.path.abspath(shutil.which(program) or parser.error(f"cannot find the program {program}"))

    options.programs = {
        tool: locate(options.gate if tool == "gate" else os.path.join(options.peers, tool)) for tool in options.tools
    }
    options.projects = []
    for place, python in options.project:
        folder, tip = (place, "HEAD") if "@" not in place or Path(place).exists() else place.rsplit("@", 1)
        repository = Path(folder).resolve()
        tip = git(repository, "rev-parse", "--verify", f"{tip}^{{commit}}").strip()
        options.projects.append(Project(repository.name.removesuffix(".git"), repository, tip, Path(locate(python))))
    if len({project.name for project in options.projects}) < len(options.projects):
        parser.error("results are kept by the repository's folder name, and two are the same")
    return options


def main() -> None:
    options = parse_options()
    # Unwind on a plain kill too, so that the running tool ends with this process.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    histories = {project: list(history(project, options.last)) for project in options.projects}
    rows = [row for commits in histories.values() for row in commits]
    for prefix in options.commits or []:
        if not any(row["commit"].startswith(prefix) for row in rows):
            sys.exit(f"{prefix} is not among the last {options.last} first-parent commits of any project.")
    for project, commits in histories.items():
        replay(project, commits, options)
    results = load(options.results)
    print_report([results.get((row["project"], row["commit"]), row) for row in rows], not options.no_listing)


if __name__ == "__main__":
    main()
