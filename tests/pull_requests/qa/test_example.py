"""QA with no model and no scenario: the example in the description, or in an issue that the pull request closes."""

import json
import sys

import pytest

from gate.forges.linked_issues import closed_numbers, joined
from gate.forges.protocol import Issue
from tests.support.qa_projects import Report, with_sandbox

pytestmark = pytest.mark.slow
FAULTY = "def total(prices):\n    return prices[0] + sum(prices[1:])\n"
FIXED = "total = sum\n"
REPORT = "`total([])` raises IndexError. It should return 0."


def test_a_met_example_is_a_verified_claim_and_nothing_runs_outside_the_sandbox(repo, tmp_path):
    left = tmp_path / "left"
    policy = f'[tests]\nsetup = ["touch {left}"]\n'
    with_sandbox(repo).commit({"cart.py": FAULTY, "test_cart.py": "", ".verify-gate.toml": policy})
    # The check starts the project's interpreter to ask where its packages are.
    repo.write({"cart.py": FIXED, "venv/bin/python": f'#!/bin/sh\ntouch {left}\nexec {sys.executable} "$@"\n'})
    (repo.path / "venv/bin/python").chmod(0o755)

    met = Report(repo, "--description", REPORT)
    only_ran = Report(repo, "--description", "`total([])` raises IndexError.")
    again = Report(repo, "replay", met.record["id"])

    assert (met.status, met.verdict, met.claims) == (0, "pass", ["verified"]), met
    assert "base:\n  | raises IndexError: list index out of range\nhead:\n  | 0\n" in met.markdown
    assert (only_ran.verdict, only_ran.claims, only_ran.record["examples"][0]["after"]) == ("partial", [], "0")
    assert (again.verdict, again.record["examples"]) == ("pass", met.record["examples"]), again
    assert not left.exists()


def test_an_issue_that_a_pull_request_closes_is_its_task(github, tmp_path):
    repo = with_sandbox(github.repo)
    repo.commit({"cart.py": FAULTY, "test_cart.py": "def test_nothing():\n    pass\n"})
    repo.git("push", "-q")
    issue = github.open_issue("Crash on an empty cart", REPORT)
    pull = github.open_pull({"cart.py": f"{FAULTY}\n\nUNUSED = 1\n"}, body=f"Fixes #{issue}")
    target = "--pr", pull.number, "--repo", github.name
    event = tmp_path / "event.json"
    event.write_text(json.dumps({"pull_request": {"number": pull.number, "title": pull.title, "body": pull.body}}))
    in_actions = {"GITHUB_ACTIONS": "true", "GITHUB_EVENT_NAME": "pull_request", "GITHUB_EVENT_PATH": str(event)}
    in_actions |= {"GITHUB_API_URL": github.server.api, "GITHUB_REPOSITORY": github.name}

    qa = Report(repo, *target, "--no-post", env=github.env())
    review = repo.gate("review", *target, "--dry-run", "--tests", "--format", "json", env=github.env())
    in_ci = [
        repo.run("--only", "behaviour", "--base", "main", env=in_actions | {"VERIFY_GATE_GITHUB_TOKEN": token})
        for token in (github.token("bot"), "")
    ]

    assert (qa.status, qa.verdict, qa.claims) == (1, "fail", ["failed"]), qa
    assert "task-not-met" in review.stdout, review
    assert ["task-not-met" in done.rules for done in in_ci] == [True, False]


def test_only_an_issue_that_is_said_to_be_closed_counts():
    closing = "Fixes #1, closed: team/shop#2\nResolves https://github.com/team/shop/issues/3."
    others = "See #4. Does not fix #5. Partly fixes #6. Fixes #7 in part. Fixture #8. Fixes other/shop#9"

    assert closed_numbers(f"{closing} {others} <!-- Fixes #10 -->", "team/shop") == [1, 2, 3]


def test_neither_the_gates_report_nor_a_long_description_hides_the_issue():
    issues = [Issue(1, "Crash", REPORT, "someone")]

    assert joined("Fixes #1\n\n## verify-gate: passed\n`total([])`", issues) == f"Fixes #1\n\n\nCrash\n\n{REPORT}"
    assert joined("```\n" + "log\n" * 10_000, issues)[:20_000].endswith(f"log\n```\n\nCrash\n\n{REPORT}")
