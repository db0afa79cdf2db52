"""Starting the service, and stopping it so that another worker can take up its jobs at once."""

import asyncio
import gc
import logging
import os
import signal
import socket
import sys
from contextlib import suppress
from typing import NoReturn

from gate.core.errors import UsageError
from gate.pull_requests.service.config import listening_address
from gate.pull_requests.service.context import Service, log
from gate.pull_requests.service.durable import launch
from gate.pull_requests.service.setup import Setup
from gate.pull_requests.service.web import WebServer
from gate.pull_requests.service.worker import Worker
from gate.results.reports.wording import printable

_STOPPING_SECONDS = 5


class _OneLine(logging.Formatter):
    """A library's message can quote a request, and its traceback is no use to whoever runs the service."""

    def __init__(self, service: Service) -> None:
        super().__init__(datefmt="%Y-%m-%d %H:%M:%S")
        self._service = service

    def format(self, record: logging.LogRecord) -> str:
        fault = f": {record.exc_info[0].__name__}" if record.exc_info and record.exc_info[0] else ""
        line = " ".join(self._service.redacted(record.getMessage() + fault).split())
        return f"{self.formatTime(record, self.datefmt)} {printable(line)[:1000]}"


def serve(setup: Setup, *, listens: bool, works: bool) -> NoReturn:
    listener = _listener(setup.config.listen) if listens else None
    service = Service(setup)
    handler = logging.StreamHandler()
    handler.setFormatter(_OneLine(service))
    for logger in (logging.getLogger(), logging.getLogger("dbos")):
        logger.handlers, logger.propagate = [handler], False
    log.setLevel(logging.INFO)
    worker = Worker(service)
    if works:
        worker.enrol()
    steps = launch(service, worker.name, works=works)
    if works:
        worker.start_duties()
        log.info("Working as %s", worker.name)
    gc.freeze()  # A full collection of the libraries' objects would hold up a delivery.
    with suppress(KeyboardInterrupt):
        asyncio.run(_until_signalled(service, listener))
    service.stopping.set()
    steps.wait(_STOPPING_SECONDS)
    if works:
        worker.resign()
    log.info("Stopped. Unfinished jobs go on when a worker runs.")
    sys.stderr.flush()
    os._exit(0)  # The interpreter would wait for the steps that are held back.


async def _until_signalled(service: Service, listener: socket.socket | None) -> None:
    signalled = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, signalled.set)
    runner = listener and await WebServer(service).start(listener)
    if listener:
        host, port = listener.getsockname()[:2]
        log.info("Listening on http://%s:%d", f"[{host}]" if ":" in host else host, port)
    await signalled.wait()
    service.stopping.set()
    if runner:
        await runner.cleanup()


def _listener(text: str) -> socket.socket:
    host, port = listening_address(text)
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=512
        )
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "there is no such host"
        raise UsageError(f"Cannot listen on {text}: {reason}.", "Choose another address with --listen.") from None
