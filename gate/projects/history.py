"""What a suite's earlier runs in this clone showed. It guides the order of tests, and never a verdict."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from gate.core.digest import digest
from gate.core.text import load_json
from gate.projects.protocol import Suite
from gate.projects.results import SuiteRun, TestResult, file_of, function_of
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
    has_skipped_tests: bool = False
    scout_seconds: float = 0.0
    """What the scout took when it last ran before the suite."""
    scout_gave_way: bool = False
    """Beside the suite, it could run no test without something that the two would share."""
    stopped_ahead: str = ""
    """The last tree whose suite was stopped on the scout's word."""

    @property
    def start_up_seconds(self) -> float:
        """What that run spent outside its tests. Parallel workers hide it."""
        return max(0.0, self.seconds - sum(self.tests.values()))


def read_history(repo: Repository, suite: Suite) -> History:
    """A blank one where there is none, or it is damaged or of another version."""
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        stored = load_json(_file(repo, suite).read_bytes())
        if stored["version"] == _VERSION:
            return History(
                seconds=float(stored["seconds"]),
                tests={name: float(seconds) for name, seconds in stored["tests"].items()},
                failed=[str(name) for name in stored["failed"]],
                has_skipped_tests=bool(stored["has_skipped_tests"]),
                scout_seconds=float(stored["scout_seconds"]),
                scout_gave_way=bool(stored["scout_gave_way"]),
                stopped_ahead=str(stored["stopped_ahead"]),
            )
    return History()


def write_history(repo: Repository, suite: Suite, history: History) -> None:
    stored = {"version": _VERSION, **vars(history)}
    with suppress(OSError):
        write_atomically(_file(repo, suite), json.dumps(stored).encode(), durable=False)


def add_to_history(repo: Repository, run: SuiteRun, redact: Callable[[str], str], *, is_whole: bool) -> None:
    """For a run on the subject. One of chosen tests, or one that was cut short, tells only of its own tests."""
    history = read_history(repo, run.suite)
    tests = _without_secrets(run.result.tests if run.result else {}, redact)
    is_complete = is_whole and not run.was_stopped and (run.result.finished if run.result else run.status == 0)
    if is_complete:
        history.seconds = run.seconds
        history.tests = {name: round(test.seconds, 4) for name, test in tests.items()}
        history.has_skipped_tests = any(test.outcome in ("skipped", "xfailed") for test in tests.values())
        history.failed = []

    not_run_again = [name for name in history.failed if name not in tests]
    history.failed = [name for name, test in tests.items() if test.outcome == "failed"] + not_run_again
    write_history(repo, run.suite, history)


def _without_secrets(tests: dict[str, TestResult], redact: Callable[[str], str]) -> dict[str, TestResult]:
    """A case's id may quote a secret. Such a case goes by its function's id, or else by its file."""
    clean = set(redact("\n".join(tests)).split("\n"))
    kept: dict[str, TestResult] = {}
    for name, test in tests.items():
        if name not in clean:
            wider = (function_of(name), file_of(name))
            name = next((each for each in wider if redact(each) == each), "")
        if name and (name not in kept or test.outcome == "failed"):
            kept[name] = test
    return kept


def _file(repo: Repository, suite: Suite) -> Path:
    name = digest(suite.folder, suite.manifest, suite.command, suite.settings.args)
    return repo.state_dir / "history" / f"{name[:24]}.json"
