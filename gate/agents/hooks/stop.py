"""An agent's turn may end only once the gate passes, or after so many tries. The count is the gate's own."""

import json
import os
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from gate.agents.hooks.dialects import DIALECTS
from gate.core.digest import digest
from gate.core.errors import GateError
from gate.core.findings import CheckResult
from gate.core.policy import LoopPolicy
from gate.core.run import Origin
from gate.core.text import load_json
from gate.core.transcript import Transcript
from gate.repo.base import find_base
from gate.repo.current import current_state, fingerprint
from gate.results.reports import briefing
from gate.system.environment import home_of, secret_values
from gate.system.files import lock, write_atomically
from gate.system.git import Repository

_VERSION = 1
_KEEP_SECONDS = 14 * 86400
_CLAUDE_CODE_BLOCK_CAP = 8
_HOOK_FILES = {dialect.file for dialect in DIALECTS.values()}


class Answer(NamedTuple):
    sends_back: bool = False
    text: str = ""
    """For the agent if it is sent back, and otherwise for the person."""


@dataclass
class _State:
    settled: str = ""
    """The fingerprint at which there is nothing to judge: the turn's start, or its last answer."""
    is_open: bool = False
    """A turn has begun, and no stop has been let through since."""
    base: str | None = None
    """Only where there is no remote: there the base is HEAD, which the agent's commits would move."""
    found: dict[str, str] = field(default_factory=dict)
    """The files that already differed from the base when the turn began, with their content's id."""
    series: str = ""
    task: str | None = None
    blocks: int = 0
    attempts: int = LoopPolicy.attempts
    has_seen_examples: bool = False
    last_stop: str = ""
    last_complaint: str = ""
    """The stop that was last sent back, if the agent names its stops, and with what words."""
    blocked_at: str = ""
    idle_blocks: int = 0
    """The fingerprint that was last blocked, and how many times in a row."""


class Session:
    def __init__(self, repo: Repository, agent: str, name: str) -> None:
        self._repo = repo
        self._agent = agent
        self._file = repo.state_dir / "sessions" / f"{digest(name, str(repo.root))[:24]}.json"

    def begin_turn(self, prompt: str) -> None:
        if briefing.FEEDBACK_MARK in prompt:  # Some agents hand the hook's own words back as a prompt.
            return
        from gate.secrets.redaction import Redactor

        state = self._load()
        if not state.is_open:  # Or the work of an interrupted turn would never be judged.
            state = _State(fingerprint(self._repo), is_open=True)
            with suppress(GateError):
                base = find_base(self._repo, None)
                state.base = None if self._repo.remotes() else base
                state.found = {file.path: file.new_oid for file in current_state(self._repo, base).change.files}
        state.task = state.task or Redactor(secret_values({})).text(prompt) or None
        state.blocks, state.idle_blocks, state.last_stop = 0, 0, ""
        self._save(state)
        for file in self._file.parent.iterdir():
            if time.time() - file.stat().st_mtime > _KEEP_SECONDS:
                file.unlink(missing_ok=True)

    def end_turn(self, transcript: Transcript | None, model: str | None, stop: str = "") -> Answer:
        """Raises OSError if the count cannot be kept.

        Cursor also runs Claude Code's hooks, so it may ask twice about one stop. `stop` names it, and it counts once.
        """
        with lock(self._file.with_suffix(".lock"), patience=3600):
            state, now = self._load(), ""
            try:
                now = fingerprint(self._repo)
                if stop and (stop, now) == (state.last_stop, state.blocked_at):
                    return Answer(True, state.last_complaint)
                complaint = None if now == state.settled else self._complaint(state, transcript, model)
            except GateError as error:
                complaint = _unverified(f"{error.cause} {error.next_step}")
            except KeyboardInterrupt:
                complaint = _unverified("It ran out of time, or was interrupted.")
            except Exception as error:  # The agent would take a crash for consent.
                complaint = _unverified(f"It failed with {type(error).__name__}. Run `verify-gate run` to see why.")
            if now != state.blocked_at:
                state.idle_blocks = 0
            if complaint and state.blocks + 1 < state.attempts and not self._would_be_overruled(state):
                state.blocks += 1
                state.idle_blocks += 1
                state.blocked_at, state.last_stop, state.last_complaint = now, stop, complaint if stop else ""
                self._save(state)
                return Answer(True, complaint)
            self._save(
                _State(
                    now, base=state.base, found=state.found, task=state.task, has_seen_examples=state.has_seen_examples
                )
            )
        if complaint:
            return Answer(False, f"verify-gate: NOT verified after {state.blocks + 1} attempts. Run `verify-gate run`.")
        return Answer()

    def _would_be_overruled(self, state: _State) -> bool:
        """After so many blocks with no tool call between, Claude Code ends the turn without the gate's warning.

        The gate cannot see every tool call, but a changed tree shows that there was one.
        """
        chosen = os.environ.get("CLAUDE_CODE_STOP_HOOK_BLOCK_CAP", "")
        cap = int(chosen) if chosen.isdecimal() and int(chosen) > 0 else _CLAUDE_CODE_BLOCK_CAP
        return self._agent == "claude-code" and state.idle_blocks >= cap

    def _complaint(self, state: _State, transcript: Transcript | None, model: str | None) -> str | None:
        from gate.engine.verify import Options, verify
        from gate.repo.changes import uncommitted_change
        from gate.repo.provenance import without_inherited

        repo = self._repo
        base = state.base or find_base(repo, None)
        state.base = None if repo.remotes() else base
        change, effective = current_state(repo, base)
        state.attempts = effective.policy.loop.attempts
        if not change.commits and all(file.path in _HOOK_FILES for file in change.files):
            return None
        state.series = state.series or os.urandom(6).hex()
        origin = Origin(self._agent, model, state.task, state.series, state.blocks + 1)
        options = Options(
            profile="agent", origin=origin, earlier_edits=frozenset(state.found), trajectory=transcript, fail_fast=True
        )
        run = verify(
            repo, lambda temp: without_inherited(repo, uncommitted_change(repo, base, temp, staged=False)), options
        )
        # The agent must not be told to remove what the person left there. The push will still be refused for it.
        theirs = {file.path for file in change.files if state.found.get(file.path) == file.new_oid}
        run = replace(run, checks=tuple(_without_files(check, theirs) for check in run.checks))
        if run.verdict != "passed":
            return briefing.feedback(run, state.blocks + 1, state.attempts)
        # A pass stays a pass, so the agent is sent back for its warnings just once, and never on the last attempt.
        if state.has_seen_examples or state.blocks + 1 >= state.attempts or not briefing.doubtful_examples(run):
            return None
        state.has_seen_examples = True
        return briefing.second_look(run)

    def _load(self) -> _State:
        with suppress(OSError, ValueError, TypeError, KeyError):
            data = load_json(self._file.read_bytes())
            if data.pop("version") == _VERSION:
                return _State(**data)
        return _State()

    def _save(self, state: _State) -> None:
        write_atomically(self._file, json.dumps({"version": _VERSION, **asdict(state)}).encode(), durable=False)


def transcript_of(agent: str, path: object, session: str) -> Transcript | None:
    if agent == "openhands" and session.replace("-", "").isalnum():  # Its hooks are given no path.
        folder = home_of("OPENHANDS_CONVERSATIONS_DIR", ".openhands/conversations")
        path = str(Path(folder, session.replace("-", "")))
    return Transcript(Path(path), was_found=True) if isinstance(path, str) and os.path.exists(path) else None


def _without_files(check: CheckResult, paths: set[str]) -> CheckResult:
    if check.name not in ("paths", "secrets"):
        return check
    return replace(check, findings=tuple(finding for finding in check.findings if finding.path not in paths))


def _unverified(why: str) -> str:
    return f"{briefing.FEEDBACK_MARK} The gate could not verify your change. {why} If you cannot fix that, say so."
