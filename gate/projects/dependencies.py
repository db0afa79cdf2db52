"""Environments of the gate's own, for a tree whose dependencies are not the ones that the user has installed."""

import os
import shlex
import socket
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from gate.core.errors import CannotVerify
from gate.core.policy import POLICY_FILE
from gate.core.regex import regex
from gate.projects.command_runner import CommandRunner
from gate.projects.project import Project
from gate.projects.protocol import Mismatch
from gate.repo.checkout import check_out
from gate.system.files import remove_tree

_COMPLETE = ".complete"
_MOST_KEPT = 8
_NETWORK_TROUBLE = regex(r"(?i)connection ?refused|ECONNREFUSED|ENOTCACHED|ProxyError|attempts to connect")
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")
# pnpm would try the refusing proxy again for over a minute.
_AT_ONCE = {"npm_config_fetch_retries": "0", "pnpm_config_fetch_retries": "0"}


class _Installer:
    def __init__(self, commands: CommandRunner, project: Project, tree: str, mismatch: Mismatch, folder: Path) -> None:
        self.folder = folder
        self.allows_downloads = commands.policy.allow_downloads
        self._commands = commands
        self._project = project
        self._tree = tree
        self._mismatch = mismatch

    def check_out(self, folder: Path) -> None:
        check_out(self._commands.repo, self._tree, self._commands.change.head, folder)

    def run(self, command: Sequence[str], folder: Path, variables: Mapping[str, str] | None = None) -> None:
        commands = self._commands
        label = shlex.join([os.path.basename(command[0]), *command[1:]])
        log_name = commands.output.evidence.unused_name("dependencies", ".log")
        with self._network() as proxies, commands.supervised(log_name) as (supervisor, log):
            env = {**self._project.inherited, **proxies, **(variables or {})}
            status = supervisor.run(command, folder, env, commands.policy.timeout, label=label)
        commands.note(f"{log_name}.log: `{label}`: status {status}")
        if status != 0:
            # Behind the gate's own proxy, a manager blames the user's network.
            is_refused = not self.allows_downloads and _NETWORK_TROUBLE.search(log.recent_text())
            raise self.failure(
                f"`{label}` needs the network; see {log_name}.log." if is_refused else log.excerpt(label)
            )

    def failure(self, details: str) -> CannotVerify:
        mismatch = self._mismatch
        if self.allows_downloads:
            cause, next_step = "They could not be installed either.", f"{mismatch.remedy}."
        else:
            cause = "They could not be installed without downloads."
            next_step = f"{mismatch.remedy}. Or set `allow_downloads = true` under [tests] in {POLICY_FILE}."
        message = f"The installed packages are not this commit's: {mismatch.reason}. {cause}\n{details}"
        return CannotVerify(message, next_step, "wrong-dependencies")

    @contextmanager
    def _network(self) -> Iterator[dict[str, str]]:
        """Some managers have no offline mode, and install scripts obey none. So they get a proxy that refuses."""
        if self.allows_downloads:
            yield {}
            return
        with socket.socket() as closed:
            closed.bind(("127.0.0.1", 0))  # It never listens, and holding it keeps others off the port.
            address = f"http://127.0.0.1:{closed.getsockname()[1]}"
            yield dict.fromkeys(_PROXY_VARIABLES, address) | _AT_ONCE | {"no_proxy": "", "NO_PROXY": ""}


def with_dependencies_of(commands: CommandRunner, project: Project, tree: str) -> Project:
    """The project itself if all that is installed suits the tree. Raises `CannotVerify`."""
    for environment in project.environments:
        mismatch = environment.compare(tree, commands.change.before)
        if mismatch:
            folder = _provide(commands, project, tree, mismatch)
            project = project.with_environment(environment, mismatch.open(folder), mismatch.reason)
    return project


def _provide(commands: CommandRunner, project: Project, tree: str, mismatch: Mismatch) -> Path:
    commands.take_turn()
    folder = commands.repo.state_dir / "environments" / mismatch.key[:16]
    if mismatch.install is None:
        return folder
    if not (folder / _COMPLETE).exists():
        remove_tree(folder)
        folder.mkdir(parents=True)
        try:
            mismatch.install(_Installer(commands, project, tree, mismatch, folder))
        except BaseException:
            remove_tree(folder)
            raise
    (folder / _COMPLETE).touch()
    _drop_unused(folder.parent, commands.started)
    return folder


def _drop_unused(store: Path, run_started: float) -> None:
    """Keeps the most recently used, and all that this run has used."""
    markers = sorted(store.glob(f"*/{_COMPLETE}"), key=os.path.getmtime, reverse=True)
    for marker in markers[_MOST_KEPT:]:
        if marker.stat().st_mtime < run_started:
            marker.unlink()
            remove_tree(marker.parent)
