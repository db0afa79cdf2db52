"""The `gate` automation: it fetches with the forge's token, and runs the gate in a sandbox without it."""

import json
import os
import sys
import tempfile
from dataclasses import asdict, replace
from pathlib import Path

import msgspec

from gate.core.errors import CannotVerify
from gate.core.findings import Finding
from gate.core.run import EXIT_STATUS, Run, Verdict
from gate.core.text import load_json
from gate.core.waiver import LABEL_PREFIX
from gate.forges.ci import HOW_TO_WAIVE_IN_QUEUE
from gate.forges.linked_issues import task_of
from gate.forges.protocol import Forge, PullRequest
from gate.forges.waiver_labels import waivers_on
from gate.pull_requests.service import sandboxed_gate
from gate.pull_requests.service.config import Automation
from gate.pull_requests.service.job_files import Ending, JobRequest, State
from gate.pull_requests.service.queued_jobs import queued_change
from gate.pull_requests.service.sandboxed_gate import Failure, GateRequest
from gate.pull_requests.shared.own_installation import gate_paths
from gate.repo.checkout import check_out
from gate.repo.pulls import pull_change, why_untrusted
from gate.results.archive.store import read_run
from gate.results.reports.text import render
from gate.results.reports.wording import place
from gate.system.git import Repository
from gate.system.sandbox import require_sandbox
from gate.system.sandbox.base import Finished, Sandbox

_STATES: dict[Verdict, State] = {"passed": "success", "blocked": "failure", "error": "broken"}
_VERDICTS: dict[Verdict, str] = {"passed": "Passed", "blocked": "Blocked", "error": "Could not verify"}
_MOST_QUOTED = 2000


def run_gate(repo: Repository, forge: Forge, request: JobRequest) -> Ending:
    sandbox = require_sandbox("The service never runs the gate outside one.")
    if request.queue_branch:
        # It takes write access to queue a pull request, so its code runs wherever it came from.
        change, pulls = queued_change(repo, forge, request)
        # Each pull request has answered to its own task already, and a task lifts no block.
        task, how_to_waive = "", HOW_TO_WAIVE_IN_QUEUE
    else:
        pull = _trusted_pull(forge, request)
        change, pulls = pull_change(repo, forge, pull), [pull]
        task, how_to_waive = task_of(forge, pull), f"add the label `{LABEL_PREFIX}ID` to the pull request"
    waivers = tuple(waiver for each in pulls for waiver in waivers_on(forge, each)[0])
    temp = Path(tempfile.mkdtemp()).resolve()
    checkout = temp / request.repository.partition("/")[2] / "checkout"
    check_out(repo, change.tree, request.head, checkout)
    request_file = temp / "gate request.json"  # No repository's name has a space, so this is not the checkout's folder.
    request_file.write_text(json.dumps(asdict(GateRequest(str(change.base), request.head, waivers, task))))

    done = _run_in(sandbox, repo, checkout, request_file, request.automation)

    run = _read_run(done)
    if EXIT_STATUS[run.verdict] != done.status or run.tree not in (change.tree, None, ""):
        raise CannotVerify("The gate's report does not fit its exit status or this commit.", "Ask for it again.")
    # The sandbox's evidence is gone by now, and here a waiver is a label.
    shown = replace(run, artifacts=None, how_to_waive=how_to_waive)
    return Ending(_STATES[run.verdict], _summary(run), render(shown), cost=0)


def _trusted_pull(forge: Forge, request: JobRequest) -> PullRequest:
    pull = forge.pull(request.number)
    if pull.head != request.head:
        raise CannotVerify("The head has moved.", "The new commit gets a job of its own.")
    if why := why_untrusted(forge, pull, is_vouched_for=request.is_trusted):
        way = "Push it to a branch of this repository." if pull.is_fork else "Someone with write access can ask for it."
        raise CannotVerify(f"Not run: {why}.", way)
    return pull


def _run_in(sandbox: Sandbox, repo: Repository, checkout: Path, request_file: Path, automation: Automation) -> Finished:
    readable = [repo.common_dir / "objects", request_file]
    program = ["verify-gate-sandboxed"]
    if sandbox.has_host_programs:
        readable += gate_paths()
        program = [sys.executable, "-Im", sandboxed_gate.__name__]
    passed = {name: os.environ[name] for name in automation.pass_env if name in os.environ}
    done = sandbox.run(
        [*program, str(request_file)],
        checkout,
        timeout=automation.timeout_minutes * 60,
        env={"CI": "true"} | passed,
        readable=[*readable, *map(Path, automation.readable)],
        network=automation.network,
    )
    if done.status is None:
        raise CannotVerify(f"The gate took over {automation.timeout_minutes:g} minutes.", "Raise `timeout_minutes`.")
    return done


def _read_run(done: Finished) -> Run:
    try:
        return read_run(done.output.encode())
    except ValueError:
        failure = _read_failure(done)
    raise CannotVerify(failure.cause, failure.next_step)


def _read_failure(done: Finished) -> Failure:
    try:
        return msgspec.convert(load_json(done.output), Failure)
    except (ValueError, msgspec.ValidationError):  # The gate was killed, or the sandbox could not start it.
        cause = done.output.strip()[-_MOST_QUOTED:] or f"The gate ended with status {done.status}."
        return Failure(cause, "Ask for it again. A container's image needs the service's release of verify-gate.")


def _summary(run: Run) -> str:
    findings = [finding for check in run.checks for finding in check.findings]
    summary = _VERDICTS[run.verdict]
    waived = [finding for finding in findings if finding.waiver]
    if waived:
        summary += f", with {len(waived)} waived"
    if run.verdict == "passed" and any(finding.rule == "merge-conflict" for finding in findings):
        summary += ", but it conflicts with its target, so their merge is untested"
    errors = [finding for finding in findings if finding.severity == "error"]
    if errors:
        summary += f": {_status_line(errors[0])}"
    return summary


def _status_line(finding: Finding) -> str:
    """With the id before the message, which a forge cuts short."""
    label = "" if finding.is_obstacle else f"(id {finding.id})"
    return " ".join(filter(None, (place(finding), f"[{finding.rule}]", label, finding.message)))
