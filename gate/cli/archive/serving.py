"""`archive serve`."""

import argparse
from contextlib import suppress

from gate.core.errors import UsageError
from gate.results.archive.store import Archive
from gate.results.viewer.server import Server
from gate.system.git import Repository


def serve_runs(args: argparse.Namespace, repo: Repository, archive: Archive) -> int:
    archive.summaries(limit=1)  # Any indexing is done before the page is asked for.
    try:
        server = Server(repo, args.port)
    except (OSError, OverflowError) as error:
        raise UsageError(f"Cannot listen on port {args.port}: {error}.", "Pick another, or leave it out.") from None
    with server, suppress(KeyboardInterrupt):
        print(f"{server.address}\nThat link holds the key to this archive. Ctrl-C stops the server.", flush=True)
        server.serve_forever()
    return 0
