"""A scratch checkout of any tree: a small repository of its own that shares the real one's objects."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from gate.core.change import SUBMODULE
from gate.core.errors import CannotVerify
from gate.repo.snapshot import PLAIN_INDEX
from gate.system.git import Repository

_NODE_CACHES = (".cache", ".vite", ".vite-temp", ".vitest")
_LONGEST_SHIM = 100_000


def check_out(repo: Repository, tree: str, head: str | None, folder: Path) -> None:
    """Suites and version plug-ins ask git for HEAD and tags, so those are there too."""
    git_dir = folder / ".git"
    for part in ("objects/info", "refs", "info"):
        (git_dir / part).mkdir(parents=True)
    sha256 = "repositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n" if len(tree) == 64 else ""
    (git_dir / "config").write_text(f"[core]\nbare = false\n{sha256}")
    (git_dir / "HEAD").write_text(f"{head or 'ref: refs/heads/main'}\n")
    objects = repo.env.get("GIT_OBJECT_DIRECTORY") or repo.common_dir / "objects"
    (git_dir / "objects/info/alternates").write_bytes(os.fsencode(objects) + b"\n")
    (git_dir / "packed-refs").write_bytes(repo.run("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags/"))
    if (repo.common_dir / "shallow").exists():
        shutil.copy(repo.common_dir / "shallow", git_dir)
    # Run by the real repository, so that its filters (LFS, line endings) apply as in the user's own checkout.
    whole = ("-c", "core.bare=false", "-c", "core.sparseCheckout=false", "-c", "index.sparse=false")
    exact = ("-c", "core.symlinks=true", "-c", "core.ignoreCase=false")
    command = (
        "-C",
        str(folder),
        *PLAIN_INDEX,
        *whole,
        *exact,
        "read-tree",
        "--reset",
        "-u",
        "--no-recurse-submodules",
        tree,
    )
    repo.run(*command, env=checkout_variables(repo, folder))
    _require_distinct_names(repo.entries(tree), folder)
    for path, commit in registered_submodules(repo, tree).items():
        if (repo.root / path / ".git").exists():
            _check_out_submodule(Repository.nested_at(repo.root / path), commit, folder / path, path)


def registered_submodules(repo: Repository, tree: str) -> dict[str, str]:
    """Each one's commit, by path. A repository that .gitmodules does not name is an empty folder in every clone."""
    entries = repo.entries(tree)
    commits = {path: entry.oid for path, entry in entries.items() if entry.mode == SUBMODULE}
    if not commits or ".gitmodules" not in entries:
        return {}
    listing = repo.ask("config", "--blob", entries[".gitmodules"].oid, "-z", "--get-regexp", r"^submodule\..*\.path$")
    paths = {setting.partition("\n")[2].rstrip("/") for setting in (listing or "").split("\0")}
    return {path: commit for path, commit in commits.items() if path in paths}


def _require_distinct_names(paths: Iterable[str], folder: Path) -> None:
    """On a file system that ignores case, two such files become one."""
    seen: dict[str, str] = {}
    for path in paths:
        twin = seen.setdefault(path.casefold(), path)
        if twin != path and os.path.samestat((folder / twin).lstat(), (folder / path).lstat()):
            raise CannotVerify(
                f"{twin} and {path} differ only in case, and this file system cannot hold both.",
                "Rename one with `git mv`, or set TMPDIR to a folder on a file system that tells them apart.",
            )


def checkout_variables(repo: Repository, folder: Path) -> dict[str, str]:
    git_dir = repo.text("rev-parse", "--absolute-git-dir")
    return {"GIT_DIR": git_dir, "GIT_WORK_TREE": str(folder), "GIT_INDEX_FILE": str(folder / ".git/index")}


def lend(original: Path, folder: Path, paths: Iterable[str]) -> None:
    """Files are copied, so that a suite cannot alter the user's; folders, which can be huge, are linked."""
    excluded = []
    for path in paths:
        source, target = original / path, folder / path
        if os.path.lexists(target) or not target.parent.resolve().is_relative_to(folder) or not source.exists():
            continue
        target.parent.mkdir(parents=True, exist_ok=True)
        if source.is_file():
            shutil.copy2(source, target)
        elif source.name == "node_modules":
            _mirror(source, target, original, folder)
        else:
            target.symlink_to(source)
        excluded.append(f"/{path}\n")
    with (folder / ".git/info/exclude").open("ab") as file:
        file.write(os.fsencode("".join(excluded)))


def _mirror(source: Path, target: Path, original: Path, checkout: Path) -> None:
    """Links each package by itself. A workspace's own packages are links into `original`: those lead to `checkout`."""
    target.mkdir()
    for entry in os.scandir(source):
        link = target / entry.name
        if entry.is_symlink():
            real = Path(os.path.realpath(entry.path))
            is_own = real.is_relative_to(original) and "node_modules" not in real.relative_to(original).parts
            link.symlink_to(checkout / real.relative_to(original) if is_own else real)
        elif entry.is_dir() and (entry.name.startswith("@") or entry.name == ".bin"):
            _mirror(Path(entry.path), link, original, checkout)
        elif source.name == ".bin" and entry.stat().st_size < _LONGEST_SHIM:
            shutil.copy2(entry.path, link)  # pnpm's shims find their program from where they lie.
        elif entry.name not in _NODE_CACHES:
            link.symlink_to(entry.path)


def _check_out_submodule(module: Repository, commit: str, folder: Path, path: str) -> None:
    if module.resolve(commit) is None:
        raise CannotVerify(f"The submodule {path} lacks commit {commit[:7]}.", f"Run `git -C {path} fetch`.")
    check_out(module, commit, commit, folder)
