"""Transcripts in, trajectories out. A new format is one module and one line in `READERS`."""

import stat
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Protocol

from gate.core.errors import CannotVerify
from gate.core.trajectory import Trajectory
from gate.critic.transcripts import (
    aider,
    atif,
    claude_code,
    codex,
    compression,
    gemini,
    messages,
    mini_swe_agent,
    opencode,
    openhands_events,
    openhands_sdk,
    stored,
    swe_agent,
)
from gate.critic.transcripts.builder import Builder
from gate.critic.transcripts.records import Damage, Record, Unreadable, cut_short, open_text, read_records

Redact = Callable[[str], str]


class Reader(Protocol):
    def recognises(self, record: Record) -> bool: ...

    def read(self, records: Iterable[Record], builder: Builder) -> None: ...


# Plain messages come last, since other formats hold them.
READERS: dict[str, Reader] = {
    "claude-code": claude_code,
    "codex": codex,
    "gemini-cli": gemini,
    "opencode": opencode,
    "openhands": openhands_sdk,
    "openhands-events": openhands_events,
    "aider": aider,
    "swe-agent": swe_agent,
    "mini-swe-agent": mini_swe_agent,
    "atif": atif,
    "verify-gate": stored,
    "messages": messages,
}
_SQLITE = b"SQLite format 3\0"


def read_trajectory(
    path: Path, session: str | None = None, redact: Redact | None = None, *, cuts_nothing: bool = False
) -> Trajectory:
    try:
        return from_records(_records(path, session), str(path), redact, cuts_nothing=cuts_nothing)
    except OSError as error:
        raise Unreadable(
            f"The transcript {path} cannot be read: {error.strerror}.", "Check the path and its permissions."
        ) from error


def from_records(
    records: Iterator[Record], name: str, redact: Redact | None = None, *, cuts_nothing: bool = False
) -> Trajectory:
    """The first record that any reader recognises decides the format; a file's name plays no part."""
    builder = Builder(redact, cuts_nothing=cuts_nothing)
    whole = _noting_damage(records, builder)
    for record in whole:
        for format_name, reader in READERS.items():
            if reader.recognises(record):
                reader.read(chain([record], whole), builder)
                return _with_an_agent(builder.build(format_name), name)
    if builder.build("").losses:
        raise cut_short(name)
    raise CannotVerify(
        f"{name} is not a transcript in a known format.", f"Pass one in any of these: {', '.join(READERS)}."
    )


def _noting_damage(records: Iterator[Record], builder: Builder) -> Iterator[Record]:
    damage = None
    for record in records:
        if damage is not None:
            builder.lose(damage.where)
        damage = record if isinstance(record, Damage) else None
        if damage is None:
            yield record
    if damage is not None:
        builder.lose(damage.where, is_at_end=True)


def _with_an_agent(trajectory: Trajectory, name: str) -> Trajectory:
    if any(step.kind != "request" for step in trajectory.steps):
        return trajectory
    if trajectory.losses:
        raise cut_short(name)
    raise CannotVerify(
        f"The transcript {name} holds nothing that an agent said or did.",
        "Pass the transcript of the session that made this change, once the agent has run.",
    )


def is_store(path: Path) -> bool:
    """A folder or a database holds more than the transcript."""
    return not path.is_file() or _start(path).startswith(_SQLITE)


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(len(_SQLITE))


def _records(path: Path, session: str | None) -> Iterator[Record]:
    mode = path.stat().st_mode
    if stat.S_ISDIR(mode) and (files := openhands_sdk.event_files(path)):
        return openhands_sdk.folder_records(files)
    if not stat.S_ISREG(mode):
        raise CannotVerify(
            f"The transcript {path} is not a regular file.", "Pass one file, or an OpenHands conversation's folder."
        )
    if _start(path) == _SQLITE:
        from gate.critic.transcripts.opencode_store import session_records

        return session_records(path, session)
    condition = compression.condition(path)
    if condition == "too large":
        limit = compression.size_limit(path) // 1_000_000
        raise Unreadable(
            f"The transcript {path} unpacks to over {limit} MB, the limit for a compressed file of its size.",
            "If you trust it, unpack it with `zstd -d` or `gunzip`, and pass the result.",
        )
    with open_text(path) as file:
        is_chat = file.read(1000).lstrip().startswith(aider.OPENING)
    records = aider.chat_records(path) if is_chat else read_records(path)
    if condition == "damaged":
        # Any number of records may be lost. The empty one keeps this from passing for a last line that is half written.
        return chain(records, [Damage("the end of the compressed data"), {}])
    return records
