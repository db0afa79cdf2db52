"""The service's own tables, beside those of DBOS: what became of each job, and what each pull request last was."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from gate.core.errors import CannotVerify, UsageError

T = TypeVar("T")

TABLES_VERSION = 1
DATABASE_VARIABLE = "VERIFY_GATE_DATABASE_URL"
UNAVAILABLE = (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.TimeoutError)
_SETUP_LOCK = int.from_bytes(b"vgate")

_tables = sa.MetaData()
about = sa.Table(
    "verify_gate_about",
    _tables,
    sa.Column("version", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("created", sa.Double, nullable=False),
)
jobs = sa.Table(
    "verify_gate_jobs",
    _tables,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("repository", sa.Text, nullable=False),
    sa.Column("number", sa.Integer, nullable=False),
    sa.Column("head", sa.Text, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("automation", sa.JSON, nullable=False),
    sa.Column("is_trusted", sa.Boolean, nullable=False),
    sa.Column("is_fork", sa.Boolean, nullable=False),
    sa.Column("target", sa.Text, nullable=False),
    sa.Column("grants", sa.JSON, nullable=False),
    sa.Column("state", sa.Text, nullable=False, default="queued"),
    sa.Column("why_unwanted", sa.Text),
    sa.Column("summary", sa.Text, nullable=False, default=""),
    sa.Column("detail", sa.Text, nullable=False, default=""),
    sa.Column("cost", sa.Double, nullable=False, default=0),
    sa.Column("allowance", sa.Double, nullable=False, default=0),
    sa.Column("attempts", sa.Integer, nullable=False, default=0),
    sa.Column("holder", sa.Text),
    sa.Column("created", sa.Double, nullable=False, index=True),
    sa.Column("started", sa.Double),
    sa.Column("finished", sa.Double),
    sa.Column("is_reported", sa.Boolean, nullable=False, default=False, index=True),
    sa.Index("verify_gate_jobs_by_pull", "repository", "number"),
)
sightings = sa.Table(
    "verify_gate_pulls",
    _tables,
    sa.Column("repository", sa.Text, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("seen", sa.JSON, nullable=False),
)
leases = sa.Table(
    "verify_gate_leases",
    _tables,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("holder", sa.Text, nullable=False),
    sa.Column("expires", sa.Double, nullable=False),
)


class Database:
    def __init__(self, url: str | None, folder: Path) -> None:
        self.url = _postgres_url(url) if url else sa.URL.create("sqlite", database=str(folder / "jobs.sqlite"))
        self.is_postgres = bool(url)
        options = {"connect_timeout": 3, "tcp_user_timeout": 10_000} if url else {"timeout": 3}
        self.engine = sa.create_engine(
            self.url, connect_args=options, pool_size=8, pool_timeout=3, hide_parameters=True
        )
        # Machines' clocks differ, so all times are the database's.
        clock = "date_part('epoch', clock_timestamp())" if url else "((julianday('now') - 2440587.5) * 86400)"
        self.now = sa.literal_column(clock, sa.Double)
        self.created = self._prepare()

    def run(self, work: Callable[[sa.Connection], T], patience: float = float("inf")) -> T:
        """One transaction, begun again while the database is away. It may have been committed the first time."""
        deadline, pause = time.monotonic() + patience, 0.02
        while True:
            try:
                with self.engine.begin() as connection:
                    return work(connection)
            except UNAVAILABLE:
                if time.monotonic() + pause > deadline:
                    raise
            time.sleep(pause)
            pause = min(pause * 2, 0.25)

    def rows(self, query: sa.Executable, patience: float = float("inf")) -> list[Any]:
        return self.run(lambda connection: list(connection.execute(query)), patience)

    def change(self, statement: sa.Executable, patience: float = float("inf")) -> None:
        self.run(lambda connection: connection.execute(statement), patience)

    def insert(self, table: sa.Table) -> postgresql.Insert | sqlite.Insert:
        """With `on_conflict_...`."""
        return postgresql.insert(table) if self.is_postgres else sqlite.insert(table)

    def _prepare(self) -> float:
        try:
            with self.engine.begin() as connection:
                if self.is_postgres:  # Several processes may start at once.
                    connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_SETUP_LOCK)))
                else:
                    connection.exec_driver_sql("PRAGMA journal_mode = WAL")
                    connection.exec_driver_sql("BEGIN IMMEDIATE")
                if not sa.inspect(connection).has_table(about.name):
                    _tables.create_all(connection)
                    connection.execute(about.insert().values(version=TABLES_VERSION, created=self.now))
                version, created = connection.execute(sa.select(about)).one()
        except sa.exc.DBAPIError as error:
            reason = str(error.orig).strip().partition("\n")[0]
            next_step = (
                f"Check {DATABASE_VARIABLE}, and that the database exists and lets this user create tables."
                if self.is_postgres
                else f"Check {self.url.database}, or move it away to start afresh."
            )
            raise CannotVerify(f"Cannot use the database: {reason}", next_step) from None
        if version != TABLES_VERSION:
            cause = f"The database's tables have version {version}, and this service reads {TABLES_VERSION}."
            raise UsageError(cause, "Upgrade verify-gate.")
        return float(created)


def _postgres_url(text: str) -> sa.URL:
    try:
        url = sa.make_url(text)
    except (sa.exc.ArgumentError, ValueError):
        url = None
    if (
        not url
        or url.get_backend_name() not in ("postgres", "postgresql")
        or not url.database
        or "@" in (url.host or "")
    ):
        next_step = "Write it as postgresql://USER:PASSWORD@HOST/NAME, percent-encoded. Unset it to use SQLite."
        raise UsageError(f"{DATABASE_VARIABLE} is not the address of a PostgreSQL database.", next_step)
    return url.set(drivername="postgresql+psycopg")
