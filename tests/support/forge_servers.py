"""A repository hosted on a real Gitea or on the stand-in for GitHub, and what people do there.

`author`, `bot` and `maintainer` may write, `maintainer` also administers, and `stranger` may only read.
"""

import json
import os
import secrets
import socket
import subprocess
import time
from base64 import b64encode
from contextlib import contextmanager, suppress
from http.cookiejar import CookieJar
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, Request, build_opener, urlopen

from gate.forges.connection import forge_at
from gate.forges.kinds import server_at
from tests.support.repo import ROOT, need, need_program, wait_until

ACCOUNTS = {"author": "write", "bot": "write", "maintainer": "admin", "stranger": None}
OWNER = "team"
BOT_SCOPES = ["read:user", "write:repository", "write:issue", "read:organization"]  # Those that the manual names.


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def call(method, url, body=None, headers=(), tolerated=()):
    """Plain HTTP, so that setting a scene does not depend on the code under test."""
    content = None if body is None else json.dumps(body).encode()
    request = Request(url, content, {"Content-Type": "application/json", **dict(headers)}, method=method)
    try:
        with urlopen(request, timeout=60) as answer:
            return json.loads(answer.read() or "null")
    except HTTPError as error:
        with error:
            if error.code not in tolerated:
                raise AssertionError(f"{method} {url}: {error.code} {error.read().decode()}") from None


class Hosted:
    """`repo` has it as `origin`, with `main` pushed, and pushes as `author`."""

    def __init__(self, server, repo, name):
        self.server, self.repo, self.name = server, repo, name
        self.url = server.url
        self.clone_url = f"{server.url}/{name}.git"
        credentials = Path(repo.env["HOME"], ".git-credentials")
        with credentials.open("a") as file:
            print(self.url.replace("//", f"//author:{self.token('author')}@"), file=file)
        repo.git("config", "--global", "credential.helper", "store")
        repo.git("config", "remote.origin.url", self.clone_url)
        repo.git("config", "remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*")
        repo.git("push", "-qu", "origin", "main")
        repo.git("remote", "set-head", "origin", "main")

    def token(self, account):
        return self.server.tokens[account]

    def env(self, account="bot"):
        """With these, our commands connect with no flags."""
        settings = {"FORGE": self.kind, "FORGE_URL": self.url, "FORGE_TOKEN": self.token(account)}
        return {f"VERIFY_GATE_{name}": value for name, value in settings.items()}

    def client(self, account="bot"):
        return forge_at(server_at(self.kind, self.url), self.name, self.token(account))

    def api(self, account, method, path, body=None, **options):
        """`path` is under the repository, unless it starts with a slash."""
        path = path if path.startswith("/") else f"/repos/{self.name}/{path}".rstrip("/")
        headers = {"Authorization": f"Bearer {self.token(account)}"}
        return call(method, self.server.api + path, body, headers, **options)

    def open_pull(
        self, files=None, *, title="Change", body="", branch=None, account="author", draft=False, base="main"
    ):
        """Commits `files` on a new branch (with none, takes the current one), pushes, and gives the `PullRequest`.

        The branch stays checked out. A stranger's pull request comes from a fork.
        """
        if files is not None:
            self.repo.git("checkout", "-qb", branch or f"change-{secrets.token_hex(3)}", base)
            self.repo.commit(files, title)
        branch = self.repo.git("branch", "--show-current")
        remote = self.fork() if account == "stranger" else "origin"
        self.repo.git("push", "-qu", remote, branch)
        head = f"stranger:{branch}" if account == "stranger" else branch
        request = {"head": head, "base": base, "body": body} | self._title_fields(title, draft)
        return self.pull(self.api(account, "POST", "pulls", request)["number"])

    def pull(self, number):
        return self.client("maintainer").pull(number)

    def push(self, number, files=None, message="Change again"):
        """Commits `files` on the current branch, pushes it, and gives the pull request once the forge has caught up."""
        head = self.repo.git("rev-parse", "HEAD") if files is None else self.repo.commit(files, message)
        self.repo.git("push", "-qf")
        wait_until(lambda: self.repo.git("ls-remote", "origin", f"refs/pull/{number}/head").startswith(head))
        return self.pull(number)

    def comment(self, number, body, account="maintainer"):
        self.api(account, "POST", f"issues/{number}/comments", {"body": body})

    def review(self, number, verdict, body, comments=(), account="maintainer"):
        return self.client(account).post_review(number, self.pull(number).head, verdict, body, comments)

    def inline_comment(self, number, path, line, body, account="maintainer"):
        """Gives the new `Thread`."""
        comment = {"path": path, "body": body, self.line_field: line}
        request = {"commit_id": self.pull(number).head, "event": "COMMENT", "body": "", "comments": [comment]}
        self.api(account, "POST", f"pulls/{number}/reviews", request)
        return next(each for each in self.client(account).threads(number)[::-1] if each.comments[-1].body == body)

    def reply(self, number, thread, body, account="author"):
        self.client(account).reply(number, thread, body)

    def thumbs_down(self, thread, account="author"):
        self.api(account, "POST", f"{self.inline_comments}/{thread.comments[0].id}/reactions", {"content": "-1"})

    def label(self, number, label, account="maintainer"):
        self.client(account).add_label(number, label)

    def open_issue(self, title, body="", account="maintainer"):
        return self.api(account, "POST", "issues", {"title": title, "body": body})["number"]

    def close(self, number):
        self.api("maintainer", "PATCH", f"pulls/{number}", {"state": "closed"})

    def set_status(self, commit, name, state, summary="", url=""):
        status = {"context": name, "state": {"broken": "error"}.get(state, state), "description": summary}
        self.api("maintainer", "POST", f"statuses/{commit}", status | ({"target_url": url} if url else {}))


class HostedOnGitea(Hosted):
    kind, line_field, inline_comments = "gitea", "new_position", "issues/comments"

    def merge(self, number, method="merge"):
        def is_merged():  # It is refused while Gitea is still checking for conflicts.
            self.api("maintainer", "POST", f"pulls/{number}/merge", {"Do": method}, tolerated=[405])
            return self.pull(number).merged

        wait_until(is_merged)
        return self.pull(number)

    def resolve(self, number, thread, account="maintainer"):
        """As the page's button does, since 1.25 has no API for it."""
        self.server.as_browser(
            account,
            f"/{self.name}/issues/resolve_conversation",
            origin="timeline",
            action="Resolve",
            comment_id=thread.comments[0].id,
        )

    def set_check(self, commit, name, state, log=None):
        """With a log, it links to a real Actions job that printed it."""
        self.set_status(commit, name, state, url="" if log is None else self._run_job(log))

    def add_webhook(self, url, secret):
        hook = {"type": "gitea", "active": True, "events": ["pull_request", "pull_request_review_request"]}
        self.api(
            "maintainer", "POST", "hooks", hook | {"config": {"url": url, "secret": secret, "content_type": "json"}}
        )

    def _title_fields(self, title, draft):
        return {"title": f"WIP: {title}" if draft else title}

    def fork(self):
        name = self.name.split("/")[1]
        self.api("stranger", "POST", "forks", {"name": name}, tolerated=[409])
        url = f"{self.url}/stranger/{name}.git".replace("//", f"//stranger:{self.token('stranger')}@")
        self.repo.git("config", "remote.fork.url", url)
        return "fork"

    def _run_job(self, log):
        """Plays a runner: a push to a side branch makes a job, which this takes and finishes."""
        service = f"{self.url}/api/actions/runner.v1.RunnerService"
        registration = self.api("admin", "POST", "actions/runners/registration-token")["token"]
        label = secrets.token_hex(4)
        runner = call("POST", f"{service}/Register", {"name": label, "token": registration, "labels": [label]})[
            "runner"
        ]
        identity = {"x-runner-uuid": runner["uuid"], "x-runner-token": runner["token"]}
        workflow = {"on": "push", "jobs": {label: {"runs-on": label, "steps": [{"run": "true"}]}}}
        content = b64encode(json.dumps(workflow).encode()).decode()
        self.api(
            "admin", "POST", "contents/.gitea/workflows/log.yml", {"content": content, "new_branch": f"log-{label}"}
        )
        task = {}
        wait_until(lambda: task.update(call("POST", f"{service}/FetchTask", {}, identity).get("task", {})) or task)
        now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        rows = [{"time": now, "content": line} for line in log.splitlines() or [""]]
        call("POST", f"{service}/UpdateLog", {"taskId": task["id"], "rows": rows, "noMore": True}, identity)
        call("POST", f"{service}/UpdateTask", {"state": {"id": task["id"], "result": "RESULT_FAILURE"}}, identity)
        jobs = self.api("admin", "GET", f"actions/runs/{task['context']['run_id']}/jobs")["jobs"]
        return jobs[0]["html_url"]


class HostedOnGitHub(Hosted):
    """It has two more accounts: `actions`, a workflow's token, which may not approve or resolve; and `app`."""

    kind, line_field, inline_comments = "github", "line", "pulls/comments"

    def __init__(self, server, repo, name=f"{OWNER}/shop"):
        self.state = server.create(name)
        super().__init__(server, repo, name)

    def merge(self, number, method="merge"):
        self.api("maintainer", "PUT", f"pulls/{number}/merge", {"merge_method": method})
        return self.pull(number)

    def resolve(self, number, thread, account="maintainer"):
        assert self.client(account).resolve(number, thread)

    def set_check(self, commit, name, state, log=None):
        """A job of GitHub Actions. Running it again adds a pending attempt."""
        with self.server.lock:
            self.state.add_check_run(commit, name, state, log)

    def enqueue(self, number, behind=None):
        """Adds it to the merge queue, and gives the `merge_group` of the event."""
        with self.server.lock:
            group = self.state.enqueue(self.state.pulls[number], behind)
        self.server.deliver(self.state, "merge_group", {"action": "checks_requested", "merge_group": group})
        return group

    def add_webhook(self, url, secret):
        self.state.webhooks.append((url, secret))

    def _title_fields(self, title, draft):
        return {"title": title, "draft": draft}

    def fork(self):
        fork = self.server.create(f"stranger/{self.name.split('/')[1]}")
        self.repo.git(
            "config",
            "remote.fork.url",
            f"{self.url}/{fork.name}.git".replace("//", f"//stranger:{self.token('stranger')}@"),
        )
        return "fork"


class GiteaServer:
    def __init__(self, folder):
        wait_until(lambda: (folder / "url").exists() and (folder / "url").read_text(), 60)
        self.url = (folder / "url").read_text().strip()
        self.api = f"{self.url}/api/v1"
        self.tokens = {"admin": (folder / "admin-token").read_text().strip()}
        wait_until(self._is_up, 60)
        # Several test processes may share the server, so all of this can be done twice.
        self.as_admin("POST", "/orgs", {"username": OWNER}, tolerated=[422, 500])
        for account in ACCOUNTS:
            user = {"username": account, "email": f"{account}@example.com", "must_change_password": False}
            self.as_admin("POST", "/admin/users", user | {"password": self.tokens["admin"]}, tolerated=[422, 500])
            basic = b64encode(f"{account}:{self.tokens['admin']}".encode()).decode()
            request = {"name": secrets.token_hex(4), "scopes": BOT_SCOPES if account == "bot" else ["all"]}
            made = call("POST", f"{self.api}/users/{account}/tokens", request, {"Authorization": f"Basic {basic}"})
            self.tokens[account] = made["sha1"]

    def as_admin(self, method, path, body=None, **options):
        return call(method, self.api + path, body, {"Authorization": f"Bearer {self.tokens['admin']}"}, **options)

    def as_browser(self, account, path, **form):
        cookies = CookieJar()
        browser = build_opener(HTTPCookieProcessor(cookies))
        sign_in = {"user_name": account, "password": self.tokens["admin"]}
        for page, fields in (("/user/login", sign_in), (path, form)):
            csrf = {cookie.name: cookie.value for cookie in cookies if cookie.name == "_csrf"}
            browser.open(self.url + page, urlencode(fields | csrf).encode()).close()

    def host(self, repo, private=False, owner=OWNER):
        request = {"name": f"shop-{secrets.token_hex(4)}", "default_branch": "main", "private": private}
        name = self.as_admin("POST", f"/admin/users/{owner}/repos", request)["full_name"]
        for account, permission in ACCOUNTS.items():
            if permission and account != owner:
                self.as_admin("PUT", f"/repos/{name}/collaborators/{account}", {"permission": permission})
        hosted = HostedOnGitea(self, repo, name)
        wait_until(lambda: not self.as_admin("GET", f"/repos/{name}")["empty"])
        return hosted

    def _is_up(self):
        with suppress(OSError):
            return call("GET", f"{self.api}/version")


@contextmanager
def running_gitea(folder):
    """The one that VERIFY_GATE_TEST_GITEA names, or else a new one."""
    if shared := os.environ.get("VERIFY_GATE_TEST_GITEA"):
        yield GiteaServer(Path(shared))
        return
    need_program("gitea")
    with (folder / "output").open("w") as log:
        process = subprocess.Popen([ROOT / "scripts/gitea.sh", folder, str(free_port())], stdout=log, stderr=log)
    try:
        yield GiteaServer(folder)
    finally:
        process.kill()
        process.wait()


@contextmanager
def running_github(folder):
    variable = "VERIFY_GATE_TEST_GITHUB_SCHEMAS"
    schemas = need(f"the folder that .ci/tools.sh fills, in {variable}", os.environ.get(variable))
    from tests.support.fake_github.server import GitHubServer

    with GitHubServer(folder, Path(schemas)) as server:
        try:
            yield server
        finally:
            server.shutdown()
