"""What the clients do when a forge refuses, fails, or answers with something else."""

import json
import secrets
import threading
import time
from contextlib import contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from gate.forges import transport
from gate.forges.connection import forge_at
from gate.forges.kinds import server_at
from gate.forges.protocol import ForgeError, InlineComment, Rejected, Unavailable
from gate.repo.pulls import pull_change
from gate.system.git import Repository
from tests.support.forge_servers import OWNER, free_port

TOKEN = secrets.token_hex(20)
LINES = {"prices.py": "a = 1\nb = 2\n"}


@pytest.fixture
def waits(monkeypatch):
    """The transport's pauses, which are recorded in place of being sat out."""
    asked = []
    monkeypatch.setattr(transport, "time", SimpleNamespace(sleep=asked.append, monotonic=time.monotonic))
    return asked


@contextmanager
def serving(answer):
    """`answer` takes the request, and gives the status, headers and body, or None to hang up."""

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            self.body = self.rfile.read(int(self.headers["Content-Length"] or 0))
            server.requests.append(self)
            if reply := answer(self):
                status, headers, body = reply
                body = body if isinstance(body, bytes) else json.dumps(body).encode()
                self.send_response(status)
                for name, value in ({"Content-Length": len(body)} | headers).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

        do_GET = do_POST = do_DELETE = respond

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def client_of(url, kind="github", name="team/shop", token=TOKEN):
    return forge_at(server_at(kind, url), name, token)


def test_the_token_follows_neither_a_link_nor_a_redirect():
    def answer(request):
        if "/moved" in request.path or "/logs" in request.path:
            return 302, {"Location": f"{elsewhere.url}/file?signature=1"}, b""
        is_first = request.path.endswith("page=1")
        return 200, {"Link": f'<{elsewhere.url}/list?page=2>; rel="next"'} if is_first else {}, [{"id": 2 - is_first}]

    with serving(lambda _: (200, {}, b"x" * 3_000_000 + b"the end")) as elsewhere, serving(answer) as forge:
        http = transport.Transport(forge.url, TOKEN)
        assert list(http.pages("/list")) == [{"id": 1}, {"id": 2}]
        with pytest.raises(ForgeError, match="redirects elsewhere"):
            http.get("/moved")
        log = http.tail("/logs")

    assert (len(log), log[-7:]) == (2_000_000, "the end")
    assert [request.headers["Authorization"] for request in elsewhere.requests] == [None]


@pytest.mark.parametrize(
    ("reply", "message", "pauses"),
    [
        ((401, {}, {"message": f"Bad credentials {TOKEN}"}), r"401 .* Bad credentials \[token\]", []),
        ((422, {}, {"message": "Failed", "errors": ["one", {"message": "two"}]}), "Failed; one; two", []),
        ((200, {}, b"<html>Sign in</html>"), "is not JSON", []),
        ((200, {}, []), "cannot be used", []),
        ((200, {}, {"head": {"sha": "--upload-pack=x"}, "base": {}}), "cannot be used", []),
        ((200, {}, b" " * 5000), "is over", []),
        ((502, {}, b"Bad gateway"), "502", [0.5, 1, 2]),
        ((200, {"Content-Length": 99}, b"{}"), "without sending complete message body", [0.5, 1, 2]),
        (None, "No answer", [0.5, 1, 2]),
        ((429, {"Retry-After": "100"}, {}), "rate limit", [100, 100, 100]),
        ((403, {}, {"message": "You have exceeded a secondary rate limit"}), "rate limit", [60, 120]),
        ((403, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "9" * 400}, {}), "rate limit", []),
    ],
)
def test_a_bad_answer_is_a_clear_error_after_a_bounded_wait(reply, message, pauses, waits, monkeypatch):
    monkeypatch.setattr(transport, "MOST_REPLY_BYTES", 4000)
    with serving(lambda _: reply) as forge, pytest.raises(ForgeError, match=message) as failure:
        client_of(forge.url).pull(1)

    assert waits == pauses
    assert failure.value.next_step
    assert TOKEN not in failure.value.cause


def test_an_untrusted_certificate_is_not_blamed_on_the_network(waits, monkeypatch):
    def refuse(*_):
        raise transport.http.NoAnswer("[SSL: CERTIFICATE_VERIFY_FAILED] unable to get local issuer certificate")

    monkeypatch.setattr(transport.http, "request", refuse)
    with pytest.raises(Unavailable) as raised:
        transport.Transport("https://127.0.0.1", TOKEN).get("/user")
    assert "SSL_CERT_FILE" in raised.value.next_step


def test_a_server_that_is_not_there(waits):
    with pytest.raises(Unavailable, match="refused"):
        client_of(f"http://127.0.0.1:{free_port()}").pull(1)


def test_a_proxy_is_taken_from_the_variable_for_its_scheme_only(monkeypatch):
    with serving(lambda _: (200, {}, "proxy")) as proxy, serving(lambda _: (200, {}, "forge")) as forge:
        http = transport.Transport(forge.url, TOKEN)
        monkeypatch.setenv("no_proxy", "[::1],fd00::/8")
        monkeypatch.setenv("all_proxy", proxy.url.replace("http", "socks5"))
        monkeypatch.setenv("http_proxy", "")
        assert http.get("/who") == "forge"
        monkeypatch.setenv("http_proxy", proxy.url)
        assert http.get("/who") == "proxy"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        assert http.get("/who") == "forge"


def test_a_session_cookie_is_not_sent_back():
    with serving(lambda _: (200, {"Set-Cookie": "session=first"}, {})) as forge:
        transport.Transport(forge.url, TOKEN).get("/user")
        transport.Transport(forge.url, "another").get("/user")

    assert [request.headers["Cookie"] for request in forge.requests] == [None, None]


@pytest.mark.slow
@pytest.mark.parametrize("is_applied", [True, False], ids=["answer lost", "request lost"])
def test_a_write_that_gets_no_answer_happens_exactly_once(forge, waits, is_applied):
    spoilt = set()

    def relay(request):
        is_spoilt = request.command == "POST" and "graphql" not in request.path and request.body not in spoilt
        spoilt.add(request.body)
        if is_spoilt and not is_applied:
            return 502, {}, b""
        connection = HTTPConnection(forge.url.removeprefix("http://"))
        connection.request(request.command, request.path, request.body, dict(request.headers))
        with connection.getresponse() as answer:
            headers = {name: answer.headers[name] for name in ("Link", "X-Total-Count") if name in answer.headers}
            reply = answer.status, headers, answer.read()
        connection.close()
        return None if is_spoilt and reply[0] < 400 else reply

    forge.repo.git("checkout", "-qb", "topic")
    head = forge.repo.commit(LINES)
    forge.repo.git("push", "-q", "origin", "topic")
    with serving(relay) as proxy:
        bot = client_of(proxy.url, forge.kind, forge.name, forge.token("bot"))
        number = bot.open_draft("topic", "main", "Prices", "").number
        forge.comment(number, "Hello", account="bot")
        bot.post_comment(number, "Hello")
        bot.post_review(number, head, "comment", "Summary", [InlineComment("prices.py", 2, "Why?")])
        bot.reply(number, bot.threads(number)[0], "Because")

    bot = forge.client()
    assert [pull.number for pull in bot.pulls("all")] == [number]
    assert [comment.body for comment in bot.comments(number)] == ["Hello", "Hello"]
    assert [review.body for review in bot.reviews(number)] == ["Summary", ""]
    assert [[comment.body for comment in thread.comments] for thread in bot.threads(number)] == [["Why?", "Because"]]
    assert waits


@pytest.mark.slow
def test_a_workflows_token_on_github(github, waits):
    pull, actions = github.open_pull(LINES, draft=True), github.client("actions")
    github.server.limit_rate("POST .*/reviews", seconds=7)
    github.server.fail("POST /api/graphql", 503)

    with pytest.raises(Rejected):
        actions.post_review(pull.number, pull.head, "approve", "First", [InlineComment("prices.py", 9, "No line")])
    review = actions.post_review(pull.number, pull.head, "approve", "Fine", [InlineComment("prices.py", 2, "Nice")])

    assert (actions.reviews(pull.number), review.verdict) == ([review], "comment")
    (thread,) = actions.threads(pull.number)
    assert actions.me() == review.author == thread.comments[0].author == "github-actions[bot]"
    assert (github.client("app").me(), waits) == ("verify-gate[bot]", [7, 0.5])
    assert (actions.resolve(pull.number, thread), actions.attach(pull.number, "a.png", b"")) == (False, None)
    with pytest.raises(ForgeError, match="not accessible"):
        actions.mark_ready(pull)
    github.state.add_check_run(pull.head, "scanner", "failure", "Two findings", app="scanner")
    (check,) = actions.checks(pull.head)
    assert (actions.check_log(check), actions.rerun(check)) == ("Two findings", False)


@pytest.mark.slow
def test_git_reaches_a_private_repository_past_the_header_that_checkout_left(github, tmp_path):
    pull, bare = github.open_pull(LINES), tmp_path / "empty.git"
    github.state.is_private = True
    github.repo.git("init", "-q", "--bare", bare)
    github.repo.git("config", f"http.{github.url}/.extraheader", "AUTHORIZATION: basic c3RhbGU=", cwd=bare)
    repo = Repository.find(bare, github.repo.env | {"HOME": str(tmp_path)})

    assert [file.path for file in pull_change(repo, github.client(), pull).files] == ["prices.py"]
    assert github.token("bot") not in (bare / "config").read_text()


@pytest.mark.slow
def test_a_private_repository_on_gitea_with_a_team_that_only_reads(gitea_server, project, tmp_path):
    hosted = gitea_server.host(project, private=True)
    pull, bot = hosted.open_pull(LINES), hosted.client()
    readers = {"name": f"readers-{secrets.token_hex(3)}", "permission": "read", "units": ["repo.code", "repo.pulls"]}
    team = gitea_server.as_admin("POST", f"/orgs/{OWNER}/teams", readers)["id"]
    project.git("init", "-q", "--bare", tmp_path / "empty.git")
    repo = Repository.find(tmp_path / "empty.git", project.env | {"HOME": str(tmp_path)})
    try:
        for path in ("members/stranger", f"repos/{hosted.name}"):
            gitea_server.as_admin("PUT", f"/teams/{team}/{path}")
        assert "stranger" in [user["login"] for user in hosted.api("bot", "GET", "assignees")]
        assert not bot.may_write("stranger")
    finally:
        gitea_server.as_admin("DELETE", f"/teams/{team}")

    assert [file.path for file in pull_change(repo, bot, pull).files] == ["prices.py"]
    assert bot.attach(pull.number, 'the "page".png', b"\x89PNG\r\n").startswith(f"{hosted.url}/attachments/")
    assert [(each["name"], each["size"]) for each in hosted.api("bot", "GET", "issues/1/assets")] == [
        ("the__page_.png", 6)
    ]
    assert bot.attach(pull.number, "program.exe", b"MZ") is None


@pytest.mark.slow
def test_a_persons_own_repository_on_gitea(gitea_server, project):
    hosted = gitea_server.host(project, owner="maintainer")

    assert list(map(hosted.client().may_write, ("maintainer", "author", "stranger"))) == [True, True, False]


@pytest.mark.slow
def test_write_access_through_a_team_on_gitea_is_seen_by_every_token(gitea_server, project):
    owner = f"org-{secrets.token_hex(3)}"
    gitea_server.as_admin("POST", "/orgs", {"username": owner})
    hosted = gitea_server.host(project, owner=owner)
    for right, accounts in (("write", ("author", "bot")), ("read", ("stranger",))):
        units = {"permission": right, "units": ["repo.code", "repo.pulls"], "includes_all_repositories": True}
        team = gitea_server.as_admin("POST", f"/orgs/{owner}/teams", {"name": right, **units})["id"]
        for account in accounts:
            gitea_server.as_admin("PUT", f"/teams/{team}/members/{account}")
            gitea_server.as_admin("DELETE", f"/repos/{hosted.name}/collaborators/{account}")

    for asker in ("admin", "author", "bot"):
        assert list(map(hosted.client(asker).may_write, ("author", "bot", "stranger"))) == [True, True, False], asker


@pytest.mark.slow
def test_an_empty_repository_on_gitea_has_no_pull_requests(gitea):
    gitea.name = gitea.api("admin", "POST", f"/orgs/{OWNER}/repos", {"name": secrets.token_hex(4)})["full_name"]
    assert list(gitea.client().pulls("open")) == []

    gitea.name += "-absent"
    with pytest.raises(ForgeError, match="404"):
        list(gitea.client().pulls("open"))


@pytest.mark.slow
def test_only_a_refusal_of_the_verdict_itself_turns_it_into_a_comment(github, waits):
    pull, bot = github.open_pull({"prices.py": "PRICE = 3\n"}), github.client()

    github.server.spam_refusals = 1
    assert bot.post_review(pull.number, pull.head, "request_changes", "No", []).verdict == "request_changes"
    assert waits == [60]

    github.server.fail("POST .*/reviews", 422)
    with pytest.raises(Rejected, match="A fault that the test asked for"):
        bot.post_review(pull.number, pull.head, "request_changes", "Still no", [])
    assert [review.verdict for review in bot.reviews(pull.number)] == ["request_changes"]


@pytest.mark.slow
def test_a_newer_default_version_of_githubs_api_changes_nothing(github):
    github.server.default_version = "2026-03-10"
    merged = github.merge(github.open_pull({"prices.py": "PRICE = 3\n"}).number)
    assert merged.merge_commit == github.state.tip("main")
