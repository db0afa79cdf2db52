"""`--task-file`."""

import sys
from contextlib import nullcontext
from pathlib import Path

from gate.core.errors import UsageError
from gate.core.text import decode_saved

TASK_FILE_HELP = "read the task from here; - is standard input"
_LONGEST_TASK_FILE = 1_000_000


def read_task_file(path: Path, most_bytes: int) -> str:
    """Of a longer file, enough to tell that it is longer."""
    is_stdin = str(path) == "-"
    if is_stdin and (sys.stdin is None or sys.stdin.isatty()):
        raise UsageError("--task-file - reads standard input, and nothing is piped in.", "Pipe the task in.")
    try:
        with nullcontext(sys.stdin.buffer) if is_stdin else path.open("rb") as file:
            data = file.read(2 * most_bytes + 3)  # It may be UTF-16.
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.", "Check its path.") from None
    return decode_saved(data, "replace").replace("\r\n", "\n").replace("\0", "").strip()


def task_from(task: str | None, task_file: Path | None) -> str | None:
    """From `--task` or `--task-file`, where a command needs neither."""
    if task_file is None:
        return task
    if task is not None:
        raise UsageError("--task-file is not allowed with --task.", "Drop one of them.")
    task = read_task_file(task_file, _LONGEST_TASK_FILE)
    if not task or len(task) > _LONGEST_TASK_FILE:
        cause = f"The task in {task_file} is empty, or over {_LONGEST_TASK_FILE:,} characters."
        raise UsageError(cause, "Name the file that holds the task's text.")
    return task
