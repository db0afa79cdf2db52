"""`--trajectory auto`: where each agent keeps its transcripts, and which of them made a change."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from gate.core.change import Change
from gate.core.errors import CannotVerify
from gate.core.nested import dig
from gate.core.regex import regex
from gate.core.trajectory import Trajectory
from gate.core.transcript import Transcript
from gate.critic.scoring.trace import Trace
from gate.critic.scoring.work import losses_in_last_piece
from gate.critic.transcripts import opencode_store, read_trajectory
from gate.critic.transcripts.records import Unreadable, as_text, open_text, parse
from gate.system.environment import home_of
from gate.system.git import Repository

_MOST_READ = 40
_OPENING_CHARACTERS = 65_536
_FOLDER = regex(r'"cwd": ?("(?:[^"\\]|\\.)*")')
_Dated = tuple[float, Transcript]


class _Session(NamedTuple):
    modified: float
    transcript: Transcript
    trajectory: Trajectory | None
    """None if it is unreadable."""
    is_surely_from_here: bool


def find_for_change(repo: Repository, change: Change) -> Transcript | None:
    """The newest that edited one of the change's files, since the last commit to that file before the change.

    A damaged one may have lost just that edit. It is taken too, so that the check can say what became of it.
    """
    paths = {file.path for file in change.files}
    doubtful = None
    for session in _sessions(repo.root) if paths else ():
        trajectory = session.trajectory
        edited = paths & _edited(trajectory, repo.root) if trajectory else set()
        if _is_since_last_commit(repo, change, edited, session.modified):
            return session.transcript
        is_damaged = trajectory is None or losses_in_last_piece(trajectory)
        if is_damaged and session.modified >= _last_commit(repo, change):
            if session.is_surely_from_here:
                return session.transcript
            doubtful = doubtful or session.transcript
    return doubtful


def find_newest(root: Path) -> Transcript | None:
    for _, transcript, trajectory, _ in _sessions(root):
        if trajectory is None:
            continue
        if trajectory.format != "mini-swe-agent" or any((root / path).is_file() for path in _edited(trajectory, root)):
            return transcript
    return None


def _is_since_last_commit(repo: Repository, change: Change, paths: set[str], modified: float) -> bool:
    return any(modified >= _last_commit(repo, change, path) for path in sorted(paths)[:20])


def _last_commit(repo: Repository, change: Change, *paths: str) -> int:
    """Its time, before the change."""
    if change.start == repo.empty_tree():
        return 0
    log = ("--literal-pathspecs", "log", "-1", "--no-show-signature", "--format=%ct", change.start, "--", *paths)
    return int(repo.text(*log) or 0)


def _sessions(root: Path) -> Iterator[_Session]:
    dated = sorted(_candidates(root), key=lambda candidate: -candidate[0])
    placed = ((modified, transcript, _is_from(transcript.path, root)) for modified, transcript in dated)
    for modified, transcript, is_from_here in islice((each for each in placed if each[2] is not False), _MOST_READ):
        try:
            trajectory = read_trajectory(transcript.path, transcript.session)
        except Unreadable:
            yield _Session(modified, transcript, None, bool(is_from_here))
        except CannotVerify:  # No agent has acted in it yet, or it is no transcript.
            continue
        else:
            if not trajectory.folder or _is_related(trajectory.folder, root):
                yield _Session(modified, transcript, trajectory, bool(is_from_here))


def _candidates(root: Path) -> Iterator[_Dated]:
    gemini = home_of("GEMINI_CLI_HOME", "") / ".gemini/tmp"
    settings = (home_of("XDG_CONFIG_HOME", ".config"), Path.home() / "Library/Application Support")  # Linux, macOS.
    mini = {home_of("MSWEA_GLOBAL_CONFIG_DIR", str(folder / "mini-swe-agent")) for folder in settings}
    paths = [
        *home_of("CLAUDE_CONFIG_DIR", ".claude").glob("projects/*/*.jsonl"),
        *_rollouts(home_of("CODEX_HOME", ".codex")),
        *gemini.glob("*/chats/session-*.json*"),
        *home_of("OPENHANDS_CONVERSATIONS_DIR", ".openhands/conversations").glob("*/events"),
        *root.glob("trajectories/*/*/*/*.traj"),
        root / ".aider.chat.history.md",
        *(folder / "last_mini_run.traj.json" for folder in mini),
    ]
    for path in paths:
        with suppress(OSError):
            yield path.stat().st_mtime, Transcript(path.parent if path.name == "events" else path, was_found=True)
    for database in home_of("XDG_DATA_HOME", ".local/share").glob("opencode/opencode*.db"):
        try:
            for session in opencode_store.sessions(database):
                if _is_related(session.folder, root):
                    yield session.updated, Transcript(database, session.id, was_found=True)
        except Unreadable:
            with suppress(OSError):
                yield database.stat().st_mtime, Transcript(database, was_found=True)


def _rollouts(home: Path) -> list[Path]:
    """Codex compresses an idle one, and keeps its time. While both forms exist, the plain one counts."""
    plain = set(home.glob("sessions/*/*/*/rollout-*.jsonl"))
    compressed = home.glob("sessions/*/*/*/rollout-*.jsonl.zst")
    return [*sorted(plain), *(path for path in compressed if path.with_suffix("") not in plain)]


def _is_from(path: Path, root: Path) -> bool | None:
    """A quick look, which spares reading the sessions of other projects. None if it does not tell."""
    folder = ""
    with suppress(OSError, UnicodeError):
        if path.is_dir():
            folder = as_text(dig(parse((path / "base_state.json").read_text()), "workspace", "working_dir"))
        elif path.parent.name == "chats":  # Gemini CLI's sessions do not say; the folder above them does.
            marker = path.parent.parent / ".project_root"
            if not marker.exists():
                return path.parent.parent.name == hashlib.sha256(os.fsencode(root)).hexdigest()
            folder = marker.read_text().strip()
        elif path.suffix in (".jsonl", ".zst"):
            with open_text(path) as file:
                found = _FOLDER.search(file.read(_OPENING_CHARACTERS))
            folder = as_text(parse(found[1])) if found else ""
    return _is_related(folder, root) if folder else None


def _is_related(folder: str, root: Path) -> bool:
    """An agent may be started below the repository, or above it."""
    place = _real(folder)
    return place.is_relative_to(root) or root.is_relative_to(place)


def _edited(trajectory: Trajectory, root: Path) -> set[str]:
    paths = {step.text for step in trajectory.steps if step.kind == "edit" and not step.failed}
    trace = Trace(trajectory)
    paths |= {edit.path for edit in trace.edits} | {effect.path for _, effect in trace.effects if effect.act == "edit"}
    paths |= {word for _, effect in trace.effects if effect.act == "remove" for word in effect.words[1:]}
    places = (_real(os.path.join(trajectory.folder or root, path)) for path in paths)
    return {place.relative_to(root).as_posix() for place in places if place.is_relative_to(root)}


def _real(path: str) -> Path:
    try:
        return Path(os.path.realpath(path))
    except ValueError:  # A transcript's path may hold a character that no real one can.
        return Path(os.devnull)
