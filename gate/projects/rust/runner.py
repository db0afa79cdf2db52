"""`cargo test` on one workspace, built in a target folder of the gate's own."""

import re
import shlex
import shutil
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gate.core.change import SUBMODULE
from gate.projects.results import SuiteResult
from gate.projects.rust.report import RustReport
from gate.projects.toolchains.discovery import NativeSuite
from gate.projects.toolchains.site import Site
from gate.system.git import Repository


def describe(repo: Repository, tree: str, suite: NativeSuite) -> str:
    return shlex.join(
        ["cargo", "test", *_scope((repo.read_file(tree, suite.manifest) or b"").decode("latin-1"), suite)]
    )


def require(site: Site) -> None:
    site.need("cargo")


def prepare(site: Site) -> tuple[list[str], dict[str, str]]:
    target = site.repo.state_dir / "cargo-target"
    _forget_own_crates(site, target)
    options = ["--no-fail-fast", "--message-format=json", "--color=never"]
    lock, users_lock = site.folder / "Cargo.lock", site.repo.root / site.suite.folder / "Cargo.lock"
    if f"{site.suite.prefix}Cargo.lock" in site.files:
        options += ["--locked"] if site.selection is None else []  # Cargo would rewrite the subject.
    elif not lock.exists():
        _lock_marker(site).touch()
        if users_lock.is_file():
            shutil.copy(users_lock, lock)
    env = {
        **dict.fromkeys(("CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"), str(target)),
        # Each of these would change what the report is read from.
        **dict.fromkeys(("CARGO_TERM_QUIET", "CARGO_TERM_VERBOSE"), "false"),
        "RUST_TEST_NOCAPTURE": "0",
        "RUSTUP_AUTO_INSTALL": "0",
        "INSTA_UPDATE": "no",
    }
    return site.recorded(["cargo", "test", *options, *_scope(site.text(site.suite.manifest), site.suite)]), env


def read(site: Site) -> SuiteResult:
    if _lock_marker(site).exists():
        (site.folder / "Cargo.lock").unlink(missing_ok=True)
    return RustReport(site).read()


def _scope(manifest: str, suite: NativeSuite) -> list[str]:
    is_chosen = "default-members" in manifest or {"-p", "--package", "--workspace"} & set(suite.args)
    return [*(["--workspace"] if "[workspace" in manifest and not is_chosen else []), *suite.args]


def _lock_marker(site: Site) -> Path:
    """Exists if the run makes a Cargo.lock that was not there."""
    return site.report.with_suffix(".made-lock")


def _forget_own_crates(site: Site, target: Path) -> None:
    """Cargo goes by file times, so it would take another checkout's build for this one's. Dependencies stay built."""
    names = set(_crate_names(site))
    for pattern in ("*/.fingerprint/*", "*/*/.fingerprint/*", "*/build/*", "*/*/build/*"):
        for folder in list(target.glob(pattern)):
            if re.sub(r"-[0-9a-f]{16}$", "", folder.name) in names:
                shutil.rmtree(folder, ignore_errors=True)


def _crate_names(site: Site) -> Iterator[str]:
    manifests = [
        site.top / path for path in site.files if path.endswith("Cargo.toml") and not path.startswith("vendor/")
    ]
    for path, entry in site.files.items():
        manifests += (site.top / path).rglob("Cargo.toml") if entry.mode == SUBMODULE else ()
    for manifest in manifests:
        with suppress(OSError, ValueError, LookupError, TypeError):
            yield str(tomllib.loads(manifest.read_text())["package"]["name"])
