"""Which shell runs the policy's commands. A command must fail when any part of it does, on every machine."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from functools import lru_cache

from gate.core.errors import CannotVerify
from gate.core.regex import regex

# Before 4.1, `bash -e` goes on after a failing `[[ ]]`, `(( ))` or `( )`. macOS ships 3.2 as /bin/bash.
_OLDEST_RELIABLE_BASH = (4, 1)
_QUOTED = regex(r"""'[^']*'|"(?:\\.|[^"\\$`])*"|\\.""", re.S)
_OVERLOOKED_BY_OLD_BASH = regex(r"\[\[|(?<![$<>=])\(")
# Besides that, a plain `sh` has no `pipefail`.
_PIPE = regex(r"(?<!\|)\|(?!\|)")


def shell(command: str) -> list[str]:
    """The words that run the command. Raises `CannotVerify` if this machine's shell could hide its failure."""
    bash, is_reliable = _find_bash(os.environ.get("PATH", os.defpath))
    syntax = _QUOTED.sub("", command)
    is_risky = _OVERLOOKED_BY_OLD_BASH.search(syntax) or (bash is None and _PIPE.search(syntax))
    if is_risky and not is_reliable:
        raise CannotVerify(
            f"This machine has no bash 4.1 or later, and {bash or 'sh'} could overlook a failure in `{command}`.",
            "Put a newer bash on PATH (on macOS: `brew install bash`), or move the command into a script.",
            "no-runner",
        )
    if bash is None:
        return ["/bin/sh", "-e", "-c", command]
    return [bash, "-e", "-o", "pipefail", "-c", command]


@lru_cache
def _find_bash(search_path: str) -> tuple[str | None, bool]:
    """The first reliable bash, or else the first of any version."""
    first = None
    for bash in _every_bash(search_path):
        if _version_of(bash) >= _OLDEST_RELIABLE_BASH:
            return bash, True
        first = first or bash
    return first, False


def _every_bash(search_path: str) -> Iterator[str]:
    for folder in filter(os.path.isabs, search_path.split(os.pathsep)):
        if bash := shutil.which("bash", path=folder):
            yield bash


def _version_of(bash: str) -> tuple[int, ...]:
    try:
        answer = subprocess.run([bash, "--version"], capture_output=True, env={"LC_ALL": "C"}, timeout=10).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ()
    version = re.search(rb"version (\d+)\.(\d+)", answer)
    return tuple(map(int, version.groups())) if version else ()
