"""The action's main step: review the event's pull request, then write the step's outputs."""

import json
import os
import sys
import tempfile
from contextlib import redirect_stdout
from pathlib import Path

from gate.cli import main as verify_gate
from gate.forges.ci.github_actions import event, some_commit
from gate.system.git import create_bare

CHANGES_REQUESTED = 1


def given(name: str) -> str:
    return os.environ.get(f"VERIFY_GATE_INPUT_{name.upper().replace('-', '_')}", "").strip()


def options() -> list[str]:
    words = [
        f"--{name}={given(name)}" for name in ("acp", "max-budget", "timeout-minutes", "max-iterations") if given(name)
    ]
    for name in ("sarif", "gate"):
        words += (f"--{name}={Path(line.strip()).absolute()}" for line in given(name).splitlines() if line.strip())
    if (os.environ.get("LLM_API_KEY") or os.environ.get("LLM_BASE_URL")) and not given("acp"):
        words.append(f"--model={given('model')}")
    if event("action") in ("labeled", "review_requested") and event("sender", "id") != event(
        "pull_request", "user", "id"
    ):
        words += ["--trust", f"--expect-head={event('pull_request', 'head', 'sha') or ''}"]
    head, base = (event("pull_request", side, "repo", "id") for side in ("head", "base"))
    if head != base:
        print("::notice title=verify-gate review::A fork's run may not post, so the review is in the job's summary.")
        words.append("--dry-run")
    return words


def main() -> int:
    folder = Path(tempfile.mkdtemp(prefix="verify-gate-review-", dir=os.environ["RUNNER_TEMP"]))
    report = folder / "review.json"
    words = ["review", "--pr", "--format=json", f"--summary={os.environ['GITHUB_STEP_SUMMARY']}", *options()]
    if not Path(".git").exists():
        create_bare(folder / "objects.git", some_commit())
        os.chdir(folder / "objects.git")
        os.environ["GIT_DIR"] = str(folder / "objects.git")  # Git 3 uses a bare repository only where it is named.
    with report.open("w", encoding="utf-8") as file, redirect_stdout(file):
        status = verify_gate(words)
    if report.stat().st_size:
        with open(os.environ["GITHUB_OUTPUT"], "a", encoding="utf-8") as file:
            file.write(f"verdict={json.loads(report.read_bytes())['verdict']}\nreport={report}\n")
    if status > CHANGES_REQUESTED:
        print(
            "::error title=verify-gate review::The review is partial, or did not run. The log and the summary say why."
        )
    # A request for changes is the review's to make. The job has done its work.
    return status if status > CHANGES_REQUESTED else 0


if __name__ == "__main__":
    sys.exit(main())
