"""How the working tree differs from a fresh clone in ways that git does not show.

Git compares the content of tracked files. A test can also see a folder with no tracked file in it, a mode or a
spelling that git was told to overlook, what a filter takes out on the way to a commit, another repository,
or a link that leads out of this one.
"""

import os
import stat
from collections.abc import Container, Iterator, Mapping
from pathlib import Path

from gate.core.change import SUBMODULE, SYMLINK
from gate.repo.checkout import registered_submodules
from gate.repo.ignored import is_inert
from gate.system.git import Repository, TreeEntry, split_nul

_EXECUTABLE = "100755"


def differences_from_a_clone(repo: Repository, tree: str, borrowed: Container[str]) -> Iterator[str]:
    """Each is a few words, with its path. Borrowed files are left out, since a scratch checkout has them too."""
    entries = repo.entries(tree)
    folders = {path[:at] for path in entries for at, character in enumerate(path) if character == "/"}
    unvisited = [""]
    while unvisited:
        prefix = unvisited.pop()
        for item in os.scandir(repo.root / prefix):
            path = prefix + item.name
            if path in entries:
                yield from _tracked_differences(repo, tree, path, item, entries)
            elif path in folders and item.is_dir(follow_symlinks=False):
                unvisited.append(f"{path}/")
            elif path != ".git" and path not in borrowed and not any(map(is_inert, path.split("/"))):
                yield f"{path} is on disk and not in the code being checked"
    yield from _filtered_files(repo, entries)


def _filtered_files(repo: Repository, entries: Mapping[str, TreeEntry]) -> Iterator[str]:
    """Git compares such a file after the filter, so its content on disk can be anything. LFS loses nothing."""
    settings = repo.ask("config", "--name-only", "--get-regexp", r"^filter\..*\.(clean|process)$") or ""
    filters = {name.removeprefix("filter.").rpartition(".")[0] for name in settings.splitlines()} - {"lfs"}
    if not filters:
        return
    fields = split_nul(repo.run("check-attr", "-z", "--stdin", "filter", stdin=os.fsencode("\0".join(entries))))
    for path, name in zip(fields[::3], fields[2::3], strict=True):
        if name in filters:
            yield f"git holds {path} as the filter `{name}` rewrites it"


def _tracked_differences(
    repo: Repository, tree: str, path: str, item: os.DirEntry[str], entries: Mapping[str, TreeEntry]
) -> Iterator[str]:
    mode = entries[path].mode
    if mode == SUBMODULE:
        yield from _submodule_differences(repo, tree, path)
    elif item.is_symlink() != (mode == SYMLINK):
        yield f"{path} is a link only on one side"
    elif mode == SYMLINK:
        is_relative = not os.path.isabs(os.readlink(item.path))
        if is_relative and not Path(item.path).resolve().is_relative_to(repo.root):
            yield f"{path} is a link that leads out of the repository"
    elif bool(item.stat().st_mode & stat.S_IXUSR) != (mode == _EXECUTABLE):
        yield f"git does not hold the mode that {path} has on disk"


def _submodule_differences(repo: Repository, tree: str, path: str) -> Iterator[str]:
    folder = repo.root / path
    if not folder.is_dir() or not any(folder.iterdir()):
        return
    if path not in registered_submodules(repo, tree) or not (folder / ".git").exists():
        yield f"{path} is an embedded repository, whose files no clone gets"
        return
    module = Repository.nested_at(folder)
    if module.run("status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none"):
        yield f"the submodule {path} has uncommitted changes"
        return
    for difference in differences_from_a_clone(module, repo.entries(tree)[path].oid, ()):
        yield f"in the submodule {path}, {difference}"
