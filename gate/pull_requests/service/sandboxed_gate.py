"""The gate's run inside a job's sandbox. It has no token, so the waivers come checked, in its request.

It prints the run as JSON, or else a `Failure`. In a container it is the program `verify-gate-sandboxed`.
"""

import json
import os
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

import msgspec

from gate.core.errors import GateError
from gate.core.run import EXIT_STATUS, Origin, Run
from gate.core.text import load_json
from gate.core.waiver import Waiver
from gate.engine.verify import Options, verify
from gate.repo.base import find_base
from gate.repo.changes import commit_change
from gate.results.reports import render
from gate.system.git import Repository


@dataclass(frozen=True)
class GateRequest:
    base: str
    head: str
    waivers: tuple[Waiver, ...]
    description: str = ""


@dataclass(frozen=True)
class Failure:
    cause: str
    next_step: str


def main() -> int:
    """Its one argument is a file that holds the `GateRequest`."""
    if len(sys.argv) != 2 or not os.path.isfile(sys.argv[1]):
        print("Only `verify-gate serve` starts this program. Use `verify-gate run`.", file=sys.stderr)
        return 2
    # The sandbox joins both streams, and progress would spoil the JSON.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    try:
        run = _verify(msgspec.convert(load_json(Path(sys.argv[1]).read_bytes()), GateRequest))
    except GateError as error:
        failure = Failure(error.cause, error.next_step)
    except Exception as error:
        failure = Failure(f"{type(error).__name__}: {error}", "This is a bug in verify-gate: report it.")
    else:
        sys.stdout.write(render(run, "json"))
        return EXIT_STATUS[run.verdict]
    print(json.dumps(asdict(failure)))
    return EXIT_STATUS["error"]


def _verify(request: GateRequest) -> Run:
    repo = Repository.find(Path.cwd())
    origin = Origin(description=request.description or None)
    # Its status allows the merge. The action tests the merge itself, and so blocks a red one too.
    options = Options(use_cache=False, waivers=request.waivers, origin=origin, blocks_a_red_merge=True)
    return verify(repo, lambda _: commit_change(repo, request.head, find_base(repo, request.base)), options)


if __name__ == "__main__":
    sys.exit(main())
