"""OpenCode's SQLite database, read only. It also holds credentials, so it must never be copied."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from gate.core.errors import CannotVerify
from gate.critic.transcripts.records import Damage, Record, Unreadable, as_record, parse


class StoredSession(NamedTuple):
    id: str
    folder: str
    updated: float


def sessions(path: Path) -> list[StoredSession]:
    """Newest first, without those of sub-agents."""
    with _opened(path) as database:
        table = "session_v2" if _has_rows(database, "session_v2") else "session"
        query = f"SELECT id, directory, time_updated / 1e3 FROM {table} WHERE parent_id IS NULL ORDER BY 3 DESC"
        return [StoredSession(*row) for row in database.execute(query)]


def session_records(path: Path, session_id: str | None) -> Iterator[Record]:
    """In the shape of an export. With no id, the newest session."""
    session = next((session for session in sessions(path) if session_id in (None, session.id)), None)
    if session is None:
        raise CannotVerify(f"{path} holds no such OpenCode session.", "Take an id from `opencode session list`.")
    yield {"info": {"id": f"ses_{session.id}", "directory": session.folder}}
    with _opened(path) as database:
        if _has_rows(database, "session_v2"):  # Version 1's tables may remain beside these, stale.
            query = "SELECT type, data FROM session_message WHERE session_id = ? ORDER BY seq"
            for row, (role, data) in enumerate(database.execute(query, [session.id]), 1):
                fields = parse(str(data))
                yield Damage(f"message {row}") if fields is None else {"messages": [as_record(fields) | {"type": role}]}
            return
        query = (
            "SELECT message.data, part.data FROM message JOIN part ON part.message_id = message.id "
            "WHERE message.session_id = ? ORDER BY message.time_created, message.id, part.id"
        )
        for row, texts in enumerate(database.execute(query, [session.id]), 1):
            message, part = (parse(str(text)) for text in texts)
            is_whole = message is not None and part is not None
            yield {"messages": [{"info": message, "parts": [part]}]} if is_whole else Damage(f"part {row}")


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True, timeout=5)) as database:
            yield database
    except sqlite3.Error as error:
        raise Unreadable(
            f"{path} cannot be read as OpenCode's database: {error}.", "Pass what `opencode export ID` prints."
        ) from error


def _has_rows(database: sqlite3.Connection, table: str) -> bool:
    exists = database.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [table]).fetchone()
    return bool(exists and database.execute(f"SELECT 1 FROM {table} LIMIT 1").fetchone())
