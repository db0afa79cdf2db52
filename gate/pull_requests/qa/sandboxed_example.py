"""The check `behaviour`, on the task's example alone, inside QA's sandbox. It prints the run as JSON."""

import json
import os
import sys
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import msgspec

from gate.core.change import Change
from gate.core.run import Origin
from gate.core.text import load_json
from gate.engine.verify import Options, verify
from gate.repo.policy.effective import effective_policy
from gate.results.reports import render
from gate.system.git import Repository


@dataclass(frozen=True)
class _Request:
    change: Change
    task: str


def request_for(change: Change, task: str) -> str:
    return json.dumps(asdict(_Request(change, task)))


def main(request_file: Path) -> None:
    request = msgspec.convert(load_json(request_file.read_bytes()), _Request)
    repo = Repository.find(Path.cwd())
    effective = effective_policy(repo, request.change, None, "agent", has_trajectory=False)
    policy = effective.policy
    # There is no network here for a setup or an install, and no suite runs.
    tests = replace(policy.tests, enabled=True, setup=(), teardown=(), match_dependencies=False)
    behaviour = replace(policy.behaviour, nearby=False, require_proof=False)
    pinned = replace(effective, policy=replace(policy, tests=tests, behaviour=behaviour, checks={}))
    origin = Origin(description=request.task)
    options = Options(only=("behaviour",), origin=origin, pinned=pinned, use_cache=False, is_confined=True)
    # The sandbox joins both streams, and progress would spoil the JSON.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    sys.stdout.write(render(verify(repo, lambda _: request.change, options), "json"))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
