"""The service's HTTP side: the webhook, health, Prometheus figures and the status page."""

import asyncio
import hmac
import socket
from base64 import b64decode
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST

from gate.pull_requests.service import status_page
from gate.pull_requests.service.config import TARGET_MOVED
from gate.pull_requests.service.context import Service
from gate.pull_requests.service.database import UNAVAILABLE
from gate.pull_requests.service.events import Event, is_signed, read_event
from gate.pull_requests.service.gauges import Gauges, living_workers
from gate.pull_requests.service.setup import STATUS_VARIABLE, WEBHOOK_VARIABLE

MOST_BODY_BYTES = 2 << 20
_BODY_SECONDS = 10
# Forges deliver once, and Gitea waits 5 s. This is enough to ride out a restart of the database.
_STORING_SECONDS = 4
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


class WebServer:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._gauges = Gauges(service.database)
        # Their own threads, so that a slow page cannot hold up a delivery.
        self._storers = ThreadPoolExecutor(8)

    async def start(self, listener: socket.socket) -> web.AppRunner:
        app = web.Application(client_max_size=MOST_BODY_BYTES, middlewares=[_common])
        app.router.add_post("/webhook", self._webhook)
        app.router.add_get("/health", self._health)
        app.router.add_get("/metrics", self._metrics)
        for path in ("/", "/status", "/status.json", "/status/{job:[0-9a-f]+}"):
            app.router.add_get(path, self._status)
        runner = web.AppRunner(app, access_log=None, auto_decompress=False, shutdown_timeout=_STORING_SECONDS)
        await runner.setup()
        await web.SockSite(runner, listener).start()
        return runner

    async def _webhook(self, request: web.Request) -> web.Response:
        with self._gauges.acknowledgement.time():
            status, outcome, words = await self._receive(request)
        self._gauges.deliveries.labels(outcome).inc()
        return web.json_response({"outcome": outcome, "message": words}, status=status)

    async def _receive(self, request: web.Request) -> tuple[int, str, str]:
        too_large = (413, "too_large", f"The body is over {MOST_BODY_BYTES >> 20} MB.")
        if not (secret := self._service.setup.webhook_secret):
            return 403, "unsigned", f"Webhooks are off, as the service has no {WEBHOOK_VARIABLE}."
        if (request.content_length or 0) > MOST_BODY_BYTES:
            return too_large
        try:
            body = await asyncio.wait_for(request.read(), _BODY_SECONDS)
        except web.HTTPRequestEntityTooLarge:
            return too_large
        except (OSError, web.RequestPayloadError):
            return 408, "malformed", "The body did not arrive."
        if not is_signed(body, request.headers, secret):
            return 401, "unsigned", f"The signature is wrong. The webhook's secret must equal {WEBHOOK_VARIABLE}."
        try:
            event = read_event(body, request.headers)
        except ValueError as error:
            return 400, "malformed", str(error)
        if not event or not self._is_wanted(event):
            return 200, "ignored", "No automation is for this event or this repository."
        try:
            loop = asyncio.get_running_loop()
            storing = loop.run_in_executor(self._storers, self._service.store_event, event, _STORING_SECONDS)
            is_new = await asyncio.wait_for(storing, _STORING_SECONDS + 0.5)
        except (*UNAVAILABLE, TimeoutError):
            return 503, "unavailable", "The database does not answer. Deliver this again, or let polling find it."
        return (202, "stored", "Stored.") if is_new else (200, "repeated", "This was delivered before.")

    def _is_wanted(self, event: Event) -> bool:
        config = self._service.config
        if event.trigger == TARGET_MOVED:
            return config.follows_targets(event.repository)
        return config.covers(event.repository)

    async def _health(self, _: web.Request) -> web.Response:
        workers = await asyncio.to_thread(living_workers, self._service.database)
        return web.json_response({"status": "ok", "workers": len(workers)})

    async def _metrics(self, _: web.Request) -> web.Response:
        text = await asyncio.to_thread(self._gauges.text)
        return web.Response(body=text, headers={"Content-Type": CONTENT_TYPE_LATEST})

    async def _status(self, request: web.Request) -> web.Response:
        service = self._service
        if request.path == "/":
            return web.Response(status=302, headers={"Location": "status"})
        if not (token := service.setup.status_token):
            return web.Response(status=403, text=f"The status page is off, as the service has no {STATUS_VARIABLE}.")
        if not hmac.compare_digest(_offered(request), token.encode(errors="surrogateescape")):
            challenge = {"WWW-Authenticate": 'Basic realm="verify-gate"'}
            return web.Response(status=401, text="Give the status token as the password.", headers=challenge)
        if request.path.endswith(".json"):
            return web.json_response(await asyncio.to_thread(status_page.status, service))
        job = request.match_info.get("job")
        page = await asyncio.to_thread(
            lambda: status_page.job_page(service, job) if job else status_page.overview(service)
        )
        return (
            web.Response(text=page, content_type="text/html") if page else web.Response(status=404, text="No such job.")
        )


@web.middleware
async def _common(
    request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
) -> web.StreamResponse:
    try:
        response = await handler(request)
    except UNAVAILABLE:
        response = web.json_response({"status": "The database does not answer."}, status=503)
    response.headers.update(_HEADERS)
    return response


def _offered(request: web.Request) -> bytes:
    """In a header only: an address ends up in logs and histories."""
    scheme, _, value = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return b64decode(value).partition(b":")[2]
    return value.encode(errors="surrogateescape") if scheme.lower() == "bearer" else b""
