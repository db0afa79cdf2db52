"""`archive serve`."""

import math
from contextlib import ExitStack, suppress
from dataclasses import replace

import click

from gate.cli.archive.options import ID_HELP, pass_archive
from gate.cli.commands import Command
from gate.cli.output import warn
from gate.core.errors import UsageError
from gate.results.archive import index
from gate.results.archive.store import Archive
from gate.results.viewer.address import Address, keep_address, kept_address
from gate.results.viewer.server import Server
from gate.system.files import lock
from gate.system.git import Repository

_LOCK = "page.lock"
_QUICKLY_INDEXED = 2000


@click.command(cls=Command, epilog=f"With an ID, the link opens that run. {ID_HELP}")
@click.argument("name", metavar="[ID]", required=False)
@click.option("--port", type=int, default=0, help="default: the same as last time, or else any free one")
@pass_archive
def serve(repo: Repository, archive: Archive, name: str | None, port: int) -> int:
    _build_index(archive)
    run_id = archive.full_id(name) if name else None
    archive.unreadable.clear()  # The page names them.
    with suppress(KeyboardInterrupt), ExitStack() as cleanup:
        if port:
            server = _on_port(repo, port)
        else:
            _wait_for_turn(repo, run_id, cleanup)
            server = _on_the_kept_port(repo)
        cleanup.enter_context(server)
        _announce(server.address, run_id, "Ctrl-C stops the server.")
        server.serve_forever()
    return 0


def _build_index(archive: Archive) -> None:
    """Before the page is asked for."""
    if not (archive.state_dir / index.FILE_NAME).exists() and (runs := len(archive.ids())) > _QUICKLY_INDEXED:
        warn(f"Indexing {runs:,} runs. This happens only once.")
    archive.summaries(limit=1)


def _wait_for_turn(repo: Repository, run_id: str | None, cleanup: ExitStack) -> None:
    """One server answers all of a clone's links. A second `serve` prints a link to it, and stands by."""
    file = repo.state_dir / _LOCK
    try:
        cleanup.enter_context(lock(file, 0))
    except TimeoutError:
        if address := kept_address(repo.state_dir):
            _announce(
                address, run_id, "Another `archive serve` is answering it. This one takes over if that one stops."
            )
            cleanup.enter_context(lock(file, math.inf))
    except OSError:
        pass  # An archive that cannot be written can still be read.


def _on_the_kept_port(repo: Repository) -> Server:
    kept = kept_address(repo.state_dir) or Address()
    try:
        server = Server(repo, kept)
    except (OSError, OverflowError):
        # Whatever has the port may have read the key from a browser, so that is replaced too.
        warn(f"Port {kept.port} is taken, so earlier links no longer work.")
        server = Server(repo, Address())
    _keep(repo, server.address)
    return server


def _on_port(repo: Repository, port: int) -> Server:
    kept = kept_address(repo.state_dir)
    try:
        server = Server(repo, replace(kept or Address(), port=port))
    except (OSError, OverflowError) as error:
        raise UsageError(f"Cannot listen on port {port}: {error}.", "Pick another, or leave it out.") from None
    if kept is None:
        _keep(repo, server.address)
    return server


def _keep(repo: Repository, address: Address) -> None:
    try:
        keep_address(repo.state_dir, address)
    except OSError as error:
        warn(f"This link will not outlast the server: {error}")


def _announce(address: Address, run_id: str | None, remark: str) -> None:
    print(address.link(run_id))
    print(f"That link holds the key to this archive. {remark}", flush=True)
