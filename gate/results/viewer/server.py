"""The page's server. Other sites and users can reach loopback too, so all data takes the key in the link."""

import hmac
import json
from dataclasses import replace
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from urllib.parse import parse_qsl, unquote, urlsplit

from gate.core.errors import GateError, UsageError
from gate.core.text import load_json
from gate.results.archive.labelling import LabelConflict
from gate.results.viewer.address import Address
from gate.results.viewer.page import archive_page
from gate.results.viewer.routes import Json, NotFound, Routes
from gate.system.git import Repository

# A cause and a note, each beside the text that it replaces, with every character escaped.
_LONGEST_BODY = 200_000


class Server(ThreadingHTTPServer):
    # The page asks for several parts at once, and so may several tabs.
    request_queue_size = 64

    def __init__(self, repo: Repository, address: Address) -> None:
        super().__init__(("127.0.0.1", address.port), _Handler)
        self.address = replace(address, port=self.server_address[1])
        self.hosts = {f"{name}:{self.address.port}" for name in ("127.0.0.1", "localhost")}
        self.routes = Routes(repo)
        self.page = archive_page()

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # HTTPServer's own would ask DNS for this machine's name.

    def handle_error(self, *_: object) -> None:
        """A browser that hangs up is no news."""

    def proof(self, challenge: str) -> str:
        """Another program may take the port while a tab stays open. The page gives the key only to one that has it."""
        message = f"{self.address.port} {challenge}"
        return hmac.new(self.address.key.encode(), message.encode(), "sha256").hexdigest()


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
        address = urlsplit(self.path)
        path, query = unquote(address.path), dict(parse_qsl(address.query))
        # The host tells a site whose name has been pointed at loopback.
        if host not in self.server.hosts or origin not in (None, f"http://{host}"):
            self._refuse(HTTPStatus.FORBIDDEN, "This page answers only its own requests.")
        elif (self.command, path) == ("GET", "/"):
            self._send(HTTPStatus.OK, "text/html", self.server.page.html)
        elif (self.command, path) == ("GET", "/api/proof"):
            self._json(HTTPStatus.OK, {"proof": self.server.proof(query.get("challenge", ""))})
        elif not hmac.compare_digest(self.headers.get("X-Key", "").encode(), self.server.address.key.encode()):
            self._refuse(HTTPStatus.FORBIDDEN, "Open the link that `archive serve` printed.")
        else:
            self._answer_with_data(path, query)

    def _answer_with_data(self, path: str, query: dict[str, str]) -> None:
        routes = self.server.routes
        try:
            found = routes.get(path, query) if self.command == "GET" else routes.post(path, self._body())
        except NotFound:
            self._refuse(HTTPStatus.NOT_FOUND, "No such run.")
        except LabelConflict as conflict:
            self._json(HTTPStatus.CONFLICT, {"error": "It was changed elsewhere.", "label": conflict.stored.to_json()})
        except GateError as error:
            self._refuse(HTTPStatus.BAD_REQUEST, f"{error.cause} {error.next_step}")
        except (ValueError, KeyError, TypeError, OverflowError):
            self._refuse(HTTPStatus.BAD_REQUEST, "The request is malformed.")
        except OSError as error:
            self._refuse(HTTPStatus.INTERNAL_SERVER_ERROR, str(error))
        else:
            self._json(HTTPStatus.OK, found)

    def _body(self) -> Json:
        size = int(self.headers.get("Content-Length", 0))
        if not 0 < size <= _LONGEST_BODY:
            raise UsageError("The label is empty or too long.", "Shorten the note.")
        return dict(load_json(self.rfile.read(size)))

    def _refuse(self, status: HTTPStatus, reason: str) -> None:
        self._json(status, {"error": reason})

    def _json(self, status: HTTPStatus, content: Json) -> None:
        self._send(status, "application/json", json.dumps(content))

    def _send(self, status: HTTPStatus, kind: str, text: str) -> None:
        body = text.encode()
        self.send_response(status)
        headers = {
            "Content-Type": f"{kind}; charset=utf-8",
            "Content-Length": str(len(body)),
            "Content-Security-Policy": f"{self.server.page.content_security_policy}; frame-ancestors 'none'",
            "Cross-Origin-Resource-Policy": "same-origin",
            "X-Content-Type-Options": "nosniff",
            "Cache-Control": "no-store",
        }
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
