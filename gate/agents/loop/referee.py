"""The gate as the loop holds it: what it judges by is pinned before the agent starts."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from gate.core.change import Change, FileChange
from gate.core.errors import CannotVerify
from gate.core.run import Origin, Run
from gate.core.transcript import Transcript
from gate.core.waiver import Waiver
from gate.engine.ranking import Ranking, in_order, rank_attempts
from gate.engine.verify import Options, verify
from gate.repo.base import default_branch
from gate.repo.changes import tree_change, uncommitted_change
from gate.repo.checkout import check_out, lend
from gate.repo.current import current_state
from gate.repo.ignored import ignored_files
from gate.repo.provenance import Provenance, find_provenance
from gate.repo.snapshot import borrow_objects, scratch_space, working_tree
from gate.system.git import Repository

# Aider's cache, which it would otherwise hide by editing .gitignore.
_AGENT_LITTER = b".aider.tags.cache*"
# Where they are not ignored, merely running the tests would count as a change.
_CACHES = re.compile(r"(^|/)(__pycache__/|\.(\w+_cache|hypothesis)/|[^/]+\.egg-info/|\.coverage$|\.DS_Store$)")


class Referee:
    def __init__(
        self,
        repo: Repository,
        base: str | None,
        config: Path | None,
        temp: Path,
        head: str | None,
        waivers: tuple[Waiver, ...],
    ) -> None:
        """`head` is the commit that the agent starts from."""
        self.head = head
        self.repo = repo
        self.base = base
        self._default = default_branch(repo, repo.remotes())
        self._temp = temp
        self._objects = temp / "objects"
        """Holds the loop's snapshots, so that no copy of an uncommitted secret stays in the repository."""
        borrow_objects(self._objects, repo.common_dir / "objects")
        change, self.effective = current_state(repo, base, config, waivers)
        is_default_base = self._default is not None and base == self._default[1]
        self._provenance = find_provenance(repo, change) if is_default_base else Provenance()
        self._options = Options(config=config, profile="agent", use_cache=False, pinned=self.effective, fail_fast=True)

    def hide_litter(self) -> None:
        file = self.repo.git_path("info/exclude")
        known = file.read_bytes() if file.exists() else b""
        if _AGENT_LITTER not in known:
            file.parent.mkdir(exist_ok=True)
            with file.open("ab") as stream:
                stream.write(b"\n" + _AGENT_LITTER + b"\n")

    def snapshot(self, checkout: Path) -> str:
        """The tree of the user's folder, or of a separate checkout."""
        repo = self.repo if checkout == self.repo.root else Repository.nested_at(checkout)
        with self._seeing_snapshots(repo):
            return working_tree(repo, self._temp)

    def work_since(self, start: str, checkout: Path) -> tuple[FileChange, ...]:
        """Without caches, and without what the agent merely pulled."""
        tree = self.snapshot(checkout)
        with self._seeing_snapshots(self.repo):
            files = [file for file in self.repo.diff(start, tree) if not _CACHES.search(file.path)]
        default = default_branch(self.repo, self.repo.remotes()) if files and self.base else None
        pulled = self.repo.diff(self.base, default[1]) if self.base and default else []
        theirs = {(file.path, file.new_oid) for file in pulled} if default != self._default else set()
        return tuple(file for file in files if (file.path, file.new_oid) not in theirs)

    def judge(self, checkout: Path, origin: Origin, transcript: Transcript | None) -> Run:
        def find_change(temp: Path) -> Change:
            if checkout == self.repo.root:
                return self._provenance.excuse(self.repo, uncommitted_change(self.repo, self.base, temp, staged=False))
            return self._change_to(tree, temp)

        tree = self.snapshot(checkout)
        return verify(self.repo, find_change, replace(self._options, origin=origin, trajectory=transcript))

    def rank(self, runs: list[Run], task: str, *, may_compare: bool) -> Ranking:
        """For runs that were judged in separate checkouts."""
        if not may_compare:
            notices = ["The time was up, so the attempts were not run against one another."] if runs[1:] else []
            return Ranking(in_order(runs, [run.rating for run in runs]), [], notices)
        options = replace(self._options, origin=Origin(task=task))
        return rank_attempts(self.repo, runs, lambda run, temp: self._change_to(str(run.tree), temp), options)

    def separate_checkout(self, tree: str, folder: Path) -> None:
        with self._seeing_snapshots(self.repo):
            check_out(self.repo, tree, self.head, folder)
        borrow_objects(self._objects, folder / ".git/objects")  # For what the agent commits there.
        if (exclude := self.repo.git_path("info/exclude")).exists():
            shutil.copyfile(exclude, folder / ".git/info/exclude")
        lend(self.repo.root, folder, ignored_files(self.repo, self.effective.policy.tests.borrow).borrowed)

    def move(self, checkout: Path, old: str, new: str) -> None:
        """Makes the edits between two snapshots in a folder: all of them, or none."""
        if old == new:
            return
        with self._seeing_snapshots(self.repo):
            patch = self.repo.run("diff-tree", "-r", "-p", "--binary", "--no-renames", old, new)
        target = self.repo if checkout == self.repo.root else Repository.nested_at(checkout)
        try:
            with scratch_space(target):
                target.run("apply", "--whitespace=nowarn", stdin=patch)
        except CannotVerify as error:
            raise CannotVerify(f"The edits do not apply to {checkout}.\n{error.cause}", "Copy them by hand.") from None

    def _change_to(self, snapshot: str, temp: Path) -> Change:
        borrow_objects(temp / "objects", self._objects)
        return self._provenance.excuse(self.repo, tree_change(self.repo, snapshot, self.head, self.base))

    @contextmanager
    def _seeing_snapshots(self, repo: Repository) -> Iterator[None]:
        env = repo.env
        repo.env = env | {"GIT_OBJECT_DIRECTORY": os.fspath(self._objects)}
        try:
            yield
        finally:
            repo.env = env
