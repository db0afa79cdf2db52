"""Which of a commit's checks and workflow runs count."""

import pytest

from gate.pull_requests.metrics.histories import first_checks
from gate.pull_requests.review.publishing import add_check_results
from gate.pull_requests.review.remarks import Outcome

pytestmark = pytest.mark.slow


def states_by_name(checks):
    return {name: sorted(each.state for each in checks if each.name == name) for name in {c.name for c in checks}}


def test_on_github_only_a_later_run_of_the_same_workflow_and_event_replaces_a_result(github):
    pull, bot = github.open_pull({"prices.py": "PRICE = 3\n"}), github.client()
    github.server.page_size = 100
    first, other = (github.state.start_run(pull.head, workflow) for workflow in ("ci", "docs"))
    pushed, later = (github.state.start_run(pull.head, "ci", event) for event in ("push", "pull_request"))
    scenes = {
        "two workflows": ("failure", other, "success", ["failure", "success"]),
        "two events": ("failure", pushed, "success", ["failure", "success"]),
        "failed, then skipped": ("failure", later, "skipped", ["failure"]),
        "running, then skipped": ("pending", later, "skipped", ["pending"]),
        "running, then passed": ("pending", later, "success", ["pending", "success"]),
        "waived": ("failure", later, "success", ["success"]),
        "superseded": ("broken", later, "success", ["success"]),
        "run again": ("failure", first, "success", ["success"]),
        "never due": ("skipped", later, "skipped", ["skipped"]),
    }
    for name, (before, run, after, _) in scenes.items():
        github.state.add_check_run(pull.head, name, before, run=first)
        github.state.add_check_run(pull.head, name, after, run=run)
    for state, run in (("success", first), ("failure", other)):
        github.state.add_check_run(pull.head, "the second fails", state, run=run)
    for state, run in (("failure", later), ("success", first)):
        github.state.add_check_run(pull.head, "the older is slower", state, run=run)
    outcome = Outcome(pull.base, pull.head, "")

    add_check_results(bot, pull, outcome)

    expected = {name: scene[-1] for name, scene in scenes.items()}
    expected |= {name: ["failure", "success"] for name in ("the second fails", "the older is slower")}
    assert states_by_name(bot.checks(pull.head)) == expected
    assert outcome.failing_checks[0].startswith("A check fails: two workflows, two events")
    assert states_by_name(first_checks(bot, [pull.head]))["the second fails"] == ["failure", "success"]

    github.server.accounts["bot"].may_read_actions = False
    in_doubt = bot.checks(pull.head)
    assert [states_by_name(in_doubt)[name] for name in ("waived", "run again")] == [["failure", "success"], ["success"]]
    assert "`actions: read`" in next(each.doubt for each in in_doubt if each.name == "waived")


def test_on_github_a_workflow_run_counts_where_no_job_shows_its_state(github):
    pull, bot, state = github.open_pull({"prices.py": "PRICE = 3\n"}), github.client(), github.state
    github.server.page_size = 100

    def run(workflow, conclusion=None, event="pull_request", **jobs):
        started = state.start_run(pull.head, workflow, event)
        started.update(status="completed" if conclusion else "queued", conclusion=conclusion)
        for name, result in jobs.items():
            state.add_check_run(pull.head, name, result, run=started)

    run("queued")
    run("between jobs", build="success")
    run("invalid", "startup_failure")
    run("unapproved", "action_required")
    run("unapproved", "skipped")
    run("bad matrix", "failure", plan="success")
    run("replaced", "cancelled")
    run("replaced", "success", lint="success")
    run("chat", "action_required", "pull_request_review")
    run("bot", **{"verify-gate/review": "pending"})
    run("bot", "cancelled")
    run("verify-gate QA", "action_required")
    outcome = Outcome(pull.base, pull.head, "")

    add_check_results(bot, pull, outcome)

    assert states_by_name([each for each in bot.checks(pull.head) if each.is_whole_run]) == {
        "workflow queued": ["pending"],
        "workflow between jobs": ["pending"],
        "workflow invalid": ["broken"],
        "workflow unapproved": ["broken"],
        "workflow bad matrix": ["broken"],
        "verify-gate/review": ["broken"],
        "verify-gate/qa": ["broken"],
    }
    assert outcome.failing_checks[0].startswith("A check ended without a verdict: workflow invalid")
    github.server.accounts["bot"].may_read_actions = False
    assert not any(each.is_whole_run for each in bot.checks(pull.head))


def test_on_github_a_cancelled_job_counts_until_a_later_run_does_all_of_its_work(github):
    pull, state = github.open_pull({"prices.py": "PRICE = 3\n"}), github.state
    later_jobs = {"queued": {}, "matrix": {"matrix (3.12)": "success"}, "partly": {"a": "success", "b": "skipped"}}
    for workflow, jobs in later_jobs.items():
        state.add_check_run(pull.head, workflow, "broken", run=state.start_run(pull.head, workflow))
        later = state.start_run(pull.head, workflow)
        for name, result in jobs.items():
            state.add_check_run(pull.head, name, result, run=later)

    found = states_by_name(github.client().checks(pull.head))

    assert [name for name, states in found.items() if "broken" in states] == ["partly"]
    assert found["workflow queued"] == ["pending"]


def test_on_github_a_run_with_no_job_counts_until_a_later_run_does_all_of_its_work(github):
    pull, bot, state = github.open_pull({"prices.py": "PRICE = 3\n"}), github.client(), github.state
    github.server.page_size = 100
    scenes = {
        "cancelled": ("cancelled", "skipped"),
        "unapproved": ("action_required", "skipped"),
        "waiting": (None, "skipped"),
        "done again": ("cancelled", "success"),
    }
    for workflow, (conclusion, tests) in scenes.items():
        first, later = (state.start_run(pull.head, workflow) for _ in range(2))
        first.update(status="completed" if conclusion else "queued", conclusion=conclusion)
        state.add_check_run(pull.head, "lint", "success", run=later)
        state.add_check_run(pull.head, "tests", tests, run=later)

    def whole_runs():
        return {each.name.removeprefix("workflow "): each for each in bot.checks(pull.head) if each.is_whole_run}

    found = whole_runs()

    states = {name: check.state for name, check in found.items()}
    assert states == {"cancelled": "broken", "unapproved": "broken", "waiting": "pending"}
    assert [bot.rerun(found[name]) for name in ("cancelled", "unapproved")] == [True, False]
    assert whole_runs()["cancelled"].state == "pending"


def test_on_github_a_run_that_may_be_another_pull_requests_replaces_no_result(github):
    bot, state = github.client(), github.state
    github.repo.git("push", "-q", "origin", "main:release")
    pull = github.open_pull({"prices.py": "PRICE = 3\n"}, branch="topic")
    twin = github.open_pull(base="release")
    state.pulls[pull.number].created = "2020-01-01T00:00:00Z"
    state.pulls[twin.number].created = "2020-01-10T00:00:00Z"
    state.pulls[twin.number].state, state.pulls[twin.number].closed = "closed", "2020-01-20T00:00:00Z"
    # Each has a run that fails on the first day, and one that passes on the second.
    scenes = {
        "before the twin": ("02", "03", {}, ["success"]),
        "the twin is opened": ("02", "10", {}, ["failure", "success"]),
        "both are open": ("11", "12", {}, ["failure", "success"]),
        "after the twin": ("02", "21", {}, ["success"]),
        "a fork's branch": ("02", "03", {"source": github.server.create("stranger/shop")}, ["failure", "success"]),
    }
    for name, (first_day, second_day, second_run, _) in scenes.items():
        for day, result, options in ((first_day, "failure", {}), (second_day, "success", second_run)):
            run = state.start_run(pull.head, name, **options)
            run["created_at"] = f"2020-01-{day}T00:00:00Z"
            state.add_check_run(pull.head, name, result, run=run)

    checks = bot.checks(pull.head)

    assert states_by_name(checks) == {name: scene[-1] for name, scene in scenes.items()}
    doubted = {each.name for each in checks if each.state == "failure" and "another pull request" in each.doubt}
    assert doubted == {"the twin is opened", "both are open"}


def test_on_gitea_only_a_job_that_started_after_a_result_replaces_it(gitea):
    head, bot = gitea.repo.git("rev-parse", "HEAD"), gitea.client()
    # Each step is a run's number and its state. Gitea 1.23 reports a skipped job as a success.
    scenes = {
        "two workflows": ("1 pending, 2 pending, 1 failure, 2 success", ["failure", "success"]),
        "the second fails": ("1 pending, 2 pending, 1 success, 2 failure", ["failure", "success"]),
        "failed, then skipped": ("1 failure, 2 pending, 2 skipped", ["failure"]),
        "running, then skipped": ("1 pending, 2 pending, 2 old-skipped", ["pending"]),
        "waived": ("1 pending, 1 failure, 2 pending, 2 success", ["success"]),
        "superseded": ("1 pending, 2 pending, 1 cancelled, 2 success", ["success"]),
        "run again": ("1 failure, 1 pending, 1 success", ["success"]),
        "never due": ("1 pending, 1 skipped", ["skipped"]),
    }
    said = {"old-skipped": ("success", "Has been skipped"), "cancelled": ("failure", "Has been cancelled")}
    for name, (steps, _) in scenes.items():
        for run, state in map(str.split, steps.split(",")):
            page = f"/{gitea.name}/actions/runs/{run}/jobs/0"
            gitea.set_status(head, name, *said.get(state, (state,)), url=gitea.url + page)
    for state in ("failure", "skipped"):
        gitea.set_status(head, "another CI", state)

    expected = {name: scene[-1] for name, scene in scenes.items()} | {"another CI": ["failure"]}
    assert states_by_name(bot.checks(head)) == expected
    first = states_by_name(first_checks(bot, [head]))
    assert (first["the second fails"], first["waived"]) == (["failure", "success"], ["failure"])
