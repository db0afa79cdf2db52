"""The map of a suite: the tree and the environment of its last whole run, and what each test reached in it."""

import json
import os
import time
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gate.core.change import ABSENT
from gate.core.digest import digest
from gate.core.errors import CannotVerify
from gate.core.text import load_json
from gate.projects.command_runner import CommandRunner
from gate.projects.history import read_history
from gate.projects.invocation import Invocation
from gate.projects.protocol import Suite
from gate.projects.results import Mapmaking, SuiteRun
from gate.system.environment import in_ci
from gate.system.files import write_atomically
from gate.system.git import Repository

_VERSION = 1
_MOST_BYTES = 24_000_000
_MOST_MAPS = 100
_MOST_COMPILED = 20_000
_DAY = 86_400
_LONG_SUITE_SECONDS = 30


@dataclass(frozen=True)
class SuiteMap:
    commit: str
    uncommitted: dict[str, str | None]
    """How the tree differed from that commit: each file's id, or None. Git keeps no such tree, nor their content."""
    environment: str
    unsettled: list[str]
    """The tests that failed, and the files that could not be loaded. What they reach is not known."""
    reach: Any

    def changes_in(self, repo: Repository, tree: str) -> dict[str, str | None]:
        """Each file of `tree` that differs, with the id of its old content."""
        changed = old_contents(repo, self.commit, tree)
        entries = repo.entries(tree)
        for path, old in self.uncommitted.items():
            changed[path] = old
            if old == (entries[path].oid if path in entries else None):
                del changed[path]
        return changed


def old_contents(repo: Repository, old: str, new: str) -> dict[str, str | None]:
    return {file.path: None if file.old_mode == ABSENT else file.old_oid for file in repo.diff(old, new)}


def environment_of(commands: CommandRunner, suite: Suite) -> str:
    return commands.project(suite).fingerprint([suite.command, *commands.policy.setup])


def read_map(repo: Repository, suite: Suite) -> SuiteMap | None:
    """None where there is none, it is damaged or of another version, or git has dropped its commit."""
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError, zlib.error, CannotVerify):
        stored = load_json(zlib.decompressobj().decompress(_file(repo, suite).read_bytes(), _MOST_BYTES))
        if stored["version"] == _VERSION and (commit := repo.resolve(str(stored["commit"]), "tree")):
            unsettled = [str(name) for name in stored["unsettled"]]
            return SuiteMap(commit, dict(stored["uncommitted"]), stored["environment"], unsettled, stored["reach"])
    return None


def plan_map(commands: CommandRunner, suite: Suite) -> Mapmaking | None:
    """For a whole run of the subject. None where no map is wanted: in CI and on a server, nobody edits next."""
    repo, change = commands.repo, commands.change
    if in_ci() or repo.is_bare or not _is_due(repo, suite):
        return None
    cache = repo.state_dir / "maps" / "compiled"
    with suppress(OSError):
        cache.mkdir(parents=True, exist_ok=True)
    unchanged = repo.entries(change.tree).keys() - {file.path for file in change.files}
    return Mapmaking(str(cache), [path for path in unchanged if path.endswith(suite.ecosystem.suffixes)])


def ask_for_fresh_map(repo: Repository, suite: Suite) -> None:
    """The next whole run then records one, however long the suite is."""
    with suppress(OSError):
        os.utime(_file(repo, suite), (0, 0))


def _is_due(repo: Repository, suite: Suite) -> bool:
    """Recording can slow a suite of small calls by a tenth. To order the tests, an older map does nearly as well."""
    if read_history(repo, suite).seconds < _LONG_SUITE_SECONDS:
        return True
    try:
        return time.time() - _file(repo, suite).stat().st_mtime > _DAY
    except OSError:
        return True


def keep_map(commands: CommandRunner, invocation: Invocation, run: SuiteRun) -> None:
    """After a whole run of the subject. One that was cut short leaves the last map, which still holds for its tree."""
    result, repo = run.result, commands.repo
    if run.obstacle or run.was_stopped or run.status is None or run.fails_outside_tests:
        return
    if result and not result.finished:
        return
    commit = commands.change.head or repo.empty_tree()
    differing = repo.diff(commit, invocation.tree)
    redact = commands.output.redactor().text
    failed = [*result.with_outcome("failed"), *result.collection_errors.values()] if result else []
    stored = {
        "version": _VERSION,
        "commit": commit,
        "uncommitted": {file.path: None if file.new_mode == ABSENT else file.new_oid for file in differing},
        "environment": environment_of(commands, run.suite),
        "unsettled": [redact(test.id) for test in failed],
        "reach": result
        and run.suite.ecosystem.read_reach(invocation, result, [file.path for file in differing], redact),
    }
    content = json.dumps(stored, separators=(",", ":"), default=list).encode()
    file = _file(repo, run.suite)
    with suppress(OSError):
        if len(content) < _MOST_BYTES:
            write_atomically(file, zlib.compress(content, 1), durable=False)
        _prune(file.parent)


def _prune(folder: Path) -> None:
    """Once a day. Renamed modules and removed worktrees leave files behind."""
    marker = folder / "pruned"
    if marker.exists() and time.time() - marker.stat().st_mtime < _DAY:
        return
    marker.touch()
    for pattern, most in (("*.map", _MOST_MAPS), ("compiled/*", _MOST_COMPILED)):
        for file in sorted(folder.glob(pattern), key=lambda file: file.stat().st_mtime)[:-most]:
            file.unlink()


def _file(repo: Repository, suite: Suite) -> Path:
    """Each worktree has its own, since each has its own branch and environment."""
    name = digest(str(repo.root), suite.settings, suite.manifest)
    return repo.state_dir / "maps" / f"{name[:24]}.map"
