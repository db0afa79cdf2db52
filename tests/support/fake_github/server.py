"""A stand-in for GitHub Enterprise on loopback: REST, GraphQL, git, webhooks, and faults on demand.

It proves that we keep to GitHub's published schemas and documented refusals, not how GitHub itself behaves.
"""

import hmac
import json
import re
import secrets
import subprocess
import threading
import traceback
import uuid
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode
from urllib.request import Request, urlopen

from tests.support.fake_github import graphql_api
from tests.support.fake_github.rest_api import OPERATIONS, Call, found
from tests.support.fake_github.schemas import graphql_schema, rest_schema
from tests.support.fake_github.state import GIT_ENV, Account, Refusal, Repository

_APP_OPERATIONS = ("apps/list-installations", "apps/get-repo-installation", "apps/create-installation-access-token")


@dataclass
class Fault:
    request: str
    status: int | None
    headers: dict
    times: int
    is_applied: bool


class GitHubServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, folder, schemas):
        super().__init__(("127.0.0.1", 0), Handler)
        self.folder, self.schemas = folder, schemas
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.api = f"{self.url}/api/v3"
        self.page_size = 3
        self.spam_refusals = 0
        self.default_version = "2022-11-28"
        self.accounts = {
            "author": Account("author"),
            "bot": Account("bot"),
            "maintainer": Account("maintainer", "admin", "MEMBER"),
            "stranger": Account("stranger", "read", "NONE"),
            "actions": Account("github-actions[bot]", association="NONE", may_approve=False, may_write_contents=False),
            "app": Account("verify-gate[bot]", association="NONE"),
        }
        self.tokens = {name: secrets.token_hex(20) for name in self.accounts}
        self.app_public_key = None
        self.before_git = lambda: None
        self.repositories, self.files = {}, {}
        self.requests, self.violations, self.faults = [], [], []
        self.lock = threading.RLock()
        self._deliveries = ThreadPoolExecutor(1)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def create(self, name):
        if name not in self.repositories:
            self.repositories[name] = Repository(name, self.folder / f"{name}.git", f"{self.url}/{name}")
        return self.repositories[name]

    def fail(self, request, status=502, *, times=1, headers=None, is_applied=False):
        """Spoils requests that match a pattern such as `POST .*/reviews`. With no status, the line goes dead."""
        self.faults.append(Fault(request, status, headers or {}, times, is_applied))

    def lose_answer(self, request):
        self.fail(request, None, is_applied=True)

    def limit_rate(self, request, seconds=0, times=1):
        self.fail(request, 403, times=times, headers={"Retry-After": str(seconds)})

    def account_named(self, login):
        return next((account for account in self.accounts.values() if account.login == login), None)

    def store(self, content):
        self.files[path := f"/storage/{secrets.token_hex(8)}"] = content
        return self.url + path

    def announce(self, repo, pull, action, sender, **more):
        payload = {"action": action, "number": pull.number, "pull_request": repo.pull_json(pull)}
        self.deliver(repo, "pull_request", payload | {"sender": sender.json} | more)

    def deliver(self, repo, event, payload):
        content = json.dumps(payload | {"repository": repo.json}).encode()
        for url, secret in repo.webhooks:
            self._deliveries.submit(_deliver, Request(url, content, webhook_headers(content, secret, event)))

    def handle_error(self, *_):
        """A client that was killed is no fault of the server's."""


def webhook_headers(content, secret, event="pull_request"):
    return {
        "Content-Type": "application/json",
        "X-GitHub-Event": event,
        "X-GitHub-Delivery": str(uuid.uuid4()),
        "X-Hub-Signature-256": "sha256=" + hmac.new(secret.encode(), content, "sha256").hexdigest(),
    }


def _deliver(request):
    with suppress(OSError):  # GitHub tries once.
        urlopen(request, timeout=10).close()


class Handler(BaseHTTPRequestHandler):
    def respond(self):
        server, content = self.server, self._content()
        path, _, query = self.path.partition("?")
        with server.lock:
            server.requests.append(line := f"{self.command} {path}")
            if fault := next((each for each in server.faults if each.times and re.fullmatch(each.request, line)), None):
                fault.times -= 1
        try:
            if not fault or fault.is_applied:
                status, headers, body = self._route(path, query, content)
        except Exception:
            server.violations.append(f"{line}: {traceback.format_exc()}")
            status, headers, body = 400, {}, {"message": server.violations[-1][-400:]}
        if fault:
            status, headers, body = fault.status, fault.headers, {"message": "A fault that the test asked for"}
        if status:
            body = body if isinstance(body, bytes) else b"" if body is None else json.dumps(body).encode()
            self.send_response(status)
            for name, value in ({"Content-Length": len(body)} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = respond

    def log_message(self, *_):
        pass

    def _content(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def _account(self):
        scheme, _, token = (self.headers["Authorization"] or "").partition(" ")
        token = b64decode(token).decode().partition(":")[2] if scheme == "Basic" else token
        return next(
            (self.server.accounts[name] for name, known in [*self.server.tokens.items()] if known == token), None
        )

    def _app(self):
        import jwt

        with suppress(jwt.PyJWTError):
            token = self.headers["Authorization"].removeprefix("Bearer ")
            claims = jwt.decode(token, self.server.app_public_key, ["RS256"], {"require": ["iss", "iat", "exp"]})
            return self.server.accounts["app"] if claims["exp"] - claims["iat"] <= 660 else None

    def _route(self, path, query, content):
        server = self.server
        if path in server.files:
            assert not self.headers["Authorization"], "the token followed a redirect"
            return 200, {}, server.files[path]
        if not path.startswith("/api/"):
            return self._git(path, query, content)
        assert self.headers["User-Agent"], "GitHub refuses a request with no User-Agent"
        body = json.loads(content) if content else None
        with server.lock:
            if path != "/api/graphql":
                return self._rest(path.removeprefix("/api/v3"), dict(parse_qsl(query)), body)
            if not (account := self._account()):
                return 401, {}, {"message": "Bad credentials"}
            return 200, {}, graphql_api.answer(server, graphql_schema(server.schemas), account, body)

    def _rest(self, path, query, body):
        server, schema = self.server, rest_schema(self.server.schemas)
        name, parameters = schema.find(OPERATIONS, self.command, path)
        assert name, "the stand-in has no such operation"
        schema.check_request(name, query, body)
        function, status, writes = OPERATIONS[name]
        try:
            if not (account := self._app() if name in _APP_OPERATIONS else self._account()):
                raise Refusal(401, "Bad credentials")
            repo = None
            if "repo" in parameters:
                repo = found(server.repositories.get(f"{parameters['owner']}/{parameters['repo']}"))
            if writes and not account.may_write:
                raise Refusal(403, "Must have push access to the repository")
            values = function(Call(server, account, repo, parameters, query, body))
            version = self.headers.get("X-GitHub-Api-Version", server.default_version)
            if name == "pulls/get" and version >= "2026-03-10":
                del values["merge_commit_sha"]
        except Refusal as refusal:
            return refusal.status, {}, schema.reply(name, refusal.status, refusal.body)
        if status == 302:
            return status, {"Location": values}, schema.reply(name, status, None)
        headers = {}
        if "list" in name or "compare" in name:
            size, page = min(int(query.get("per_page", 30)), server.page_size), int(query.get("page", 1))
            key, items = (None, values) if isinstance(values, list) else next(iter(values.items()))
            if page * size < len(items):
                headers["Link"] = f'<{server.api}{path}?{urlencode(query | {"page": page + 1})}>; rel="next"'
            items = items[(page - 1) * size : page * size]
            values = {key: items} if key else items
        return status, headers, schema.reply(name, status, values)

    def _git(self, path, query, content):
        server, account = self.server, self._account()
        server.before_git()
        if not (repo := server.repositories.get(path[1:].partition(".git/")[0])):
            return 404, {}, b""
        is_push = "git-receive-pack" in self.path
        if len(self.headers.get_all("Authorization", ())) > 1:
            return 400, {}, b"Duplicate header"
        if (is_push or repo.is_private) and not account:
            return 401, {"WWW-Authenticate": 'Basic realm="GitHub"'}, b""
        if is_push and not (account.may_write or repo.name.startswith(f"{account.login}/")):
            return 403, {}, b""
        request = {
            "GIT_PROJECT_ROOT": str(server.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_CONFIG_PARAMETERS": "'uploadpack.allowAnySHA1InWant=true' 'receive.hideRefs=refs/pull'",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "REMOTE_USER": account.login if account else "",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
        }
        output = subprocess.run(
            ["git", "http-backend"], input=content, env=GIT_ENV | request, capture_output=True
        ).stdout
        if is_push and self.command == "POST":
            with server.lock:
                for target in server.repositories.values():
                    for pull in target.pulls.values():
                        if pull.source is repo and target.follow(pull):
                            server.announce(target, pull, "synchronize", account)
        head, _, body = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return int(headers.pop("Status", "200")[:3]), headers, body
