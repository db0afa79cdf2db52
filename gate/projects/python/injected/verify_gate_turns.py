"""Lets a test process run beside the suite for as long as it touches nothing that the two could share.

Python's audit events tell of each file that is written, each socket and each child process. At the first that could
matter to the suite, this process waits until the gate gives it its turn. One that is to get no turn ends there.
"""

from __future__ import annotations

import fcntl
import json
import os
import sys
from contextlib import suppress
from typing import Any

GAVE_WAY = 75
# The suite keeps a core to itself, and a standby does not starve once it has its turn.
_NICENESS = 3
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
# By event, which of its arguments are paths that it changes.
_CHANGES_PATHS = {
    "os.chmod": (0,),
    "os.link": (1,),
    "os.mkdir": (0,),
    "os.remove": (0,),
    "os.rename": (0, 1),
    "os.rmdir": (0,),
    "os.symlink": (1,),
    "os.truncate": (0,),
    "shutil.rmtree": (0,),
}
_ALWAYS_SHARED = {"os.exec", "os.fork", "os.forkpty", "os.system", "socket.connect", "socket.sendmsg", "socket.sendto"}
_STARTS_PROGRAM = {"subprocess.Popen", "os.posix_spawn"}
_WATCHED = {*_CHANGES_PATHS, *_ALWAYS_SHARED, *_STARTS_PROGRAM, "open", "import", "socket.bind", "sqlite3.connect"}
# Libraries run these as they are imported, to learn about the machine.
_HARMLESS_PROGRAMS = {"file", "ldconfig", "lscpu", "uname"}
# These connect, or start processes, from C, where no event is raised.
_UNSEEN_MODULES = (
    *("psycopg", "MySQLdb", "mariadb", "pyodbc", "pymssql", "oracledb", "cx_Oracle", "duckdb", "lmdb"),
    *("grpc", "confluent_kafka", "zmq", "uvloop", "multiprocessing.popen_"),
)

_guard: Guard | None = None


def guard(orders: dict[str, Any]) -> Guard:
    """The one of this process. An audit hook cannot be taken out again."""
    global _guard
    if _guard is None:
        _guard = Guard(orders)
        if orders["file"]:
            _lower_priority()
        sys.addaudithook(_guard.hear)
    return _guard


def _lower_priority() -> None:
    os.nice(_NICENESS)
    # Linux may share the cores out by session first. This process has a session of its own.
    with suppress(OSError), open("/proc/self/autogroup", "w") as group:
        group.write(str(_NICENESS))


class Guard:
    def __init__(self, orders: dict[str, Any]) -> None:
        self._turn_file: str | None = orders["file"]
        self._own = {os.path.realpath(folder) for folder in orders["own_folders"]}
        self._selection: dict[str, Any] | None = None

    def wait_for_turn(self) -> dict[str, Any]:
        """Returns the tests to run. The gate holds a lock on the file until it has written them there."""
        if self._turn_file is None:
            os._exit(GAVE_WAY)
        if self._selection is None:
            with open(self._turn_file, "rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH)
                self._selection = json.loads(file.read() or "null")
        if self._selection is None:  # The gate has no use for this process.
            os._exit(GAVE_WAY)
        return self._selection

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _WATCHED and self._selection is None:
            caller = sys._getframe().f_back
            if self._is_shared(event, arguments, caller.f_globals.get("__name__", "") if caller else ""):
                self.wait_for_turn()

    def _is_shared(self, event: str, arguments: tuple[Any, ...], caller: str) -> bool:
        if event == "import":
            return bool(arguments[0].startswith(_UNSEEN_MODULES))
        if event in _STARTS_PROGRAM:
            return os.path.basename(os.fsdecode(arguments[0])) not in _HARMLESS_PROGRAMS
        if event == "socket.bind":
            address = arguments[1]
            return not (isinstance(address, tuple) and address[1] == 0)  # With port 0, the system picks a free one.
        if event == "sqlite3.connect":
            name = os.fsdecode(arguments[0])
            is_in_memory = not name or ":memory:" in name or "mode=memory" in name
            return not is_in_memory and not self._is_own(name)
        if event == "open":
            return bool(arguments[2] & _WRITING) and not self._may_change(event, arguments[0], caller)
        if event in _CHANGES_PATHS:
            return not all(self._may_change(event, arguments[index], caller) for index in _CHANGES_PATHS[event])
        return True

    def _may_change(self, event: str, path: Any, caller: str) -> bool:
        if isinstance(path, int):  # A file that is already open.
            return True
        path = os.fsdecode(path)
        if event == "os.mkdir" and os.path.isdir(path):
            return True
        if caller == "tempfile" and not os.path.lexists(path):  # Nobody else knows the name that it has made up.
            self._own.add(os.path.realpath(path))
        # tempfile also opens a folder, to get a file with no name. shutil.rmtree was judged as a whole.
        is_nameless = caller == "tempfile" and os.path.isdir(path)
        is_part_of_a_removal = caller == "shutil" and event in ("os.remove", "os.rmdir") and os.sep not in path
        return is_nameless or is_part_of_a_removal or self._is_own(path)

    def _is_own(self, path: str) -> bool:
        path = os.path.realpath(path)
        # Bytecode is written under a name of its own, and then renamed.
        if path == os.devnull or "__pycache__" in path.split(os.sep):
            return True
        while path not in self._own:
            path, name = os.path.split(path)
            if not name:
                return False
        return True
