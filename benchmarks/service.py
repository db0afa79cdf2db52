"""The service under load, on a real PostgreSQL, with workers killed and the database crashed on the way.

Usage: python -m benchmarks.service WORK_FOLDER [REPOSITORIES [SECONDS]]. Exits with status 1 if a target is missed.
It needs what the service's tests need. The forge is their stand-in for GitHub, and the review runs with no model.
"""

import hashlib
import json
import math
import os
import platform
import random
import signal
import sys
import threading
import time
from collections import Counter
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import ExitStack
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import psycopg

from benchmarks.service_sender import Answers, deliver, serve_peer

_CONFIG = "forge.poll_seconds = 0\nlimits.lease_seconds = 10\n"
# What happens to each repository's pull request. `repeat` delivers an earlier event again.
_STORY = "opened edited repeat synchronize labeled edited review_requested unlabeled labeled repeat"
_MEAN_GAP_SECONDS = 2.0
_WORKERS = 2
_KILLS = 10
_CRASHES_AFTER_KILLS = (3, 7)
_SENDERS = 12
_DRAIN_SECONDS = 200
_TARGET_MS = 100


class Trial:
    def __init__(self, folder: Path, stack: ExitStack) -> None:
        sys.path.append(str(Path(__file__).parent.parent))
        servers, self._runner = (
            import_module("tests.support.forge_servers"),
            import_module("tests.support.service_runner"),
        )
        self._folder, self._stack, self._random = folder, stack, random.Random(0)
        self._senders = stack.enter_context(ProcessPoolExecutor(_SENDERS, get_context("spawn")))
        list(self._senders.map(time.sleep, [1] * _SENDERS))  # So that none starts while being timed.
        port = servers.free_port()
        peer = get_context("spawn").Process(target=serve_peer, args=(port,))
        peer.start()
        stack.callback(peer.kill)
        self._peer = f"http://127.0.0.1:{port}"
        self.github = stack.enter_context(servers.running_github(folder / "github"))
        self.github.page_size, self.github.announce = 100, self._announce
        project = import_module("tests.support.repo").Repo.create(folder / "project")
        project.commit(project.CART)
        self._hosted = servers.HostedOnGitHub(self.github, project)
        project.git("checkout", "-qb", "topic")
        self._commits = [project.commit({"prices.py": f"def price():\n    return {word}\n"}) for word in ("cost", "3")]
        self.postgres = stack.enter_context(self._runner.Postgres())
        self._web = self._start("web", "web")
        self._workers = [self._start("worker", f"worker-{index}") for index in range(_WORKERS)]
        self.sent: list[tuple[bytes, Future[Answers]]] = []
        self._bodies: dict[str, list[bytes]] = {}
        self.commands_killed, self.outages = 0, list[tuple[float, float]]()

    def create(self, count: int) -> list[Any]:
        repositories = [self.github.create(f"team/repo-{index}") for index in range(count)]
        for repo in repositories:
            repo.git("fetch", "-q", str(self._hosted.repo.path), "main:main", "topic:later")
            repo.git("branch", "topic", self._commits[0])
        return repositories

    def play(self, repositories: list[Any], seconds: float) -> None:
        """Events come on a schedule, whatever the service is doing."""
        story, schedule = _STORY.split(), []
        for repo in repositories:
            moment = self._random.uniform(0, max(seconds - len(story) * _MEAN_GAP_SECONDS, 0))
            for action in story:
                schedule.append((moment := moment + self._random.expovariate(1 / _MEAN_GAP_SECONDS), action, repo))
        chaos = threading.Thread(target=self._do_harm, args=(seconds,))
        chaos.start()
        start = time.monotonic()
        for moment, action, repo in sorted(schedule, key=lambda step: step[0]):
            time.sleep(max(start + moment - time.monotonic(), 0))
            self._act(repo, action)
        chaos.join()

    def query(self, text: str) -> list[Any]:
        with psycopg.connect(self.postgres.url) as connection:
            return connection.execute(text.encode()).fetchall()

    def _act(self, repo: Any, action: str) -> None:
        calls = {
            "opened": ("author", "POST", "pulls", {"head": "topic", "base": "main", "title": "Add a price"}),
            "edited": ("author", "PATCH", "pulls/1", {"body": f"Edit {len(self.sent)}"}),
            "labeled": ("maintainer", "POST", "issues/1/labels", {"labels": ["review-this"]}),
            "unlabeled": ("maintainer", "DELETE", "issues/1/labels/review-this", None),
            "review_requested": ("maintainer", "POST", "pulls/1/requested_reviewers", {"reviewers": ["bot"]}),
        }
        if action == "repeat":
            self._send(self._random.choice(self._bodies[repo.name]))
        elif action == "synchronize":
            with self.github.lock:
                repo.git("branch", "-f", "topic", "later")
                repo.follow(repo.pulls[1])
                self._announce(repo, repo.pulls[1], action, self.github.accounts["author"])
        else:
            account, method, path, body = calls[action]
            self._hosted.api(account, method, f"/repos/{repo.name}/{path}", body)

    def _announce(self, repo: Any, pull: Any, action: str, sender: Any, **more: object) -> None:
        # With every field that GitHub's schema requires, so that a body has a real one's size.
        schema = import_module("tests.support.fake_github.schemas").rest_schema(self.github.schemas)
        whole = schema.reply("pulls/get", 200, repo.pull_json(pull))
        payload = {"action": action, "pull_request": whole, "repository": whole["base"]["repo"], "sender": sender.json}
        self._bodies.setdefault(repo.name, []).append(body := json.dumps(payload | more).encode())
        self._send(body)

    def _send(self, body: bytes) -> None:
        headers = import_module("tests.support.fake_github.server").webhook_headers(body, self._web.secret)
        self.sent.append((body, self._senders.submit(deliver, self._web.url, self._peer, body, headers)))

    def _start(self, role: str, name: str) -> Any:
        env = {"VERIFY_GATE_DATABASE_URL": self.postgres.url}
        service = self._runner.RunningService(
            self._hosted, self._folder / name, _CONFIG, role=role, env=env, webhook=False
        )
        self._stack.callback(service.stop)
        return service.__enter__()

    def _do_harm(self, seconds: float) -> None:
        start = time.monotonic()
        for turn in range(1, _KILLS + 1):
            time.sleep(max(start + seconds * turn / (_KILLS + 1) - time.monotonic(), 0))
            index, patience = turn % _WORKERS, time.monotonic() + 5
            while not (commands := self._workers[index].commands()) and time.monotonic() < patience:
                time.sleep(0.2)
            self._workers[index].stop(signal.SIGKILL)
            self.commands_killed += len(commands)
            self._workers[index] = self._start("worker", f"worker-{index}")
            if turn in _CRASHES_AFTER_KILLS:
                stopped = time.monotonic()
                self.postgres.stop()
                self.postgres.start()
                self.outages.append((stopped, time.monotonic()))


def _spread(seconds: list[float]) -> dict[str, float]:
    ranked = sorted(seconds)
    shares = {"median": 0.5, "p99": 0.99, "max": 1}
    return {name: round(1000 * ranked[math.ceil(share * len(ranked)) - 1], 1) for name, share in shares.items()}


def _measure(trial: Trial, count: int, seconds: float) -> dict[str, Any]:
    repositories, start = trial.create(count), time.monotonic()
    trial.play(repositories, seconds)
    answers, played, load = [answer.result() for _, answer in trial.sent], time.monotonic(), os.getloadavg()[1]
    unfinished = "SELECT 1 FROM dbos.workflow_status WHERE status IN ('ENQUEUED', 'PENDING')"
    while trial.query(unfinished) and time.monotonic() < played + _DRAIN_SECONDS:
        time.sleep(1)
    done = "SELECT workflow_uuid FROM dbos.operation_outputs WHERE function_name = 'routing' AND output = 'null'"
    routed = {name for (name,) in trial.query(done)}
    reviews = Counter((repo.name, each["commit_id"]) for repo in repositories for each in repo.pulls[1].reviews)
    statuses = {(repo.name, commit): status["state"] for repo in repositories for commit, status in repo.statuses}
    heads = [(repo.name, repo.pulls[1].head) for repo in repositories]
    calm = [
        answer
        for answer in answers
        if not any(answer.sent < back and stopped < answer.sent + answer.seconds for stopped, back in trial.outages)
    ]
    return {
        "machine": f"{os.cpu_count()} cores, {platform.machine()}, five-minute load {load:.1f}",
        "postgresql": trial.query("SHOW server_version")[0][0],
        "seconds": {"sending": round(played - start), "draining": round(time.monotonic() - played)},
        "deliveries": len(answers),
        "median_body_bytes": sorted(len(body) for body, _ in trial.sent)[len(answers) // 2],
        "answers": dict(Counter(answer.status for answer in answers)),
        "acknowledgement_ms": _spread([answer.seconds for answer in answers]),
        "deliveries_that_met_an_outage": len(answers) - len(calm),
        "acknowledgement_of_the_others_ms": _spread([answer.seconds for answer in calm]),
        "bare_peer_ms": _spread([answer.peer_seconds for answer in answers]),
        "workers_killed": _KILLS,
        "commands_running_at_a_kill": trial.commands_killed,
        "database_outages_seconds": [round(back - stopped, 2) for stopped, back in trial.outages],
        "jobs": dict(trial.query("SELECT state, count(*) FROM verify_gate_jobs GROUP BY state")),
        "jobs_run_again": len(trial.query("SELECT 1 FROM verify_gate_jobs WHERE attempts > 1")),
        "reviews_posted": reviews.total(),
        "faults": {
            "deliveries_lost": sum(f"event:{hashlib.sha256(body).hexdigest()}" not in routed for body, _ in trial.sent),
            "reviews_posted_twice": sum(times > 1 for times in reviews.values()),
            "heads_not_reviewed": sum(not reviews[head] or statuses.get(head) != "success" for head in heads),
            "statuses_left_pending": sum(state == "pending" for state in statuses.values()),
            "schema_violations": len(trial.github.violations),
        },
    }


def main(folder: str, repositories: str = "100", seconds: str = "240") -> int:
    with ExitStack() as stack:
        result = _measure(Trial(Path(folder).absolute(), stack), int(repositories), float(seconds))
    print(json.dumps(result, indent=2))
    return int(any(result["faults"].values()) or result["acknowledgement_ms"]["p99"] >= _TARGET_MS)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:4]) if sys.argv[1:] else __doc__)
