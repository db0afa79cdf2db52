"""A suite's node_modules: whether they are a tree's own, and lending them to a scratch checkout.

A cached run loads this module, so what only a real run needs is imported late.
"""

from __future__ import annotations

import os
import shutil
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from gate.core.regex import regex
from gate.projects.protocol import Mismatch

if TYPE_CHECKING:
    from gate.projects.javascript.members import Members
    from gate.projects.project import Project
    from gate.repo.workspace import Workspace

_STARTS_NODE = regex(r"\b(?:node|npm|npx|pnpm|yarn|bunx?|jest|vitest|mocha|node_modules)\b")
_PLUG_AND_PLAY = (
    ".pnp.cjs",
    ".pnp.loader.mjs",
    ".pnp.data.json",
    ".yarn/install-state.gz",
    ".yarn/cache",
    ".yarn/unplugged",
)


class NodeEnvironment:
    def __init__(self, project: Project, source: Path | None = None, members: Members | None = None) -> None:
        """`source` is a checkout whose installed packages stand in for the working tree's, for these members."""
        self._project = project
        self._source = source
        self._members = members

    def activate(self, variables: dict[str, str]) -> dict[str, str]:
        return variables

    def fingerprint(self) -> object:
        return None  # The project stamps each node_modules, with all else that is borrowed.

    def describe(self) -> dict[str, str]:
        return {}

    def compare(self, tree: str, before: str) -> Mismatch | None:
        from gate.projects.javascript import install
        from gate.projects.javascript.members import find_members

        project = self._project
        members = find_members(project.repo, tree, project.settings.prefix)
        if members is None or not self._is_used(tree) or self._is_committed(tree, members):
            return None

        # A scratch checkout gets the working tree's packages unasked, unless the setup has installed others.
        usual = self._set_up_in(members) or project.repo.root
        reason = self._difference(tree, before, members, usual)
        if reason is None and (usual == project.repo.root or tree == project.machine.tree):
            return None
        remedy = f"Run `{install.install_command(members)}`"
        if members.root:
            remedy += f" in {members.root}"
        key = install.install_key(project.repo, tree, members, project.inherited)

        def open_built(folder: Path) -> NodeEnvironment:
            return NodeEnvironment(project, install.installed_in(folder), members)

        # A linked worktree may use the main one's.
        others = [checkout for checkout in project.checkouts if checkout != usual]
        suiting = [checkout for checkout in others if self._difference(tree, before, members, checkout) is None]
        if reason and not suiting:
            return Mismatch(reason, remedy, key, partial(install.install, members, project.inherited), open_built)
        borrowed = NodeEnvironment(project, suiting[0] if reason else usual, members)
        return Mismatch(reason or "the setup installed them", remedy, key, None, lambda _: borrowed)

    def installed_folders(self) -> list[Path]:
        return [self._source] if self._source else []

    def isolate(self, workspace: Workspace) -> NodeIsolation:
        from gate.projects.javascript.install import OWN_CACHE

        if self._source is None or self._members is None or self._source == workspace.folder:
            return NodeIsolation({})
        assert not workspace.in_place  # The user's own packages are never replaced.
        _replace_node_modules(self._source, workspace, self._members)
        if not self._members.is_plug_and_play:
            return NodeIsolation({})
        _copy_plug_and_play(self._source / self._members.root, workspace.folder / self._members.root)
        return NodeIsolation(OWN_CACHE)

    def _is_used(self, tree: str) -> bool:
        """Any command may be given in a folder whose package.json only serves a style sheet's build."""
        from gate.projects.tasks import follow

        settings = self._project.settings
        if not settings.command:
            return True
        return bool(_STARTS_NODE.search(follow(self._project.repo, tree, settings.prefix, settings.command).script))

    def _is_committed(self, tree: str, members: Members) -> bool:
        """Then the tree brings its own packages."""
        own = (f"{members.root}.pnp.cjs", f"{members.root}node_modules/.package-lock.json")
        return any(path in self._project.repo.entries(tree) for path in own)

    def _set_up_in(self, members: Members) -> Path | None:
        """The scratch checkout in which the policy's setup has installed packages."""
        folder = self._project.machine.set_up_in
        if folder is None or folder == self._project.repo.root:
            return None
        entries = (folder / members.root).glob("node_modules/[!.@]*")
        is_installed = any(entry.resolve().is_relative_to(folder / members.root / "node_modules") for entry in entries)
        return folder if is_installed else None

    def _difference(self, tree: str, before: str, members: Members, checkout: Path) -> str | None:
        from gate.projects.javascript.install import unversioned
        from gate.projects.javascript.installed import Comparison
        from gate.projects.javascript.members import find_members

        repo, prefix = self._project.repo, self._project.settings.prefix
        if members.is_plug_and_play:
            return "a Plug'n'Play install serves only its own folder"
        earlier = find_members(repo, before, prefix)
        reason = next(Comparison(repo, tree, members, earlier, checkout).differences(prefix), None)
        is_fresh = checkout == self._project.machine.set_up_in and tree == self._project.machine.tree
        if reason or is_fresh:
            return reason

        # Nothing on disk tells whether the user has installed since such a change.
        for other_tree in (before, self._project.machine.tree):
            other = find_members(repo, other_tree, prefix)
            if other and unversioned(repo, other_tree, other) != unversioned(repo, tree, members):
                return "the change edits a patch, a dependency from git, or a lock that the gate cannot read"
        return None


class NodeIsolation:
    """The links in a scratch checkout's node_modules already lead to its own code."""

    def __init__(self, variables: Mapping[str, str]) -> None:
        self._variables = variables

    def variables(self) -> dict[str, str]:
        return dict(self._variables)

    def prove(self, modules: Mapping[str, str]) -> None:
        """No JavaScript runner reports the files that it loaded."""

    def program(self, path: str) -> str:
        return path


def _replace_node_modules(source: Path, workspace: Workspace, members: Members) -> None:
    from gate.repo.checkout import lend
    from gate.system.files import remove_tree

    files = workspace.repo.entries(workspace.tree)
    manifests = [path for path in files if path.startswith(members.root) and os.path.basename(path) == "package.json"]
    for prefix in (path.removesuffix("package.json") for path in manifests):
        folder = f"{prefix}node_modules"
        # An install script may fill the node_modules of a package that is no member.
        is_installed = prefix in members.packages or (source / folder).is_dir()
        if is_installed and not any(path.startswith(f"{folder}/") for path in files):
            remove_tree(workspace.folder / folder)
            lend(source, workspace.folder, [folder])


def _copy_plug_and_play(source: Path, target: Path) -> None:
    """Yarn knows a package by its real path, so links would not do."""
    for name in _PLUG_AND_PLAY:
        if (source / name).is_dir():
            shutil.copytree(source / name, target / name, symlinks=True, dirs_exist_ok=True)
        elif (source / name).is_file():
            (target / name).parent.mkdir(exist_ok=True)
            shutil.copy2(source / name, target / name)
