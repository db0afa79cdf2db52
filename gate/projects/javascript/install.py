"""Installs a tree's dependencies in a folder of the gate's, with the project's own package manager."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from gate.core.digest import digest
from gate.core.regex import regex
from gate.projects.javascript.installed import lock_of
from gate.projects.javascript.members import Manager, Members
from gate.projects.project import stamps
from gate.projects.protocol import Installer
from gate.system.files import remove_tree
from gate.system.git import Repository

# Each is what the project's README would say. They keep to the lock, and may complete one that is behind.
_INSTALL: dict[Manager, list[str]] = {
    "npm": ["npm", "install", "--include=dev", "--no-audit", "--no-fund"],
    "pnpm": ["pnpm", "install", "--no-frozen-lockfile", "--prod=false"],
    "yarn": ["yarn", "install", "--non-interactive", "--production=false"],
    "berry": ["yarn", "install"],
    "bun": ["bun", "install"],
}
_HAS_OFFLINE_OPTION = ("npm", "pnpm", "yarn")
_SETTINGS = (".npmrc", ".yarnrc", ".yarnrc.yml", "pnpm-workspace.yaml", ".pnpmfile.cjs", "bunfig.toml")
_PATCH = regex(r"(?:\.yarn/)?patches/.*\.(?:patch|diff)")
# Plug'n'Play names each archive by a relative path, which holds in another folder only if they move together.
OWN_CACHE = {"YARN_ENABLE_GLOBAL_CACHE": "false"}


def install_command(members: Members) -> str:
    """For the user to type."""
    return " ".join(_INSTALL[members.manager][:2])


def install(members: Members, env: Mapping[str, str], installer: Installer) -> None:
    command = list(_INSTALL[members.manager])
    if not shutil.which(command[0], path=env["PATH"]):
        raise installer.failure(f"`{command[0]}` is not on PATH.")
    variables = {
        "HUSKY": "0",
        "LEFTHOOK": "0",
        "SKIP_INSTALL_SIMPLE_GIT_HOOKS": "1",
        "YARN_ENABLE_IMMUTABLE_INSTALLS": "false",
        "YARN_ENABLE_TELEMETRY": "0",
        "npm_config_update_notifier": "false",
    }
    if members.is_plug_and_play:
        variables |= OWN_CACHE
    if not installer.allows_downloads:
        variables |= {"YARN_ENABLE_NETWORK": "0", "COREPACK_ENABLE_NETWORK": "0"}
        if members.manager in _HAS_OFFLINE_OPTION:
            command.append("--offline")

    installer.check_out(installed_in(installer.folder))
    installer.run(command, installed_in(installer.folder) / members.root, variables)
    remove_tree(installed_in(installer.folder) / ".git")


def installed_in(folder: Path) -> Path:
    return folder / "checkout"


def install_key(repo: Repository, tree: str, members: Members, env: Mapping[str, str]) -> str:
    entries = repo.entries(tree)
    files = [members.lock or "", *(members.root + name for name in _SETTINGS)]
    # A new version or test script installs nothing new.
    manifests = {prefix: package.install_settings for prefix, package in members.packages.items()}
    node = shutil.which("node", path=env["PATH"])  # Compiled modules suit one version of it.
    return digest(
        [entries[path].oid for path in files if path in entries],
        manifests,
        unversioned(repo, tree, members),
        node and stamps(node, deep=False),
    )


def unversioned(repo: Repository, tree: str, members: Members) -> list[str]:
    """What decides an installed package's content and leaves its version alone: patches, and commits of git."""
    patches = []
    for path, entry in repo.entries(tree).items():
        if path.startswith(members.root) and _PATCH.fullmatch(path.removeprefix(members.root)):
            patches.append(entry.oid)
    return sorted([*patches, *lock_of(repo, tree, members).unversioned])
