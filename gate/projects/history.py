"""What a suite's earlier runs in this clone showed. It guides the order of tests, and never a verdict."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from gate.core.digest import digest
from gate.core.text import load_json
from gate.projects.protocol import Suite
from gate.projects.results import SuiteRun
from gate.system.files import write_atomically
from gate.system.git import Repository

_VERSION = 1


@dataclass
class History:
    seconds: float = 0.0
    """What the last complete run took, with the runner's start. It is 0 before the first one."""
    tests: dict[str, float] = field(default_factory=dict)
    """Its tests in the order in which they ran, each with its seconds. They are 0 where the runner gives none."""
    failed: list[str] = field(default_factory=list)
    """The tests that failed when they last ran."""


def read_history(repo: Repository, suite: Suite) -> History:
    """A blank one where there is none, or it is damaged or of another version."""
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        stored = load_json(_file(repo, suite).read_bytes())
        if stored["version"] == _VERSION:
            tests = {name: float(seconds) for name, seconds in stored["tests"].items()}
            return History(float(stored["seconds"]), tests, [str(name) for name in stored["failed"]])
    return History()


def add_to_history(repo: Repository, run: SuiteRun, *, is_whole: bool) -> None:
    """For a run on the subject. One of chosen tests, or one that was cut short, tells only of its own tests."""
    history = read_history(repo, run.suite)
    tests = run.result.tests if run.result else {}
    is_complete = is_whole and not run.was_stopped and (run.result.finished if run.result else run.status == 0)
    if is_complete:
        history = History(seconds=run.seconds, tests={name: round(test.seconds, 4) for name, test in tests.items()})

    not_run_again = [name for name in history.failed if name not in tests]
    history.failed = [name for name, test in tests.items() if test.outcome == "failed"] + not_run_again
    stored = {"version": _VERSION, **vars(history)}
    with suppress(OSError):
        write_atomically(_file(repo, run.suite), json.dumps(stored).encode(), durable=False)


def _file(repo: Repository, suite: Suite) -> Path:
    name = digest(suite.folder, suite.manifest, suite.command, suite.settings.args)
    return repo.state_dir / "history" / f"{name[:24]}.json"
