"""`--trajectory auto`: where each agent keeps its transcripts, and which of them made a change."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from gate.core.change import Change
from gate.core.errors import CannotVerify
from gate.core.nested import dig
from gate.core.trajectory import Trajectory
from gate.core.transcript import Transcript
from gate.critic.scoring.trace import Trace
from gate.critic.transcripts import opencode_store, read_trajectory
from gate.critic.transcripts.records import as_text, parse
from gate.system.environment import home_of
from gate.system.git import Repository

_MOST_READ = 40
_OPENING_CHARACTERS = 65_536
_FOLDER = re.compile(r'"cwd": ?("(?:[^"\\]|\\.)*")')
_Dated = tuple[float, Transcript]


def find_for_change(repo: Repository, change: Change) -> Transcript | None:
    """The newest that edited one of the change's files, since the last commit to that file before the change."""
    paths = {file.path for file in change.files}
    for modified, transcript, trajectory in _readable(repo.root) if paths else ():
        for path in sorted(paths & _edited(trajectory, repo.root))[:20]:
            log = ("--literal-pathspecs", "log", "-1", "--no-show-signature", "--format=%ct", change.start, "--", path)
            if change.start == repo.empty_tree() or modified >= int(repo.text(*log) or 0):
                return transcript
    return None


def find_newest(root: Path) -> Transcript | None:
    for _, transcript, trajectory in _readable(root):
        if trajectory.format != "mini-swe-agent" or any((root / path).is_file() for path in _edited(trajectory, root)):
            return transcript
    return None


def _readable(root: Path) -> Iterator[tuple[float, Transcript, Trajectory]]:
    dated = sorted(_candidates(root), key=lambda candidate: -candidate[0])
    for modified, transcript in islice((found for found in dated if _may_be_from(found[1].path, root)), _MOST_READ):
        with suppress(CannotVerify):
            trajectory = read_trajectory(transcript.path, transcript.session)
            if not trajectory.folder or _is_related(trajectory.folder, root):
                yield modified, transcript, trajectory


def _candidates(root: Path) -> Iterator[_Dated]:
    gemini = home_of("GEMINI_CLI_HOME", "") / ".gemini/tmp"
    mini = home_of("MSWEA_GLOBAL_CONFIG_DIR", str(home_of("XDG_CONFIG_HOME", ".config") / "mini-swe-agent"))
    paths = [
        *home_of("CLAUDE_CONFIG_DIR", ".claude").glob("projects/*/*.jsonl"),
        *home_of("CODEX_HOME", ".codex").glob("sessions/*/*/*/rollout-*.jsonl"),
        *gemini.glob("*/chats/session-*.json*"),
        *home_of("OPENHANDS_CONVERSATIONS_DIR", ".openhands/conversations").glob("*/events"),
        *root.glob("trajectories/*/*/*/*.traj"),
        root / ".aider.chat.history.md",
        mini / "last_mini_run.traj.json",
    ]
    for path in paths:
        with suppress(OSError):
            yield path.stat().st_mtime, Transcript(path.parent if path.name == "events" else path, was_found=True)
    for database in home_of("XDG_DATA_HOME", ".local/share").glob("opencode/opencode*.db"):
        with suppress(CannotVerify):
            for session in opencode_store.sessions(database):
                if _is_related(session.folder, root):
                    yield session.updated, Transcript(database, session.id, was_found=True)


def _may_be_from(path: Path, root: Path) -> bool:
    """A quick look, which spares reading the sessions of other projects."""
    folder = ""
    with suppress(OSError, CannotVerify):
        if path.is_dir():
            folder = as_text(dig(parse((path / "base_state.json").read_text()), "workspace", "working_dir"))
        elif path.parent.name == "chats":  # Gemini CLI's sessions do not say; the folder above them does.
            marker = path.parent.parent / ".project_root"
            if not marker.exists():
                return path.parent.parent.name == hashlib.sha256(os.fsencode(root)).hexdigest()
            folder = marker.read_text().strip()
        elif path.suffix == ".jsonl":
            with path.open(errors="replace") as file:
                found = _FOLDER.search(file.read(_OPENING_CHARACTERS))
            folder = as_text(parse(found[1])) if found else ""
    return not folder or _is_related(folder, root)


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
