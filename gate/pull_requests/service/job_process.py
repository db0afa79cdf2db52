"""Runs a job's command, and ends it at once when its worker dies or stops renewing the job's lease.

The worker writes to a pipe how long the lease is safe. Watching from inside the command's own process leaves no
second process that could be killed in its place.
"""

import os
import select
import signal
import sys
import threading
import time
from importlib import import_module


def _watch(pipe: int, safe_until: float) -> None:
    while (left := safe_until - time.monotonic()) > 0:
        if select.select([pipe], [], [], left)[0]:
            if not (news := os.read(pipe, 1 << 16)):
                break
            safe_until = float(news.split()[-1])
    os.killpg(0, signal.SIGKILL)


def main(pipe: str, safe_until: str, module: str, *words: str) -> int:
    os.set_inheritable(int(pipe), False)
    os.nice(10)  # Deliveries and heartbeats come first on a busy machine.
    threading.Thread(target=_watch, args=(int(pipe), float(safe_until)), daemon=True).start()
    status: int = import_module(module).main(list(words))
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
