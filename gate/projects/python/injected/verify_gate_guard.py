"""Where there is no sandbox, refuses writes, sockets and subprocesses.

It stops accidents, such as a varied argument that names a file to delete. Compiled code can get around it.
"""

from __future__ import annotations

import os
import sys
from typing import Any

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_APPEND | os.O_CREAT | os.O_TRUNC
_STARTING = ("os.exec", "os.forkpty", "os.killpg", "os.posix_spawn", "os.spawn", "os.system", "subprocess.", "pty.")
_REFUSED = (
    *("os.chflags", "os.chmod", "os.chown", "os.link", "os.mkdir", "os.remove", "os.rename", "os.rmdir"),
    *("os.setxattr", "os.symlink", "os.truncate", "os.utime", "shutil.", "tempfile.", "sqlite3.connect", "syslog."),
    *_STARTING,
    *(
        "socket.bind",
        "socket.connect",
        "socket.get",
        "socket.sendto",
        "socket.sendmsg",
        "webbrowser.",
        "ctypes.call_function",
    ),
)
_FOR_THE_WORKER_ALONE = ("os.fork", "os.kill")


def install() -> None:
    def refuse(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            is_refused = not isinstance(arguments[0], int) and arguments[2] & _WRITING
        elif event in _FOR_THE_WORKER_ALONE:
            is_refused = sys._getframe(1).f_globals.get("__name__") != "__main__"
        else:
            is_refused = event.startswith(_REFUSED)
        if is_refused:
            raise PermissionError(f"verify-gate allows no {event} here")

    sys.dont_write_bytecode = True
    sys.addaudithook(refuse)


def refuse_programs() -> None:
    """In the sandbox too. An editor or a pager would wait for a person, and each such call would take seconds."""

    def refuse(event: str, _: object) -> None:
        if event.startswith(_STARTING):
            raise PermissionError(f"verify-gate allows no {event} here")

    sys.addaudithook(refuse)
