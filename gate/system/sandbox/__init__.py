"""Running code that nobody has vouched for, away from the home folder, the credentials and the network."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from gate.core.errors import CannotVerify
from gate.system.sandbox.base import Finished, Sandbox
from gate.system.sandbox.bubblewrap import Bubblewrap
from gate.system.sandbox.container import Container, image_name
from gate.system.sandbox.limits import Limits

__all__ = ["Finished", "Limits", "Sandbox", "find_host_sandbox", "find_sandbox", "require_sandbox"]
_PROBE_SECONDS = 30


def find_sandbox() -> Sandbox | None:
    """The first that really runs a command here. Being installed is not enough: kernels and engines refuse."""
    return next((sandbox for sandbox in _installed() if _fault(sandbox) is None), None)


def find_host_sandbox() -> Sandbox | None:
    """One that has this machine's programs, and so can use a project's installed packages."""
    usable = (sandbox for sandbox in _installed() if sandbox.has_host_programs)
    return next((sandbox for sandbox in usable if _fault(sandbox) is None), None)


def require_sandbox(alternative: str) -> Sandbox:
    """As `find_sandbox`, with an error that says what was tried. `alternative` ends its next step."""
    faults = []
    for sandbox in _installed():
        if (fault := _fault(sandbox)) is None:
            return sandbox
        faults.append(f"{sandbox.name} does not work here: {fault}")
    raise CannotVerify(
        "\n".join(["There is no sandbox to run the change's code in.", *faults]),
        f"Install bubblewrap, or start Docker or Podman and pull the image {image_name()}. {alternative}",
    )


def _installed() -> Iterator[Sandbox]:
    if program := shutil.which("bwrap"):
        yield Bubblewrap(program)
    for engine in ("docker", "podman"):
        if program := shutil.which(engine):
            yield Container(engine, program)


def _fault(sandbox: Sandbox) -> str | None:
    with tempfile.TemporaryDirectory(prefix="verify-gate-probe-") as name:
        folder = Path(name).resolve()
        try:
            done = sandbox.run(["/bin/sh", "-c", ": > probe"], folder, timeout=_PROBE_SECONDS)
        except CannotVerify as error:
            return error.cause
        # An engine on another machine runs the command, but not in this folder.
        if done.status == 0 and (folder / "probe").exists():
            return None
        return done.output.strip().partition("\n")[0][:300] or "it cannot write to a folder of this machine"
