"""A folder that holds exactly the subject: the user's own when it does, a scratch checkout when it does not."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gate.core.change import ABSENT, Change
from gate.core.errors import CannotVerify
from gate.core.findings import Finding
from gate.core.words import some_of
from gate.repo import snapshot
from gate.repo.checkout import check_out, checkout_variables, lend
from gate.repo.ignored import IgnoredFiles
from gate.repo.leftovers import differences_from_a_clone
from gate.system.git import Repository, split_nul
from gate.system.patterns import Patterns

_MOST_LISTED = 10


@dataclass(frozen=True)
class Workspace:
    repo: Repository
    tree: str
    folder: Path
    temp: Path
    borrowed: tuple[str, ...]
    why_scratch: str | None

    @property
    def in_place(self) -> bool:
        return self.why_scratch is None

    def changes_since(self, may_change: tuple[str, ...]) -> list[Finding]:
        """People keep typing, and suites write files: a result holds only if the subject is still there."""
        changed, added = self._differences()
        expected = Patterns(may_change)
        findings = []
        if changed := [path for path in changed if not expected.match(path)]:
            findings.append(
                Finding.of(
                    "subject-changed",
                    f"Changed while the check ran, so the result does not count: {some_of(changed)}",
                    "If you were editing, run again. If the check rewrites these, put this under [tests]: "
                    f"`may_change = {json.dumps([f'/{path}' for path in changed[:_MOST_LISTED]])}`.",
                    path=changed[0],
                )
            )
        if added:
            findings.append(
                Finding.of(
                    "files-left-behind",
                    f"New and not ignored after the check, so `git add -A` would commit them: {some_of(added)}",
                    "Delete them, and have the tests write to a temporary folder or add them to .gitignore.",
                    path=added[0],
                )
            )
        return findings

    def _differences(self) -> tuple[list[str], list[str]]:
        if self.in_place:
            now = snapshot.working_tree(self.repo, self.temp, reveal_hidden_edits=True)
            files = self.repo.diff(self.tree, now) if now != self.tree else []
            return [f.path for f in files if f.old_mode != ABSENT], [f.path for f in files if f.old_mode == ABSENT]
        env = checkout_variables(self.repo, self.folder)
        compare = ("diff", "-z", "--name-only", "--no-renames", "--ignore-submodules", "--diff-filter=a", self.tree)
        return split_nul(self.repo.run("-C", str(self.folder), *snapshot.PLAIN_INDEX, *compare, "--", env=env)), []


def open_workspace(
    repo: Repository, change: Change, ignored: IgnoredFiles, temp: Path, read_from_above: Sequence[str]
) -> Workspace:
    if reason := why_not_in_place(repo, change, ignored, temp, read_from_above):
        return scratch_workspace(repo, change.tree, change.head, ignored, temp, reason)
    _drop_doubtful_bytecode(repo.root, ignored.bytecode)
    return Workspace(repo, change.tree, repo.root, temp, tuple(ignored.borrowed), None)


def scratch_workspace(
    repo: Repository, tree: str, head: str | None, ignored: IgnoredFiles, temp: Path, reason: str
) -> Workspace:
    folder = temp / f"checkout-{os.urandom(3).hex()}" / repo.root.name
    check_out(repo, tree, head, folder)
    lend(repo.root, folder, ignored.borrowed)
    return Workspace(repo, tree, folder, temp, tuple(ignored.borrowed), reason)


def why_not_in_place(
    repo: Repository, change: Change, ignored: IgnoredFiles, temp: Path, read_from_above: Sequence[str]
) -> str | None:
    """None only if a suite would find here what it finds in a fresh clone. Tools look upward for `read_from_above`."""
    if repo.is_bare:
        return "there is no working tree"
    if ignored.foreign:
        return f"ignored files could change the result: {some_of(ignored.foreign, 3)}"
    try:
        on_disk = snapshot.working_tree(repo, temp, reveal_hidden_edits=True)
    except CannotVerify:
        return "git cannot hash the working tree"
    if on_disk != change.tree:
        return "the working tree differs from the code being checked"
    for place in (folder / name for folder in repo.root.parents for name in read_from_above):
        if os.path.lexists(place):
            return f"{place}, outside the repository, could change the result"
    return next(differences_from_a_clone(repo, change.tree, set(ignored.borrowed)), None)


def _drop_doubtful_bytecode(root: Path, entries: list[str]) -> None:
    """Python trusts bytecode whose source has the same size and the same second, which a quick edit can keep."""
    for entry in (root / path for path in entries):
        for cached in entry.glob("*.pyc") if entry.is_dir() else [entry]:
            with suppress(OSError):
                source = cached.parent.parent / f"{cached.name.partition('.')[0]}.py"
                with cached.open("rb") as file:
                    is_never_checked = file.read(8)[4:5] == b"\x01"
                if is_never_checked or source.stat().st_ctime_ns >= cached.stat().st_mtime_ns:
                    cached.unlink()
