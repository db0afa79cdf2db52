"""`cargo test` on one workspace, built in a target folder of the gate's own."""

import re
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from gate.core.change import SUBMODULE
from gate.core.text import decode
from gate.projects.invocation import Invocation, Launch
from gate.projects.protocol import Runner, Suite
from gate.projects.results import SuiteResult
from gate.projects.rust.manifest import crate_name, leaves_members_out
from gate.projects.rust.observer import OPTIONS, PLAIN_OUTPUT
from gate.projects.rust.report import RustReport
from gate.projects.tasks import follow

_CHOOSES_PACKAGES = {"-p", "--package", "--workspace"}


def choose(manifest: bytes, suite: Suite) -> Runner:
    arguments = suite.settings.args
    if leaves_members_out(decode(manifest)) and _CHOOSES_PACKAGES.isdisjoint(arguments):
        arguments = ("--workspace", *arguments)
    command = ("cargo", "test", *arguments)
    return Runner(shlex.join(command), command)


def prepare(invocation: Invocation) -> Launch:
    target = invocation.repo.state_dir / "cargo-target"
    _forget_own_crates(invocation, target)
    options = list(OPTIONS)
    if f"{invocation.suite.prefix}Cargo.lock" not in invocation.files:
        _borrow_lock_file(invocation)
    elif invocation.selection is None:
        options.append("--locked")  # Or cargo would rewrite the subject.
    variables = {
        "CARGO_TARGET_DIR": str(target),
        "CARGO_BUILD_BUILD_DIR": str(target),
        **PLAIN_OUTPUT,
        "RUSTUP_AUTO_INSTALL": "0",
        "INSTA_UPDATE": "no",
    }
    if invocation.runner.is_wrapper:
        return _prepare_wrapper(invocation, variables)
    cargo, test, *arguments = invocation.runner.command
    return Launch(invocation.recorded([cargo, test, *options, *arguments]), variables)


def read(invocation: Invocation) -> SuiteResult | None:
    if _lock_marker(invocation).exists() and not invocation.is_running:
        (invocation.folder / "Cargo.lock").unlink(missing_ok=True)
    return None if invocation.runner.is_wrapper else RustReport(invocation).read()


def _prepare_wrapper(invocation: Invocation, variables: dict[str, str]) -> Launch:
    task = follow(invocation.repo, invocation.tree, invocation.suite.prefix, invocation.runner.display)
    if "target/" in task.script:
        # The recipe looks for what cargo built in the usual place.
        del variables["CARGO_TARGET_DIR"], variables["CARGO_BUILD_BUILD_DIR"]
    return Launch(list(invocation.runner.command), variables)


def _borrow_lock_file(invocation: Invocation) -> None:
    """Where the lock file is not committed, the user's own keeps cargo from resolving anew."""
    lock = invocation.folder / "Cargo.lock"
    if lock.exists():
        return
    _lock_marker(invocation).touch()
    users_lock = invocation.repo.root / invocation.suite.folder / "Cargo.lock"
    if users_lock.is_file():
        shutil.copy(users_lock, lock)


def _lock_marker(invocation: Invocation) -> Path:
    """Exists if the run makes a Cargo.lock that was not there."""
    return invocation.report.with_suffix(".made-lock")


def _forget_own_crates(invocation: Invocation, target: Path) -> None:
    """Cargo goes by file times, so it would take another checkout's build for this one's. Dependencies stay built."""
    names = {crate_name(invocation.text(path)) for path in _manifests(invocation)}
    for pattern in ("*/.fingerprint/*", "*/*/.fingerprint/*", "*/build/*", "*/*/build/*"):
        for folder in list(target.glob(pattern)):
            if re.sub(r"-[0-9a-f]{16}$", "", folder.name) in names:
                shutil.rmtree(folder, ignore_errors=True)


def _manifests(invocation: Invocation) -> Iterator[str]:
    for path, entry in invocation.files.items():
        if entry.mode == SUBMODULE:
            yield from map(str, (invocation.top / path).rglob("Cargo.toml"))
        elif path.endswith("Cargo.toml") and not path.startswith("vendor/"):
            yield path
