"""The page's server. Other sites and users can reach loopback too, so all data takes the key in the link."""

import hmac
import json
import re
import secrets
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from gate.core.errors import GateError, UsageError
from gate.core.label import JUDGEMENTS
from gate.core.regex import regex
from gate.core.text import load_json
from gate.results.archive.index import Filter, moment
from gate.results.archive.labelling import label_run
from gate.results.archive.statistics import PERIODS, statistics
from gate.results.archive.store import Archive
from gate.results.viewer.page import details, page
from gate.system.git import Repository

_PAGE_SIZE = 100
_LONGEST_BODY = 64_000
_RUN = regex(r"/api/runs/(\w[\w-]{0,63})(/label)?", re.ASCII)


class Server(ThreadingHTTPServer):
    def __init__(self, repo: Repository, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.repo = repo
        self.key = secrets.token_urlsafe(24)
        self.page, self.policy = page()
        self.hosts = {f"{name}:{self.server_address[1]}" for name in ("127.0.0.1", "localhost")}
        self.address = f"http://127.0.0.1:{self.server_address[1]}/#key={self.key}"

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # HTTPServer's own would ask DNS for this machine's name.

    def handle_error(self, *_: object) -> None:
        """A browser that hangs up is no news."""


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 30

    def do_GET(self) -> None:
        self._answer()

    def do_POST(self) -> None:
        self._answer()

    def log_message(self, *_: object) -> None:
        pass

    def _answer(self) -> None:
        host, origin = self.headers.get("Host"), self.headers.get("Origin")
        # The host tells a site whose name has been pointed at loopback.
        if host not in self.server.hosts or origin not in (None, f"http://{host}"):
            return self._json(HTTPStatus.FORBIDDEN, {"error": "This page answers only its own requests."})
        address = urlsplit(self.path)
        if (self.command, address.path) == ("GET", "/"):
            return self._send(HTTPStatus.OK, "text/html", self.server.page)
        if not hmac.compare_digest(self.headers.get("X-Key", "").encode(), self.server.key.encode()):
            return self._json(HTTPStatus.FORBIDDEN, {"error": "Open the link that `archive serve` printed."})
        try:
            found = self._route(address.path, dict(parse_qsl(address.query)))
        except GateError as error:
            return self._json(HTTPStatus.BAD_REQUEST, {"error": f"{error.cause} {error.next_step}"})
        except (ValueError, KeyError, TypeError, OverflowError):
            return self._json(HTTPStatus.BAD_REQUEST, {"error": "The request is malformed."})
        except OSError as error:
            return self._json(HTTPStatus.INTERNAL_SERVER_ERROR, {"error": str(error)})
        return self._json(*((HTTPStatus.OK, found) if found else (HTTPStatus.NOT_FOUND, {"error": "No such run."})))

    def _route(self, path: str, query: dict[str, str]) -> dict[str, Any] | None:
        archive = Archive(self.server.repo.state_dir)
        if (self.command, path) == ("GET", "/api/runs"):
            rows = archive.summaries(_filter(query), _PAGE_SIZE + 1, int(query.get("offset", 0)))
            return {"runs": rows[:_PAGE_SIZE], "more": len(rows) > _PAGE_SIZE, "project": self.server.repo.root.name}
        if (self.command, path) == ("GET", "/api/stats"):
            period = query["by"] if query.get("by") in PERIODS else "day"
            return archive.ask(lambda index: statistics(index, _filter(query), period))
        run = _RUN.fullmatch(path)
        if run is None or not (archive.runs_dir / run[1]).is_dir() or (self.command == "POST") != bool(run[2]):
            return None
        return self._label(archive, run[1]) if run[2] else details(archive, run[1])

    def _label(self, archive: Archive, run_id: str) -> dict[str, Any]:
        if not 0 < (size := int(self.headers.get("Content-Length", 0))) <= _LONGEST_BODY:
            raise UsageError("The label is empty or too long.", "Shorten the note.")
        body = load_json(self.rfile.read(size))
        if body["judgement"] not in (None, *JUDGEMENTS):
            raise ValueError
        texts = (str(body.get(name, "")) for name in ("cause", "note"))
        return label_run(self.server.repo, archive, archive.load(run_id), body["judgement"], *texts).to_json()

    def _json(self, status: HTTPStatus, content: object) -> None:
        self._send(status, "application/json", json.dumps(content))

    def _send(self, status: HTTPStatus, kind: str, text: str) -> None:
        body = text.encode()
        self.send_response(status)
        headers = {
            "Content-Type": f"{kind}; charset=utf-8",
            "Content-Length": str(len(body)),
            "Content-Security-Policy": f"{self.server.policy}; frame-ancestors 'none'",
            "Cross-Origin-Resource-Policy": "same-origin",
            "X-Content-Type-Options": "nosniff",
            "Cache-Control": "no-store",
        }
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


def _filter(query: dict[str, str]) -> Filter:
    chosen = {name: query[name] for name in vars(Filter()) if query.get(name)}
    return Filter(**chosen | {name: moment(chosen[name]) for name in ("since", "until") if name in chosen})
