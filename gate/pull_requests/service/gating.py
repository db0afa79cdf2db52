"""The `gate` automation, as a job's process: it fetches with the token, and runs the gate in a sandbox without it."""

import argparse
import json
import os
import re
import sys
import tempfile
from pathlib import Path

import gate
from gate.core.errors import CannotVerify, GateError
from gate.core.findings import Finding
from gate.core.run import EXIT_STATUS, Run
from gate.forges.ci import LABEL_PREFIX, how_to_waive
from gate.forges.connection import connect
from gate.forges.protocol import Forge, PullRequest
from gate.repo.checkout import check_out
from gate.repo.pulls import pull_change, why_untrusted
from gate.results.archive.store import read_run
from gate.results.reports.text import render
from gate.results.reports.wording import place
from gate.system.git import Repository
from gate.system.sandbox import require_sandbox

# The sandbox joins both streams, and only one of them is JSON.
_JSON_OR_ERRORS = '"$@" >/tmp/.run 2>/tmp/.errors; status=$?; grep "" /tmp/.run || cat /tmp/.errors; exit $status'
_START = "import sys; from gate.cli import main; sys.exit(main())"


def main(words: list[str]) -> int:
    parser = argparse.ArgumentParser()
    for name in ("repo", "forge", "forge-url", "head"):
        parser.add_argument(f"--{name}")
    parser.add_argument("--pr", type=int)
    parser.add_argument("--timeout-minutes", type=float)
    for name in ("trust", "network"):
        parser.add_argument(f"--{name}", action="store_true")
    for name in ("pass-env", "readable"):
        parser.add_argument(f"--{name}", action="append", default=[])
    try:
        run = _verify(parser.parse_args(words))
    except GateError as error:
        print(f"verify-gate: {error.cause}\n  next: {error.next_step}", file=sys.stderr)
        return error.exit_status
    print(json.dumps({"verdict": run.verdict, "cost": 0} | _description(run)))
    return EXIT_STATUS[run.verdict]


def _verify(args: argparse.Namespace) -> Run:
    repo = Repository.find(Path.cwd())
    forge = connect(repo, args.repo, args.forge, args.forge_url)
    pull = forge.pull(args.pr)
    if pull.head != args.head:
        raise CannotVerify("The head has moved.", "The new commit gets a job of its own.")
    if why := why_untrusted(forge, pull, is_vouched_for=args.trust):
        way = "Push it to a branch of this repository." if pull.is_fork else "Someone with write access can ask for it."
        raise CannotVerify(f"Not run: {why}.", way)
    sandbox = require_sandbox("The service never runs the gate outside one.")
    change = pull_change(repo, forge, pull)
    temp = Path(tempfile.mkdtemp()).resolve()
    folder = temp / args.repo.partition("/")[2] / "checkout"
    check_out(repo, change.tree, pull.head, folder)
    readable, program = [repo.common_dir / "objects", event := temp / "event.json"], ["verify-gate"]
    if sandbox.has_host_programs:
        readable += [Path(gate.__file__).parent, *_installation()]
        program = [sys.executable, "-Ic", _START]
    options = [f"--base={pull.base}", f"--head={pull.head}", "--no-cache", "--format=json"]
    passed = {name: os.environ[name] for name in args.pass_env if name in os.environ}
    done = sandbox.run(
        ["/bin/sh", "-c", _JSON_OR_ERRORS, "sh", *program, "run", *options],
        folder,
        timeout=args.timeout_minutes * 60,
        env={"CI": "true"} | passed | _waivers(forge, pull, event),
        readable=[*readable, *map(Path, args.readable)],
        network=args.network,
    )
    if done.status is None:
        raise CannotVerify(f"The gate took over {args.timeout_minutes:g} minutes.", "Raise `timeout_minutes`.")
    try:
        run = read_run(done.output.encode())
    except ValueError:
        said = done.output.strip().removeprefix("verify-gate: ")[-2000:]
        raise CannotVerify(said or f"The gate ended with status {done.status}.", "Ask for it again.") from None
    if EXIT_STATUS[run.verdict] != done.status or run.tree not in (change.tree, None, ""):
        raise CannotVerify("The gate's report does not fit its exit status or this commit.", "Ask for it again.")
    return run


def _installation() -> list[Path]:
    """This Python, without whatever else is kept beside it."""
    prefixes = map(Path, {sys.prefix, sys.base_prefix})
    return [prefix / part for prefix in prefixes for part in ("bin", "lib", "lib64", "pyvenv.cfg")]


def _waivers(forge: Forge, pull: PullRequest, event: Path) -> dict[str, str]:
    """The labels are checked out here, where the token is. The gate gets them as from a run started by hand."""
    askers = {label: forge.labelled_by(pull.number, label) for label in pull.labels if label.startswith(LABEL_PREFIX)}
    people = {label: who for label, who in askers.items() if who and who != forge.me() and forge.may_write(who)}
    if not people:
        return {}
    event.write_text(json.dumps({"sender": {"type": "User", "login": ", ".join(sorted(set(people.values())))}}))
    return {
        "GITHUB_EVENT_NAME": "workflow_dispatch",
        "GITHUB_EVENT_PATH": str(event),
        "VERIFY_GATE_WAIVE": " ".join(people),
        "VERIFY_GATE_REASON": "label on the pull request",
    }


def _description(run: Run) -> dict[str, str]:
    findings = [finding for check in run.checks for finding in check.findings]
    errors = [_status_line(each) for each in findings if each.severity == "error"]
    verdict = {"passed": "Passed", "blocked": "Blocked", "error": "Could not verify"}[run.verdict]
    if waived := sum(bool(each.waiver) for each in findings):
        verdict += f", with {waived} waived"
    # The sandbox's evidence is gone by now, and here a waiver is a label.
    report = re.sub(r"(?m)^evidence: .*\n?", "", render(run))
    report = report.replace(how_to_waive(), f"add the label `{LABEL_PREFIX}ID` to the pull request")
    return {"status_line": f"{verdict}: {errors[0]}" if errors else verdict, "detail": report}


def _status_line(finding: Finding) -> str:
    """With the id before the message, which a forge cuts short."""
    label = "" if finding.is_obstacle else f"(id {finding.id})"
    return " ".join(filter(None, (place(finding), f"[{finding.rule}]", label, finding.message)))
