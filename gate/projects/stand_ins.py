"""A script that stands first on PATH in place of a program, so that the gate has a say in any call of it."""

import os
import shlex
import shutil
from pathlib import Path

from gate.projects.invocation import Invocation

# The real program is looked up at each call, since a wrapper may have changed PATH. It does not see the stand-in,
# or a version manager's shim could start the stand-in again without end.
_START = """\
#!/bin/sh
folder={folder}
PATH=":$PATH:"
while [ "${{PATH#*:"$folder":}}" != "$PATH" ]; do PATH=${{PATH%%:"$folder":*}}:${{PATH#*:"$folder":}}; done
PATH=${{PATH#:}}
PATH=${{PATH%:}}
"""


def stand_in_folder(invocation: Invocation, program: str) -> Path:
    return invocation.report.with_suffix(f".{program}-stand-in")


def write_stand_in(invocation: Invocation, program: str, script: str, path: str) -> str:
    """`script` runs the real program by its name. Returns `path` with the stand-in in front."""
    if not shutil.which(program, path=path):
        return path  # A stand-in would make a wrapper believe that the program is installed.
    folder = stand_in_folder(invocation, program)
    folder.mkdir(exist_ok=True)
    (folder / program).write_bytes(os.fsencode(_START.format(folder=shlex.quote(str(folder))) + script))
    (folder / program).chmod(0o755)
    return os.pathsep.join([str(folder), path])
