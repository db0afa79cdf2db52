"""The QA action and its example workflow, with their scripts run against a real Gitea."""

import json

import pytest

from tests.support.qa_projects import TOOL, with_sandbox
from tests.support.repo import ROOT, Repo, git_3_defaults, need_program
from tests.support.workflow_runner import EXAMPLES, Runner, evaluate, load

WORKFLOW = load(EXAMPLES / "qa.yml")


def event(action, association="MEMBER", draft=False, **further):
    return {"action": action, "pull_request": {"author_association": association, "draft": draft}, **further}


@pytest.mark.parametrize(
    ("payload", "is_due"),
    [
        (event("opened"), True),
        (event("opened", draft=True), False),
        (event("ready_for_review", "CONTRIBUTOR"), True),
        *[(event("opened", newcomer), False) for newcomer in ("FIRST_TIME_CONTRIBUTOR", "FIRST_TIMER", "NONE")],
        (event("ready_for_review", "NONE"), False),
        (event("labeled", "NONE", draft=True, label={"name": "qa-this"}), True),
        (event("labeled", label={"name": "bug"}), False),
        (event("review_requested", "NONE", requested_reviewer={"login": "bot"}), True),
        (event("review_requested", requested_reviewer={"login": "maintainer"}), False),
        (event("review_requested", requested_team={"slug": "core"}), False),
    ],
)
def test_triggers(payload, is_due):
    context = {"github": {"event": payload}, "vars": {"VERIFY_GATE_BOT": "bot"}}

    assert bool(evaluate(WORKFLOW["jobs"]["qa"]["if"], context)) == is_due


def test_the_inputs_are_those_of_qa_changes():
    defaults = {name: each["default"] for name, each in load(ROOT / "actions/qa/action.yml")["inputs"].items()}
    theirs = {"llm-base-url", "llm-api-key", "github-token", "extensions-repo", "extensions-version", "lmnr-api-key"}

    assert theirs < set(defaults)
    assert [defaults[name] for name in ("max-budget", "timeout-minutes", "max-iterations")] == ["10.0", "30", "500"]
    assert defaults["llm-model"] == ""


def test_the_script_passes_shellcheck(repo):
    done = repo.call(need_program("shellcheck"), ROOT / "actions/qa/prepare.sh")

    assert done.returncode == 0, done.stdout


@pytest.fixture
def run_workflow(gitea, tmp_path):
    with_sandbox(gitea.repo).commit(TOOL.files)
    gitea.repo.git("push", "-q")
    gitea.repo.origin = Repo(gitea.repo.path, gitea.repo.env)

    def run_workflow(pull, action, name="pull_request", **further):
        payload = event(action, sender={"login": "maintainer"}, **further)
        payload["pull_request"] |= {"number": pull.number, "user": {"login": pull.author}, "base": {"sha": pull.base}}
        folder = tmp_path / f"runner-{action}-{name}"
        runner = Runner(gitea.repo, folder, name, payload)
        (folder / "gh").write_text('#!/bin/sh\necho gh "$@"\n')
        (folder / "gh").chmod(0o755)
        runner.env |= {"GITHUB_SERVER_URL": gitea.url, "GITHUB_API_URL": gitea.server.api, "GITHUB_RUN_ID": "7"}
        runner.env |= {"GITHUB_REPOSITORY": gitea.name, "PATH": f"{folder}:{runner.env['PATH']}"}
        runner.env |= git_3_defaults(folder)
        runner.context["github"]["token"] = gitea.token("bot")
        job = runner.run(WORKFLOW).jobs["qa"]
        return job, job.steps["qa"]["outputs"], runner.artifacts

    return run_workflow


@pytest.mark.slow
def test_the_label_runs_a_newcomers_change_and_is_taken_off(gitea, run_workflow):
    pull = gitea.open_pull(TOOL.regression)
    gitea.api("admin", "DELETE", "collaborators/author")
    assert run_workflow(pull, "opened")[1]["verdict"] == "skipped"

    job, outputs, artifacts = run_workflow(pull, "labeled", label={"name": "qa-this"})

    assert (job.status, outputs["verdict"]) == (1, "fail"), job.log
    assert f"DELETE repos/{gitea.name}/issues/{pull.number}/labels/qa-this" in job.log
    assert "QA Report: FAIL" in job.summary
    assert json.loads((next(iter(artifacts.values())) / "record.json").read_text())["head"] == pull.head
    (comment,) = gitea.client().comments(pull.number)
    assert f"{gitea.name}/actions/runs/7" in comment.body


@pytest.mark.slow
def test_a_fork_gets_a_notice_and_pull_request_target_is_refused(gitea, run_workflow):
    pull = gitea.open_pull(TOOL.good, account="stranger")

    job, outputs, _ = run_workflow(pull, "opened")

    assert (job.status, outputs["verdict"]) == (0, "skipped"), job.log
    assert "::notice title=QA skipped::QA did not run, because it comes from a fork" in job.log
    assert run_workflow(pull, "opened", "pull_request_target")[0].status == 2
