"""The service benchmark's stopwatch and its bare peer. Each runs in a process of its own."""

import random
import time
from http.client import HTTPConnection, HTTPException
from typing import NamedTuple

# As long as Gitea waits. Like a forge, it tries once.
_PATIENCE_SECONDS = 5


class Answers(NamedTuple):
    status: int | None
    sent: float
    seconds: float
    peer_seconds: float


def deliver(service: str, peer: str, body: bytes, headers: dict[str, str]) -> Answers:
    """To both, in an order that favours neither."""
    timed = {url: _post(url, body, headers) for url in random.Random(body).sample([service, peer], 2)}
    return Answers(*timed[service], timed[peer][2])


def serve_peer(port: int) -> None:
    """The same HTTP library, which reads the body and neither checks nor stores it."""
    from aiohttp import web

    async def accept(request: web.Request) -> web.Response:
        await request.read()
        return web.Response(status=202)

    app = web.Application()
    app.router.add_post("/webhook", accept)
    web.run_app(app, host="127.0.0.1", port=port, print=None, access_log=None)


def _post(url: str, body: bytes, headers: dict[str, str]) -> tuple[int | None, float, float]:
    connection, start = HTTPConnection(url.removeprefix("http://"), timeout=_PATIENCE_SECONDS), time.monotonic()
    try:
        connection.request("POST", "/webhook", body, headers)
        answer = connection.getresponse()
        answer.read()
        return answer.status, start, time.monotonic() - start
    except (OSError, HTTPException):
        return None, start, time.monotonic() - start
    finally:
        connection.close()
