"""One side's scratch copy, with a home folder of its own."""

import hashlib
import os
import re
import shutil
import tempfile
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from gate.core.text import decode, load_json
from gate.pull_requests.qa.scenario import PAGE_ACTIONS, Scenario
from gate.pull_requests.qa.session import Confinement, SandboxSession, SessionLost
from gate.pull_requests.qa.snapshot import FolderSnapshot
from gate.pull_requests.qa.spoiling import Spoiled, spoil_software, spoil_tests
from gate.repo.checkout import check_out
from gate.system.files import remove_tree
from gate.system.git import Repository

_OWN_PROGRAMS = ("project/.venv/bin", "project/venv/bin", "project/node_modules/.bin")
_USER_PROGRAMS = ("home/.local/bin", "home/.cargo/bin", "home/go/bin")
_LOCK_FILE = re.compile(r"[.-]lock(\.\w+)?$|(^|/)go\.sum$")
_NOT_INSTALLED = """#!/bin/sh
echo "verify-gate: ${0##*/} was not installed from this checkout. Install it in the setup." >&2
exit 127
"""


class Stage:
    def __init__(self, repo: Repository, tree: str, commit: str | None, temp: Path, *, is_watched: bool) -> None:
        # Nothing in the path says which side this is.
        self._top = Path(tempfile.mkdtemp(prefix="", dir=temp))
        self.folder = self._top / "stage"
        self.project = self.folder / "project"
        check_out(repo, tree, commit, self.project)
        _cut_loose(repo, tree, commit, self.project / ".git")
        for name in ("home", "guards"):
            (self.folder / name).mkdir()
        # A copy that is installed on this machine would be tested twice, and the change never.
        for name in filter(shutil.which, _program_names(repo, tree)):
            (self.folder / "guards" / name).write_text(_NOT_INSTALLED)
            (self.folder / "guards" / name).chmod(0o755)
        self._tracked = list(repo.entries(tree))
        watched = (path for path in self._tracked if is_watched and not _LOCK_FILE.search(path))
        self._digests = {path: digest for path in watched if (digest := self._digest(path))}
        self._snapshot: FolderSnapshot | None = None
        self.setup_steps: tuple[int, ...] = ()
        self.is_ready = False

    @contextmanager
    def open(
        self,
        confinement: Confinement,
        env: Mapping[str, str],
        *,
        network: bool,
        scenario: Scenario,
        spoiled: Spoiled | None,
    ) -> Iterator[tuple[SandboxSession, int]]:
        """Once the stage is ready, each session starts from the state that the setup left."""
        if self._snapshot:
            self._snapshot.restore()
        elif self.is_ready:
            self._snapshot = FolderSnapshot(self.folder, self._top / "snapshot")
        if spoiled == "tests":
            spoil_tests(self.project, self._tracked)
        elif spoiled:
            spoil_software(self.folder, self.project, self._tracked, is_served=bool(scenario.start))
        first = [str(self.folder / name) for name in (*_OWN_PROGRAMS, *_USER_PROGRAMS, *["guards"] * self.is_ready)]
        given = {"CI": "true", "PYTHONUNBUFFERED": "1", **confinement.env, "HOME": str(self.folder / "home")}
        has_page = any(step.kind in PAGE_ACTIONS for step in scenario.steps)
        with confinement.open(self.folder, network=network, with_browser=has_page) as session:
            begun = session.order(
                "begin", folder=str(self.project), given=given, env=dict(env), first_on_path=first, port=scenario.port
            )
            if "obstacle" in begun:
                raise SessionLost(begun["obstacle"])
            yield session, begun["port"]

    def altered(self, paths: Iterable[str]) -> tuple[str, ...]:
        """Those that are no longer what the commit has."""
        return tuple(path for path in paths if path in self._digests and self._digest(path) != self._digests[path])

    def remove(self) -> None:
        remove_tree(self._top)

    def _digest(self, path: str) -> bytes | None:
        file = self.project / path
        with suppress(OSError):
            if os.path.realpath(file) == str(file) and file.is_file():
                with file.open("rb") as content:
                    return hashlib.file_digest(content, "sha256").digest()
        return None


def _cut_loose(repo: Repository, tree: str, commit: str | None, git_dir: Path) -> None:
    """Builds ask git for a version, but the user's objects stay outside. This makes it a clone of depth one."""
    wanted = [tree, *([commit] if commit else [])]
    objects = repo.run("rev-list", "--objects", "--no-walk", *wanted, "--")
    (git_dir / "objects/info/alternates").unlink()
    (git_dir / "objects/pack").mkdir(exist_ok=True)
    (git_dir / "packed-refs").unlink()
    (git_dir / "shallow").write_text(f"{commit}\n" if commit else "")
    path = git_dir / "objects/pack/pack-stage.pack"
    with (
        repo.stream("pack-objects", "--quiet", "--stdout", "--window=0", stdin=objects) as pack,
        path.open("wb") as file,
    ):
        shutil.copyfileobj(pack, file)
    repo.run("index-pack", str(path))


def _program_names(repo: Repository, tree: str) -> list[str]:
    names: list[str] = []
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        names += tomllib.loads(decode(repo.read_file(tree, "pyproject.toml") or b""))["project"]["scripts"]
    with suppress(ValueError, LookupError, TypeError):
        package = load_json(repo.read_file(tree, "package.json") or b"")
        names += [package["name"]] if isinstance(package["bin"], str) else package["bin"]
    return [name for name in names if isinstance(name, str) and re.fullmatch(r"\w[\w.-]*", name)]
