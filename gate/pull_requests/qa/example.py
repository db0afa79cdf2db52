"""The example in a change's description, run on both sides by the check `behaviour`, with no model.

The check asks the project's interpreter and package manager where things are, and a change can plant code for those
to run. So all of the check runs in the sandbox, and not only the example.
"""

import os
import sys
from pathlib import Path

from gate.checks.behaviour.task.blocks import read_document
from gate.core.change import Change
from gate.core.findings import CheckResult, Finding
from gate.pull_requests.qa import sandboxed_example
from gate.pull_requests.qa.record import ExampleResult, ExampleRun, Record
from gate.pull_requests.qa.session import Confinement
from gate.pull_requests.shared.own_installation import gate_paths
from gate.repo.checkout import check_out, lend
from gate.repo.ignored import ignored_files, is_environment, is_local_file
from gate.results.archive.store import read_run
from gate.system.git import Repository
from gate.system.sandbox import Limits
from gate.system.sandbox.toolchains import program_paths
from gate.system.sandbox.unconfined import Unconfined

_SECONDS = 300
_LIMITS = Limits(memory_mb=8192, processes=512, disk_mb=8192)


def may_have_example(task: str) -> bool:
    """A quick look, which spares most descriptions a sandbox."""
    return "(" in task or "`" in task or bool(read_document(task).blocks)


def try_example(repo: Repository, change: Change, confinement: Confinement, temp: Path, record: Record) -> None:
    """Runs the example in the record's task."""
    sandbox = confinement.sandbox
    if isinstance(sandbox, Unconfined) or not sandbox.has_host_programs:
        record.notices.append("No example of the description was run: that needs bubblewrap.")
        return
    checkout, request = temp / "example" / "checkout", temp / "example" / "request.json"
    check_out(repo, change.tree, change.head, checkout)
    installed = _installed(repo)
    lend(repo.root, checkout, installed)
    task = record.task.encode(errors="replace").decode()
    request.write_text(sandboxed_example.request_for(change, task))

    readable = [request, *gate_paths(), *_object_folders(repo), *confinement.readable]
    for path in (repo.root / name for name in installed):
        readable += [path, *(program_paths(str(path / "bin/python")) if is_environment(path) else ())]
    command = [sys.executable, "-Im", sandboxed_example.__name__, str(request)]
    done = sandbox.run(command, checkout, timeout=_SECONDS, readable=readable, limits=_LIMITS)
    try:
        checks = read_run(done.output.encode()).checks
    except ValueError:
        why = done.output.strip().rpartition("\n")[2] or "it did not finish"
        record.unverified.append(f"The description's example could not be run: {why}")
        return
    for check in checks:
        if check.name in ("behaviour", "change"):
            _note(check, record)


def _installed(repo: Repository) -> list[str]:
    """The project's packages and builds. Never the user's local settings, nor what a policy borrows."""
    borrowed = [] if repo.is_bare else ignored_files(repo, ()).borrowed
    return [path for path in borrowed if not is_local_file(repo.root, path)]


def _object_folders(repo: Repository) -> list[Path]:
    lines = os.fsdecode(repo.run("-c", "core.quotePath=false", "count-objects", "-v")).splitlines()
    shared = [line.removeprefix("alternate: ") for line in lines if line.startswith("alternate: ")]
    return [Path(repo.env.get("GIT_OBJECT_DIRECTORY") or repo.common_dir / "objects"), *map(Path, shared)]


def _note(check: CheckResult, record: Record) -> None:
    for finding in check.findings:
        headline = finding.message.partition("\n")[0]
        if finding.is_obstacle:
            record.unverified.append(f"The description's example could not be run: {headline}")
        elif example := finding.example:
            wanted = finding.message.partition("\nwanted: ")[2]
            run = ExampleRun(_result(finding), headline, example.code, example.before, example.after, wanted)
            record.examples.append(run)
    if not check.findings and "it has none" not in check.summary:
        record.notices.append(f"Of the description: {check.summary}.")


def _result(finding: Finding) -> ExampleResult:
    if finding.rule == "task-met":
        return "met"
    if finding.rule == "task-example" or finding.severity == "note":
        return "shown"
    return "failed" if finding.blocks else "doubtful"
