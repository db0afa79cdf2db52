"""The process that runs one job. It ends at once when its worker dies or stops renewing the job's lease.

The worker writes to a pipe how long the lease is safe. Watching from inside the job's own process leaves no second
process that could be killed in its place.
"""

import os
import select
import signal
import sys
import threading
import time
from pathlib import Path


def _watch_lease(pipe: int, safe_until: float) -> None:
    while (left := safe_until - time.monotonic()) > 0:
        if select.select([pipe], [], [], left)[0]:
            news = os.read(pipe, 1 << 16)
            if not news:  # The worker has died.
                break
            safe_until = float(news.split()[-1])
    os.killpg(0, signal.SIGKILL)


def main(pipe: str, safe_until: str, folder: str) -> int:
    os.set_inheritable(int(pipe), False)
    os.nice(10)  # Deliveries and heartbeats come first on a busy machine.
    threading.Thread(target=_watch_lease, args=(int(pipe), float(safe_until)), daemon=True).start()
    # Imported only now, so that the watch also covers the time that loading takes.
    from gate.pull_requests.service.automations import run_automation
    from gate.pull_requests.service.job_files import read_request, write_ending

    ending = run_automation(read_request(Path(folder)))
    write_ending(Path(folder), ending)
    return 3 if ending.state == "broken" else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
