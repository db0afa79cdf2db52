"""A job's command: its words, its environment, its process, and what its output means."""

import json
import math
import os
import re
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from gate.core.words import ends
from gate.forges.servers import Server
from gate.forges.tokens import TOKEN_VARIABLE
from gate.pull_requests.service import job_process
from gate.pull_requests.service.config import ACCEPT_LABEL
from gate.pull_requests.service.jobs import Ending, Job, State
from gate.system.git import LOCAL_VARIABLES
from gate.system.llm import SPENDING_VARIABLE
from gate.system.reaper import signal_group

# The service's own secrets, other tokens, and whatever CI run the service itself may be part of.
_WITHHELD = re.compile(r"VERIFY_GATE_(?!SANDBOX_IMAGE$).*|(GH|GITHUB|GITEA|FORGEJO|GITLAB|DBOS|CI)_.*|PG[A-Z]+")
_STATES: dict[int | None, State] = {0: "success", 1: "failure"}
_VERDICTS = {
    "approve": "Approved",
    "comment": "Reviewed, and nothing blocks",
    "request_changes": "Changes requested",
    "pass_with_issues": "Pass with issues",
}
_GRACE_SECONDS = 2
_MOST_OUTPUT = 32 << 20
_MOST_DETAIL = 20_000


def command_for(job: Job, server: Server, allowance: float) -> list[str]:
    """The module whose `main` runs it, and its arguments."""
    automation = job.automation
    words = [f"--pr={job.number}", f"--repo={job.repository}", f"--forge={server.kind}", f"--forge-url={server.web}"]
    words += [f"--timeout-minutes={automation.timeout_minutes}", *(["--trust"] if job.is_trusted else [])]
    words += [f"--pass-env={name}" for name in automation.pass_env]
    words += [f"--readable={path}" for path in automation.readable]
    if job.kind == "gate":
        return [f"{__package__}.gating", *words, f"--head={job.head}", *(["--network"] if automation.network else [])]
    words += [f"--expect-head={job.head}", *(["--accept-scenarios"] if ACCEPT_LABEL in job.grants else [])]
    options = {"model": automation.model, "base-url": automation.base_url, "max-budget": allowance, "format": "json"}
    return ["gate.cli", job.kind, *words, *(f"--{name}={value}" for name, value in options.items() if value)]


def environment_for(token: str, temp: Path, passed: Sequence[str] = ()) -> dict[str, str]:
    kept = {
        name: value for name, value in os.environ.items() if not (_WITHHELD.fullmatch(name) or name in LOCAL_VARIABLES)
    }
    kept |= {name: os.environ[name] for name in passed if name in os.environ}
    return kept | {TOKEN_VARIABLE: token, "TMPDIR": str(temp), SPENDING_VARIABLE: str(temp / "spent")}


def spent_so_far(temp: Path) -> float | None:
    """By a command that was cut off, with its unanswered calls at their dearest. None when that is not known."""
    try:
        return float((temp / "spent").read_text())
    except FileNotFoundError:
        return 0
    except (OSError, ValueError):
        return None


class Child:
    def __init__(self, process: subprocess.Popen[bytes], pipe: int) -> None:
        self.process, self._pipe = process, pipe

    def allow_until(self, moment: float) -> None:
        with suppress(OSError):
            os.write(self._pipe, f"{moment}\n".encode())

    def has_ended(self, within: float) -> bool:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(within)
        return self.process.returncode is not None


@contextmanager
def job_process_for(command: list[str], folder: Path, env: dict[str, str], temp: Path, until: float) -> Iterator[Child]:
    """Its output goes to files in `temp`. On leaving, it has ended."""
    theirs, ours = os.pipe()
    os.set_blocking(ours, False)
    with open(theirs), open(ours, "w"), (temp / "out").open("wb") as out, (temp / "err").open("wb") as err:
        words = [sys.executable, "-Pm", job_process.__name__, str(theirs), str(until), *command]
        streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": err, "pass_fds": [theirs]}
        # Not a session of its own: Linux shares the processor out by session, and `nice` would do nothing.
        child = Child(subprocess.Popen(words, cwd=folder, env=env, process_group=0, **streams), ours)
        try:
            yield child
        finally:
            if child.process.poll() is None:
                child.process.terminate()  # Lets it tidy up.
                if not child.has_ended(_GRACE_SECONDS):
                    signal_group(child.process.pid, signal.SIGKILL)
                    child.process.wait()


def read_ending(status: int | None, temp: Path) -> Ending:
    """An exit status counts only beside a verdict: Python also ends with 1 when it crashes."""
    try:
        with (temp / "out").open("rb") as file:
            report = json.loads(file.read(_MOST_OUTPUT))
        verdict, cost = str(report["verdict"]), report.get("cost")
    except (ValueError, LookupError, TypeError, RecursionError):
        with (temp / "err").open("rb") as file:
            file.seek(max(os.fstat(file.fileno()).st_size - _MOST_DETAIL, 0))
            said = file.read().decode(errors="replace")
        causes = re.findall(r"^verify-gate[ a-z]*: (.*)", said, re.M)
        summary = causes[-1] if causes else f"It ended with status {status} and no verdict"
        return Ending("broken", summary, said, 0 if status == 2 else None)  # Misuse is found before any call.
    is_cost = isinstance(cost, int | float) and math.isfinite(cost) and cost >= 0
    # QA that turned a pull request away ends with 0 too, having looked at no tree.
    state = "broken" if verdict == "skipped" and not report.get("tree") else _STATES.get(status, "broken")
    reasons = report.get("gaps") or [report.get("reason")]  # The review's, or QA's.
    words = "Partial" if state == "broken" and report.get("partial") else _VERDICTS.get(verdict, verdict.capitalize())
    summary = report.get("status_line") or ": ".join(str(part) for part in (words, reasons[0]) if part)
    detail = report.get("detail") or json.dumps(report, indent=2, ensure_ascii=False)
    return Ending(state, str(summary), str(detail), cost if is_cost else None)


def shortened(ending: Ending) -> Ending:
    return ending._replace(summary=ending.summary[:500], detail=ends(ending.detail, _MOST_DETAIL))
