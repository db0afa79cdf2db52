"""The worker's side of a job's process: its environment, its start and end, and what it leaves behind."""

import os
import re
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from gate.core.text import decode
from gate.core.words import ends
from gate.forges.servers import Server
from gate.forges.tokens import TOKEN_VARIABLE
from gate.pull_requests.service import job_process
from gate.pull_requests.service.config import ACCEPT_LABEL
from gate.pull_requests.service.job_files import Ending, JobRequest, read_ending, write_request
from gate.pull_requests.service.jobs import Job
from gate.system.git import LOCAL_VARIABLES
from gate.system.llm.budget import SPENDING_VARIABLE
from gate.system.reaper import signal_group

# The service's own secrets, other tokens, and whatever CI run the service itself may be part of.
_WITHHELD = re.compile(r"VERIFY_GATE_(?!SANDBOX_IMAGE$).*|(GH|GITHUB|GITEA|FORGEJO|GITLAB|DBOS|CI)_.*|PG[A-Z]+")
_GRACE_SECONDS = 2
_LOG_FILE = "log"
_MOST_DETAIL = 20_000


def request_for(job: Job, server: Server, allowance: float) -> JobRequest:
    return JobRequest(
        automation=job.automation,
        forge_kind=server.kind,
        forge_url=server.web,
        repository=job.repository,
        number=job.number,
        head=job.head,
        is_trusted=job.is_trusted,
        accepts_scenarios=ACCEPT_LABEL in job.grants,
        allowance=allowance,
        queue_branch=job.queue_branch,
    )


def environment_for(token: str, temp: Path, passed: Sequence[str] = ()) -> dict[str, str]:
    kept = {
        name: value for name, value in os.environ.items() if not (_WITHHELD.fullmatch(name) or name in LOCAL_VARIABLES)
    }
    kept |= {name: os.environ[name] for name in passed if name in os.environ}
    return kept | {TOKEN_VARIABLE: token, "TMPDIR": str(temp), SPENDING_VARIABLE: str(temp / "spent")}


def spent_so_far(temp: Path) -> float | None:
    """By a job that was cut off, with its unanswered calls at their dearest. None when that is not known."""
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
def started(request: JobRequest, clone: Path, env: dict[str, str], temp: Path, until: float) -> Iterator[Child]:
    """The process lives until that moment, unless it is allowed longer. On leaving, it has ended."""
    write_request(temp, request)
    theirs, ours = os.pipe()
    os.set_blocking(ours, False)
    with open(theirs), open(ours, "w"), (temp / _LOG_FILE).open("wb") as log:
        process = subprocess.Popen(
            [sys.executable, "-Pm", job_process.__name__, str(theirs), str(until), str(temp)],
            cwd=clone,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[theirs],
            # Not a session of its own: Linux shares the processor out by session, and `nice` would do nothing.
            process_group=0,
        )
        child = Child(process, ours)
        try:
            yield child
        finally:
            if child.process.poll() is None:
                child.process.terminate()  # Lets it tidy up.
                if not child.has_ended(_GRACE_SECONDS):
                    signal_group(child.process.pid, signal.SIGKILL)
                    child.process.wait()


def ending_of(status: int, temp: Path) -> Ending:
    """Of a process that has ended. Where it gave no detail, the end of its log is shown."""
    ending = read_ending(temp) or Ending("broken", f"It ended with status {status} and no verdict")
    if ending.detail:
        return ending
    with (temp / _LOG_FILE).open("rb") as log:
        log.seek(max(os.fstat(log.fileno()).st_size - _MOST_DETAIL, 0))
        return ending._replace(detail=decode(log.read()))


def shortened(ending: Ending) -> Ending:
    return ending._replace(summary=ending.summary[:500], detail=ends(ending.detail, _MOST_DETAIL))
