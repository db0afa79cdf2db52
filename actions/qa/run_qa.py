"""The action's main step: run QA on the event's pull request, then write the job summary and the step's outputs."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from gate.core.nested import dig
from gate.forges.ci.github_actions import event, some_commit
from gate.results.reports.wording import printable
from gate.system.git import create_bare

# Workflows name it with a key that may be empty, as for a fork, and then expect QA to run without a model.
FIRST_DEFAULT_MODEL = "anthropic/claude-sonnet-4-5-20250929"
LABELS = ("qa-this", "qa-accept")
MISUSE, COULD_NOT_VERIFY = 2, 3


def given(name: str) -> str:
    return os.environ.get(f"VERIFY_GATE_INPUT_{name.upper().replace('-', '_')}", "").strip()


def was_asked_for() -> bool:
    """By somebody other than the author: labelling and requesting a review both take a role in the repository."""
    if event("sender", "login") in (None, event("pull_request", "user", "login")):
        return False
    if event("action") == "label_updated":  # Gitea does not say which label it was.
        return any(dig(label, "name") in LABELS for label in event("pull_request", "labels") or [])
    return bool(
        event("action") == "review_requested" or (event("action") == "labeled" and event("label", "name") in LABELS)
    )


def options() -> list[str]:
    valued = ("base-url", "price", "max-budget", "timeout-minutes", "max-iterations")
    words = [f"--{name}={given(name)}" for name in valued if given(name)]
    words += [f"--{name}" for name in ("accept-scenarios", "disposable") if given(name).lower() == "true"]
    words += [f"--pass-env={name}" for name in given("pass-env").replace(",", " ").split()]
    can_be_called = os.environ.get("LLM_API_KEY") or given("base-url") or given("model") != FIRST_DEFAULT_MODEL
    if given("model") and can_be_called:
        words.append(f"--model={given('model')}")
    if given("skills"):
        words.append(f"--skills={Path(given('skills')).absolute()}")
    server, repository, run = (os.environ.get(f"GITHUB_{name}") for name in ("SERVER_URL", "REPOSITORY", "RUN_ID"))
    if server and repository and run:
        words.append(f"--evidence-url={server}/{repository}/actions/runs/{run}")
    trust = ["--trust", f"--expect-head={event('pull_request', 'head', 'sha') or ''}"]
    return words + trust if was_asked_for() else words


def run_qa(evidence: Path) -> int:
    # QA fetches what it needs, so the job needs no checkout, and no checkout can affect it.
    with tempfile.TemporaryDirectory(prefix="verify-gate-qa-", dir=os.environ["RUNNER_TEMP"]) as clone:
        create_bare(Path(clone), some_commit())
        env = os.environ | {"GIT_DIR": clone}  # Git 3 uses a bare repository only where it is named.
        command = [sys.executable, "-I", "-m", "gate", "qa", "--pr", f"--artifacts={evidence}", *options()]
        qa = subprocess.Popen(command, cwd=clone, env=env, stdin=subprocess.DEVNULL)
        # A cancelled job signals this process only, and QA has servers to stop.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda received, _: qa.send_signal(received))
        return qa.wait()


def tell(level: str, title: str, message: str) -> None:
    print(f"::{level} title={title}::{printable(message).replace('%', '%25')}")


def append(variable: str, text: str) -> None:
    with open(os.environ[variable], "a", encoding="utf-8") as file:
        file.write(text)


def main() -> int:
    if os.environ.get("GITHUB_EVENT_NAME") == "pull_request_target":
        tell("error", "QA refused", "QA runs the pull request's code. Use pull_request, not pull_request_target.")
        return MISUSE
    evidence = Path(tempfile.mkdtemp(prefix="verify-gate-qa-record-", dir=os.environ["RUNNER_TEMP"]))
    status = run_qa(evidence)
    if not (evidence / "record.json").exists():
        message = "QA ended without a report. The log of the step 'Run QA' says why."
        tell("error", "QA could not verify", message)
        append("GITHUB_STEP_SUMMARY", f"{message}\n")
        return MISUSE if status == MISUSE else COULD_NOT_VERIFY
    record = json.loads((evidence / "record.json").read_bytes())
    if record["verdict"] != "pass":
        tell("error" if status else "notice", f"QA {record['verdict'].replace('_', ' ')}", record["reason"])
    outputs = {
        "verdict": record["verdict"],
        "cost": record["cost"],
        "evidence": evidence,
        "artifact-name": evidence.name,
    }
    append("GITHUB_OUTPUT", "".join(f"{name}={value}\n" for name, value in outputs.items()))
    append("GITHUB_STEP_SUMMARY", (evidence / "report.md").read_text(encoding="utf-8"))
    return status


if __name__ == "__main__":
    sys.exit(main())
