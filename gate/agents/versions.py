"""The versions of each agent that the gate was run with, and the version that is installed here."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from gate.core.nested import dig
from gate.core.text import decode, load_json
from gate.system import reaper

_PATIENCE_SECONDS = 5.0


class Tested(NamedTuple):
    program: str
    package: str
    versions: tuple[str, ...]
    """The one that CI installs, then one of each later major version that the same tests were run with."""


TESTED = {
    "aider": Tested("aider", "aider-chat", ("0.86.2",)),
    "claude-code": Tested("claude", "@anthropic-ai/claude-code", ("2.1.358",)),
    "codex": Tested("codex", "@openai/codex", ("0.177.3",)),
    "gemini-cli": Tested("gemini", "@google/gemini-cli", ("0.72.0",)),
    "mini-swe-agent": Tested("mini", "mini-swe-agent", ("2.4.6",)),
    "opencode": Tested("opencode", "opencode-ai", ("1.19.5", "2.2.5")),
    "openhands": Tested("openhands", "openhands", ("1.16.0",)),
}


class Version(NamedTuple):
    major: int
    minor: int
    patch: int

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}.{self.patch}"


def version_in(text: object) -> Version | None:
    found = re.search(r"(\d{1,9})\.(\d{1,9})\.(\d{1,9})", str(text))
    return Version(*map(int, found.groups())) if found else None


def tested_version(agent: str, installed: Version) -> Version:
    """The one to compare with: that of the same major version, or else the newest."""
    versions = [version for text in TESTED[agent].versions if (version := version_in(text))]
    return next((version for version in versions if version.major == installed.major), max(versions))


def installed_version(agent: str) -> Version | None:
    """None if the agent is not on PATH, or does not say in time."""
    tested = TESTED[agent]
    found = shutil.which(tested.program)
    if found is None:
        return None
    # Some agents take many seconds to answer `--version`, so their package is read where it can be found.
    return _from_package(Path(found).resolve(), tested.package) or _from_program(os.path.abspath(found))


def _from_package(program: Path, package: str) -> Version | None:
    """A program lies one folder down, both in an npm package and in a virtualenv."""
    home = program.parent.parent
    with suppress(OSError, ValueError):
        manifest = load_json((home / "package.json").read_bytes())
        if dig(manifest, "name") == package:
            return version_in(dig(manifest, "version"))
    for record in home.glob(f"lib/python*/site-packages/{package.replace('-', '_')}-*.dist-info"):
        return version_in(record.name)
    return None


def _from_program(program: str) -> Version | None:
    # It starts in an empty folder, so that it reads no project's settings and leaves nothing there.
    with suppress(OSError), tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as printed:
        child = subprocess.Popen(
            [program, "--version"],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=printed,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            with suppress(subprocess.TimeoutExpired):
                child.wait(_PATIENCE_SECONDS)
        finally:
            reaper.signal_group(child.pid, signal.SIGKILL)
            child.wait()
        printed.seek(0)
        return version_in(decode(printed.read(4096)))
    return None
