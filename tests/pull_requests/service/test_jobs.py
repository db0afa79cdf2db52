"""The service end to end: real deliveries, real commands, and a scripted model where one is needed."""

import json
import secrets
import signal
import sqlite3
import threading
from base64 import b64encode
from importlib.util import find_spec

import pytest

from tests.support.qa_projects import TOOL
from tests.support.repo import Repo, git_3_defaults, is_running, need, need_program, wait_until
from tests.support.scripted_model import SILENCE, ScriptedModel
from tests.support.scripted_reviewer import BUGGY, ScriptedReviewer, claim
from tests.support.service_runner import Postgres, RunningService

pytestmark = pytest.mark.slow
HONEST = {"prices.py": "PRICE = 3\n"}
UNDEFINED_NAME = {"prices.py": "def price():\n    return cost\n"}


def automation(kind, *settings):
    return "\n".join(["[[automations]]", f'run = "{kind}"', 'repositories = ["REPOSITORY"]', *settings, ""])


def with_model(model, *settings):
    return automation("review", 'model = "openai/scripted"', f'base_url = "{model.url}"', *settings)


def states(hosted, commit, kind):
    attempts = hosted.client().checks(commit, every_attempt=True)
    return [check.state for check in attempts if check.name == f"verify-gate/{kind}"]


def test_each_push_is_gated_in_the_sandbox_and_reviewed(forge, tmp_path):
    need_program("bwrap")
    private = tmp_path / "private.txt"
    private.write_text("not for the tests")
    snooping = (
        "import os, socket\n\n\ndef test_is_confined():\n"
        f"    assert not os.path.exists({str(private)!r})\n"
        "    assert not [name for name in os.environ if 'TOKEN' in name or 'SECRET' in name]\n"
        f"    assert socket.socket().connect_ex(('127.0.0.1', {forge.url.rpartition(':')[2]}))\n"
    )
    config = 'public_url = "https://gate.example.com"\n' + automation("gate") + automation("review")

    with RunningService(forge, tmp_path / "service", config) as service:
        first = forge.open_pull(Repo.BREAK_CART | UNDEFINED_NAME, title="<script>alert(1)</script>")
        blocked, rejected = (service.wait_for(first.head, kind) for kind in ("gate", "review"))
        second = forge.push(first.number, Repo.CART | HONEST | {"test_confined.py": snooping})
        passed, accepted = (service.wait_for(second.head, kind) for kind in ("gate", "review"))
        details = service.page(blocked.url.removeprefix("https://gate.example.com"))
        pages = service.page("/status") + service.page("/status.json") + details + service.request("/metrics")[1]

    assert (blocked.state, rejected.state, rejected.summary) == ("failure", "failure", "Changes requested")
    assert blocked.summary.startswith("Blocked: test_cart.py:5 [test-failed] (id ")
    assert (passed.state, accepted.state) == ("success", "success"), passed.summary
    assert states(forge, second.head, "gate") == ["pending", "pending", "success"]
    assert [review.commit for review in forge.client().reviews(first.number)] == [first.head, second.head]
    clone = service.folder / f"verify-gate-service/repositories/{forge.name}.git"
    assert forge.repo.git("rev-parse", "refs/seen/head", cwd=clone) == second.head  # So the next fetch is small.
    assert ("test_total" in details, "add the label `waive:ID`" in details, "evidence:" in details) == (
        True,
        True,
        False,
    )
    assert 'verify_gate_jobs{kind="gate",state="failure"} 1.0' in pages
    assert "<script>" not in pages
    stored = b"".join(path.read_bytes() for path in service.folder.rglob("*") if path.is_file()) + pages.encode()
    for secret in (forge.token("bot"), service.secret, service.status_token):
        assert secret.encode() not in stored


def test_the_status_page_escapes_what_a_pull_request_wrote(github, tmp_path):
    need_program("bwrap")
    with RunningService(github, tmp_path / "service", automation("gate")) as service:
        service.wait_for(github.open_pull({"deploy/<img src=x>": "x\n"}).head, "gate")
        (job,) = service.jobs()
        pages = [service.page("/status"), service.page(f"/status/{job['id']}")]

    for page in pages:
        assert "deploy/&lt;img src=x&gt;" in page
        assert "<img" not in page
        assert f'<a href="{github.url}/team/shop/pull/1">team/shop#1</a>' in page
    assert "$0.00 of $50" in pages[0]


def test_a_job_that_cannot_run_gives_the_cause_and_the_next_step(github, tmp_path):
    need_program("bwrap")
    github.repo.set_policy("tests.comand = 'true'\n")
    github.repo.git("push", "-q")
    with RunningService(github, tmp_path / "service", automation("gate") + automation("review")) as service:
        pull = github.open_pull(HONEST)
        statuses = [service.wait_for(pull.head, kind) for kind in ("gate", "review")]
        pages = [service.page(f"/status/{job['id']}") for job in service.jobs()]

    for status, page in zip(statuses, pages, strict=True):
        assert (status.state, status.summary) == ("broken", ".verify-gate.toml: unknown key `tests.comand`.")
        assert "next: Did you mean `command`?" in page


@pytest.mark.parametrize("has_webhook", [True, False], ids=["webhook", "polling"])
def test_a_draft_runs_only_when_asked_for_or_made_ready(forge, tmp_path, has_webhook):
    config = f"forge.poll_seconds = {0 if has_webhook else 1}\n" + automation("review")
    idle, labelled, requested, made_ready = (forge.open_pull({f"{name}.py": "x = 1\n"}, draft=True) for name in "abcd")

    with RunningService(forge, tmp_path / "service", config, webhook=has_webhook) as service:
        forge.label(idle.number, "unrelated")
        forge.label(labelled.number, "review-this")
        forge.client("maintainer").request_review(requested.number, "bot")
        forge.client("author").mark_ready(made_ready)
        for pull in (labelled, requested, made_ready):
            assert service.wait_for(pull.head, "review").state == "success"
        for pull in (idle, labelled):
            forge.repo.git("checkout", "-q", pull.head_branch)
            pushed = forge.push(pull.number, HONEST)
        service.wait_for(pushed.head, "review")
        jobs = service.jobs()

    assert sorted(job["number"] for job in jobs) == [labelled.number] * 2 + [requested.number, made_ready.number]
    asked_for, pushed_later = (job["is_trusted"] for job in jobs if job["number"] == labelled.number)
    assert asked_for or not has_webhook
    assert not pushed_later  # The label stayed, but nobody has seen that commit.


def test_a_newcomers_code_runs_only_on_the_commit_that_a_writer_asked_for(github, tmp_path):
    need_program("bwrap")
    newcomer = github.server.accounts["author"]
    pull, fork = github.open_pull(HONEST), github.open_pull({"other.py": "x = 1\n"}, account="stranger")
    newcomer.permission, newcomer.association = "read", "FIRST_TIME_CONTRIBUTOR"

    with RunningService(github, tmp_path / "service", automation("gate")) as service:
        unasked = service.wait_for(pull.head, "gate")
        with github.server.lock:  # Someone with triage access may label, and may not write.
            github.state.pulls[pull.number].labels.append("qa-this")
            github.server.announce(
                github.state, github.state.pulls[pull.number], "labeled", newcomer, label={"name": "qa-this"}
            )
        for number in (pull.number, fork.number):
            github.label(number, "review-this")
        asked = service.wait_for(pull.head, "gate", ["success"])
        with github.server.lock:
            commit = github.state.git("commit-tree", f"{pull.head}^{{tree}}", "-p", pull.head, "-m", "More")
            github.state.git("update-ref", f"refs/heads/{pull.head_branch}", commit)
            github.state.follow(github.state.pulls[pull.number])
            github.server.announce(github.state, github.state.pulls[pull.number], "synchronize", newcomer)
        later, from_fork = service.wait_for(commit, "gate"), service.wait_for(fork.head, "gate")
        trust = [job["is_trusted"] for job in service.jobs() if job["number"] == pull.number]

    assert (unasked.state, asked.summary, later.state, trust) == ("broken", "Passed", "broken", [False, True, False])
    assert "no write access" in later.summary
    assert (from_fork.state, from_fork.summary) == ("broken", "Not run: it comes from a fork.")


def test_on_gitea_a_label_vouches_for_one_commit_though_its_delivery_does_not_name_it(gitea, tmp_path):
    need_program("bwrap")
    pull = gitea.open_pull(HONEST)
    gitea.server.as_admin("PUT", f"/repos/{gitea.name}/collaborators/author", {"permission": "read"})
    gitea.repo.git("config", "remote.origin.url", gitea.clone_url.replace("//", f"//bot:{gitea.token('bot')}@"))

    with RunningService(gitea, tmp_path / "service", "forge.poll_seconds = 0\n" + automation("gate")) as service:
        gitea.label(pull.number, "qa-this")
        service.wait_for(pull.head, "gate", ["success"])
        later = gitea.push(pull.number, {"other.py": "x = 1\n"})
        assert "no write access" in service.wait_for(later.head, "gate").summary
        gitea.label(pull.number, "unrelated")
        assert gitea.client().labels_just_added(pull.number, "maintainer") == ("unrelated",)
        gitea.client("maintainer").remove_label(pull.number, "qa-this")
        gitea.label(pull.number, "qa-this")
        service.wait_for(later.head, "gate", ["success"])
        trust = [job["is_trusted"] for job in service.jobs() if job["head"] == later.head]

    assert trust == [False, True]


def test_a_new_target_and_a_writers_waiver_each_run_the_gate_again(gitea, tmp_path):
    need_program("bwrap")
    gitea.repo.git("checkout", "-qb", "lax")
    gitea.repo.set_policy('paths.allow = [".github/workflows/*"]\n')
    gitea.repo.git("push", "-q", "origin", "lax")
    with RunningService(gitea, tmp_path / "service", "forge.poll_seconds = 0\n" + automation("gate")) as service:
        gitea.repo.git("checkout", "-qb", "topic", "main")
        gitea.repo.commit({".github/workflows/ci.yml": "on: push\n"})
        pull = gitea.open_pull(base="lax")
        assert service.wait_for(pull.head, "gate").state == "success"
        gitea.api("author", "PATCH", f"pulls/{pull.number}", {"base": "main"})
        service.wait_for(pull.head, "gate", ["failure"])
        (finding,) = gitea.repo.run("--only", "paths").errors
        assert finding["id"] in service.page(f"/status/{service.jobs()[-1]['id']}")

        gitea.label(pull.number, f"waive:{finding['id']}")

        assert service.wait_for(pull.head, "gate", ["success"]).summary == "Passed, with 1 waived"
        gitea.client("maintainer").remove_label(pull.number, f"waive:{finding['id']}")
        service.wait_for(pull.head, "gate", ["failure"])


@pytest.mark.parametrize("has_webhook", [True, False], ids=["webhook", "polling"])
def test_a_merge_group_is_gated_whole_with_the_waivers_of_its_pull_requests(github, tmp_path, has_webhook):
    need_program("bwrap")
    github.repo.set_policy('[tests]\ncommand = "grep -q sum cart.py"\n')
    github.repo.git("push", "-q")
    ahead = github.open_pull({"deploy/prod.yml": "x\n"}, draft=True)
    finding = github.repo.run("--only", "paths").errors[0]["id"]
    behind = github.open_pull(HONEST, draft=True)
    github.label(ahead.number, f"waive:{finding}", "maintainer" if has_webhook else "app")
    github.set_status(behind.head, "verify-gate/review", "success")
    github.set_status(ahead.head, "verify-gate/review", "success" if has_webhook else "failure")
    config = f"forge.poll_seconds = {0 if has_webhook else 1}\n" + automation("gate") + automation("review")
    front = github.enqueue(ahead.number)

    with RunningService(
        github, tmp_path / "service", config, webhook=has_webhook, env=git_3_defaults(tmp_path)
    ) as service:
        group = github.enqueue(behind.number, front)["head_sha"]
        github.label(behind.number, "unrelated")  # The pull request's own events cancel no job of its group.
        gate, review = (service.wait_for(group, kind) for kind in ("gate", "review"))
        if has_webhook:
            github.client("maintainer").remove_label(ahead.number, f"waive:{finding}")
            service.wait_for(group, "gate", ["failure"])

    if has_webhook:
        assert (gate.summary, review.summary) == ("Passed, with 1 waived", "Passed on #1, #2")
    else:
        assert (gate.state, "deploy/prod.yml" in gate.summary, review.state) == ("failure", True, "failure")
    assert [states(github, pull.head, "gate") for pull in (ahead, behind)] == [[], []]


def test_a_merge_group_takes_a_review_only_for_the_code_that_was_queued(github, tmp_path):
    def group_on(target, change_after_queueing):
        """A reviewed pull request, queued behind one that is changed and only then passes the review."""
        github.repo.git("branch", target, "main")
        github.repo.git("push", "-q", "origin", target)
        behind = github.open_pull(HONEST, draft=True, base=target)
        ahead = github.open_pull({"jobs.py": "unreviewed = 1\n"}, draft=True, base=target)
        front = github.enqueue(ahead.number)
        group = github.enqueue(behind.number, front)
        change_after_queueing(ahead, front)
        for pull in (ahead, behind):
            github.set_status(github.pull(pull.number).head, "verify-gate/review", "success")
        return group["head_sha"]

    def push(pull, _):
        github.push(pull.number, {"jobs.py": "reviewed = 1\n"})

    def retarget(pull, _):
        github.state.pulls[pull.number].base_branch = "main"

    def dequeue(_, front):
        github.state.git("update-ref", "-d", front["head_ref"])

    def merge(pull, front):
        github.state.git("update-ref", front["base_ref"], front["head_sha"])
        dequeue(pull, front)

    github.server.page_size = 100
    groups = {change.__name__: group_on(change.__name__, change) for change in (push, retarget, dequeue, merge)}
    config = "forge.poll_seconds = 1\n" + automation("review")

    with RunningService(github, tmp_path / "service", config, webhook=False) as service:
        found = {name: service.wait_for(group, "review") for name, group in groups.items()}

    ends = {name: check.state for name, check in found.items()}
    assert ends == {"push": "broken", "retarget": "broken", "dequeue": "broken", "merge": "success"}
    assert "pull request 2" in found["push"].summary


def test_a_second_pull_request_of_a_commit_does_not_clear_the_first(github, tmp_path):
    with RunningService(github, tmp_path / "service", automation("review")) as service:
        github.open_pull(UNDEFINED_NAME, branch="part", draft=True)
        first = github.open_pull({"a.txt": "a\n"}, base="part")
        github.close(first.number)
        into_main = github.open_pull()
        service.wait_for(first.head, "review", ["failure"])
        github.repo.git("checkout", "-qb", "twin")
        into_part = github.open_pull(base="part")
        wait_until(
            lambda: [job for job in service.jobs() if (job["number"], job["state"]) == (into_part.number, "success")]
        )
        assert service.wait_for(first.head, "review").summary == f"Pull request {into_main.number}: Changes requested"

        github.close(into_main.number)
        service.wait_for(first.head, "review", ["success"])


def test_the_review_runs_again_on_a_commit_that_returns_and_when_a_writer_asks(gitea, tmp_path):
    with RunningService(gitea, tmp_path / "service", "forge.poll_seconds = 0\n" + automation("review")) as service:
        bad = gitea.open_pull(UNDEFINED_NAME)
        service.wait_for(bad.head, "review")
        service.wait_for(gitea.push(bad.number, HONEST).head, "review")
        gitea.repo.git("reset", "-q", "--hard", bad.head)
        gitea.push(bad.number)
        wait_until(lambda: states(gitea, bad.head, "review").count("failure") == 2, 60)
        assert gitea.client().reviews(bad.number)[-1].verdict == "request_changes"

        gitea.reply(bad.number, gitea.client().threads(bad.number)[-1], "Won't fix", "maintainer")
        gitea.label(bad.number, "review-this")
        service.wait_for(bad.head, "review", ["success"])


def test_qa_follows_its_label_and_the_target_and_takes_a_writers_acceptance(github, tmp_path):
    need_program("bwrap")
    github.repo.commit({"test_cart.py": None, **TOOL.files})
    github.repo.git("push", "-q", "origin", "main", "main:release")
    reworded = {path: text.replace("total:", "sum:") for path, text in TOOL.files.items()}

    with RunningService(github, tmp_path / "service", automation("qa", 'events = ["labeled"]')) as service:
        pull = github.open_pull(TOOL.good)
        github.label(pull.number, "qa-this")
        service.wait_for(pull.head, "qa", ["success"])
        pull = github.push(pull.number, reworded)
        service.wait_for(pull.head, "qa", ["failure"])
        github.label(pull.number, "qa-accept")
        service.wait_for(pull.head, "qa", ["success"])
        with github.server.lock:
            stored = github.state.pulls[pull.number]
            stored.base_branch = "release"
            github.server.announce(github.state, stored, "edited", github.server.accounts["author"])
        wait_until(lambda: '"target":"release"' in github.client().comments(pull.number)[0].body, 60)


def test_a_queued_job_follows_the_settings_as_they_are_when_it_starts(github, tmp_path):
    pull, held = github.open_pull(HONEST), HeldReview(github)
    with RunningService(github, tmp_path / "service", "limits.lease_seconds = 3\n"):
        assert held.reached.wait(60)
    held.released.set()

    config = 'limits.lease_seconds = 3\n[[automations]]\nrun = "review"\nrepositories = ["other/*"]\n'
    with RunningService(github, tmp_path / "service", config) as service:
        assert "no longer cover it" in service.wait_for(pull.head, "review").summary


def test_nothing_is_run_once_the_budget_is_used_up(github, tmp_path):
    with ScriptedModel(SILENCE) as model:
        config = "limits.daily_budget = 0.005\n" + with_model(model)
        with RunningService(github, tmp_path / "service", config) as service:
            refused = service.wait_for(github.open_pull(HONEST).head, "review")

    assert (refused.state, "has used its $0.005" in refused.summary, model.requests) == ("broken", True, [])


def test_a_push_ends_the_older_job_and_the_budget_and_concurrency_hold(github, tmp_path):
    limits = "[limits]\nlease_seconds = 9\njobs_per_repository = 1\ndaily_budget = 0.45\n"
    with ScriptedModel(SILENCE) as model:
        config = limits + with_model(model, "max_budget = 0.25")
        with RunningService(
            github, tmp_path / "service", config, env={"LLM_API_KEY": secrets.token_hex(16)}
        ) as service:
            first = github.open_pull(HONEST)
            wait_until(lambda: model.requests, 90)
            (command,) = service.commands()
            second = github.push(first.number, {"prices.py": "PRICE = 4\n"})
            cancelled = service.wait_for(first.head, "review")
            assert not is_running(command)
            wait_until(service.commands)
            waiting = github.open_pull({"other.py": "x = 1\n"})
            service.wait_for(waiting.head, "review", ["pending"])
            wait_until(lambda: len(model.requests) > 1, 90)
            assert [job["state"] for job in service.jobs()] == ["cancelled", "running", "queued"]
            github.close(second.number)
            refused = service.wait_for(waiting.head, "review")
            costs = [job["cost"] for job in service.jobs()]

    assert (cancelled.state, cancelled.summary) == ("broken", "Cancelled: a newer commit was pushed")
    # Each call that was cut off counts at its dearest, and what is left does not pay for a third.
    assert (refused.state, len(model.requests), costs[2]) == ("broken", 2, 0)
    assert all(0.15 < cost < 0.225 for cost in costs[:2])
    assert github.client().reviews(first.number) == []


def test_a_models_review_is_charged_what_it_cost(gitea, tmp_path):
    with ScriptedReviewer(claim(), tokens=1000) as model:
        config = automation("review", 'model = "openai/gpt-4o"', f'base_url = "{model.url}"')
        key = secrets.token_hex(16)
        with RunningService(gitea, tmp_path / "service", config, env={"LLM_API_KEY": key}) as service:
            pull = gitea.open_pull({"shop.py": BUGGY})
            status, (job,) = service.wait_for(pull.head, "review"), service.jobs()
            details = service.page(f"/status/{job['id']}")

    assert (status.state, [thread.line for thread in gitea.client().threads(pull.number)]) == ("failure", [2])
    assert model.requests[0].headers["authorization"] == f"Bearer {key}"
    assert 0 < job["cost"] < 1
    assert ("first price" in details, key in details) == (True, False)


def test_qa_fails_a_regression_and_never_passes_what_it_turned_away(github, tmp_path):
    need_program("bwrap")
    github.repo.commit({"test_cart.py": None, **TOOL.files})
    github.repo.git("push", "-q")

    with RunningService(github, tmp_path / "service", automation("qa")) as service:
        pulls = [
            github.open_pull(TOOL.regression),
            github.open_pull(TOOL.good),
            github.open_pull({"NOTES.md": "Only words.\n"}),
            github.open_pull(HONEST, account="stranger"),
        ]
        statuses = [service.wait_for(pull.head, "qa") for pull in pulls]

    assert [status.state for status in statuses] == ["failure", "success", "success", "broken"], statuses
    assert "from a fork" in statuses[-1].summary


class HeldReview:
    """Keeps the first review waiting at its fetch, for as long as the test likes."""

    def __init__(self, github):
        self.reached, self.released = threading.Event(), threading.Event()
        github.server.before_git = self._hold

    def _hold(self):
        self.reached.set()
        self.released.wait(120)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
def test_another_worker_takes_over_and_the_review_is_posted_once(github, tmp_path, how):
    config = "limits.lease_seconds = 4\n" + automation("review")
    pull, held = github.open_pull(HONEST), HeldReview(github)
    with Postgres() as postgres:
        env = {"VERIFY_GATE_DATABASE_URL": postgres.url}
        with RunningService(github, tmp_path / "one", config, role="worker", env=env) as one:
            assert held.reached.wait(60)
            (command,) = one.commands()
            with RunningService(github, tmp_path / "two", config, env=env) as two:
                one.process.send_signal(how)
                wait_until(lambda: not is_running(command))
                assert two.commands() == []
                postgres.stop()
                assert two.request("/health")[0] == 503
                postgres.start()
                held.released.set()
                assert two.wait_for(pull.head, "review").state == "success"
                one.stop()
                assert [(job["state"], job["attempts"]) for job in two.jobs()] == [("success", 2)]
                assert postgres.password not in one.log + two.log

    assert len(github.client().reviews(pull.number)) == 1
    assert states(github, pull.head, "review")[-1] == "success"


def test_a_status_that_was_set_just_before_a_kill_does_not_stay_pending(github, tmp_path):
    service = RunningService(github, tmp_path / "service", "limits.lease_seconds = 3\n")

    class KillingList(list):
        def append(self, status):
            super().append(status)
            if len(self) == 1:
                service.process.kill()

    github.state.statuses = KillingList()
    with service:
        first = github.open_pull(HONEST)
        service.process.wait(60)
    github.push(first.number, {"other.py": "x = 1\n"})

    with service:
        assert service.wait_for(first.head, "review").summary == "Cancelled: a newer commit was pushed"


def test_a_verdict_outlives_an_expired_token_and_is_reported_later(github, tmp_path):
    pull = github.open_pull(HONEST)

    class ExpiringList(list):
        def append(self, review):
            super().append(review)
            github.server.fail(r"GET .*/pulls/\d+$", 401)
            github.server.fail("POST .*/statuses/.*", 401, times=2)

    github.state.pulls[pull.number].reviews = ExpiringList()
    with RunningService(github, tmp_path / "service", "limits.lease_seconds = 3\n") as service:
        assert service.wait_for(pull.head, "review").state == "success"

    assert "reporting failed" in service.log


def test_a_stopped_service_goes_on_where_it_was_and_forgets_old_work(github, tmp_path):
    pull, held = github.open_pull(HONEST), HeldReview(github)
    service = RunningService(github, tmp_path / "service", "limits.lease_seconds = 6\n")

    with service:
        assert held.reached.wait(60)
        (command,) = service.commands()
        assert (service.stop(), is_running(command)) == (0, False)
    assert states(github, pull.head, "review") == ["pending", "pending"]
    held.released.set()
    with service:
        assert service.wait_for(pull.head, "review").state == "success"
    assert len(github.client().reviews(pull.number)) == 1

    database = sqlite3.connect(service.folder / "verify-gate-service/jobs.sqlite", isolation_level=None)
    database.execute("UPDATE verify_gate_jobs SET finished = 1")
    database.execute("UPDATE workflow_status SET completed_at = 1, status = 'SUCCESS'")
    for table in ("workflow_status", "operation_outputs"):  # So that it is due again.
        database.execute(f"DELETE FROM {table} WHERE workflow_uuid LIKE 'tidying:%'")
    with service:
        wait_until(lambda: not database.execute("SELECT 1 FROM workflow_status WHERE completed_at = 1").fetchall())
        assert service.jobs() == []
    assert database.execute("SELECT * FROM operation_outputs WHERE workflow_uuid LIKE 'job:%'").fetchall() == []


def test_as_a_github_app(github, tmp_path):
    need("the extra `serve`", find_spec("cryptography"))
    from cryptography.hazmat.primitives import serialization
    from cryptography.hazmat.primitives.asymmetric import rsa

    key = rsa.generate_private_key(65537, 2048)
    formats = (serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (tmp_path / "app.pem").write_bytes(key.private_bytes(*formats))
    github.server.app_public_key, github.state.is_private = key.public_key(), True
    config = '[forge]\napp_id = 7\napp_key_file = "../app.pem"\n'
    pull = github.open_pull(HONEST)

    with RunningService(github, tmp_path / "service", config, env={"VERIFY_GATE_FORGE_TOKEN": ""}) as service:
        assert service.wait_for(pull.head, "review").state == "success"

    assert [review.author for review in github.client().reviews(pull.number)] == ["verify-gate[bot]"]


def test_deliveries_are_stored_once_and_bad_ones_refused(github, tmp_path):
    from tests.support.fake_github.server import webhook_headers

    pull = github.open_pull(HONEST)
    payload = {"action": "opened", "repository": github.state.json}
    body = json.dumps(payload | {"pull_request": github.state.pull_json(github.state.pulls[1])}).encode()
    config = "forge.poll_seconds = 0\n" + automation("review")

    with RunningService(github, tmp_path / "service", config, role="web") as web:

        def deliver(content, secret=web.secret, event="pull_request", **more):
            status, answer = web.request("/webhook", content, webhook_headers(content, secret, event) | more)
            return status, json.loads(answer)["outcome"]

        assert [deliver(body), deliver(body)] == [(202, "stored"), (200, "repeated")]
        assert deliver(body, "another secret") == deliver(body, **{"X-Hub-Signature-256": "é"}) == (401, "unsigned")
        assert deliver(b"{", **{"Content-Length": str(30 << 20)}) == (413, "too_large")
        for bad in (b"{", b"[]", b"{}", b"\xff", b"[" * 100_000, body.replace(b"team/shop", b"team/..")):
            assert deliver(bad) == (400, "malformed")
        assert deliver(b"{}", event="ping") == deliver(body.replace(b"team/shop", b"team/else")) == (200, "ignored")
        basic = b64encode(f"anyone:{web.status_token}".encode()).decode()
        offers = ("", "Bearer wrong", "Basic é", f"Basic {basic}")
        assert [web.request("/status", headers={"Authorization": each})[0] for each in offers] == [401, 401, 401, 200]
        assert web.request(f"/status.json?token={web.status_token}")[0] == 401
        assert json.loads(web.request("/health")[1]) == {"status": "ok", "workers": 0}
        assert 'verify_gate_deliveries_total{outcome="malformed"} 6.0' in web.request("/metrics")[1]
        web.stop(signal.SIGKILL)

    with RunningService(github, tmp_path / "service", config, role="worker") as worker:
        assert worker.wait_for(pull.head, "review").state == "success"
