"""`archive serve`."""

from contextlib import suppress

import click

from gate.cli.archive.options import pass_archive
from gate.cli.commands import Command
from gate.core.errors import UsageError
from gate.results.archive.store import Archive
from gate.results.viewer.server import Server
from gate.system.git import Repository


@click.command(cls=Command)
@click.option("--port", type=int, default=0, help="default: any free one")
@pass_archive
def serve(repo: Repository, archive: Archive, port: int) -> int:
    archive.summaries(limit=1)  # Any indexing is done before the page is asked for.
    try:
        server = Server(repo, port)
    except (OSError, OverflowError) as error:
        raise UsageError(f"Cannot listen on port {port}: {error}.", "Pick another, or leave it out.") from None
    with server, suppress(KeyboardInterrupt):
        print(f"{server.address}\nThat link holds the key to this archive. Ctrl-C stops the server.", flush=True)
        server.serve_forever()
    return 0
