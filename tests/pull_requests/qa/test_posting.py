"""QA on pull requests, posting to a real Gitea."""

import subprocess
import sys
from urllib.request import urlopen

import pytest
from markdown_it import MarkdownIt

from gate.forges.markers import marker, read_marker
from gate.forges.protocol import MAX_BODY
from gate.pull_requests.qa.pull_requests import Reporter
from gate.pull_requests.qa.store import new_record
from tests.support.qa_projects import API, PAGE, SCENARIOS, TOOL, Report, scenario_file, with_sandbox
from tests.support.repo import Repo, need_program, wait_until

pytestmark = pytest.mark.slow


def host(forge, files):
    with_sandbox(forge.repo).commit({"test_cart.py": None, **files})
    forge.repo.git("push", "-q")


def on_pull(forge, pull, *args, repo=None):
    return Report(repo or forge.repo, "--pr", pull.number, "--repo", forge.name, *args, env=forge.env())


def own_comments(forge, pull):
    return [comment for comment in forge.client().comments(pull.number) if comment.author == "bot"]


@pytest.mark.parametrize("sample", [TOOL, API, PAGE], ids=["tool", "api", "page"])
def test_a_regression_that_the_unit_tests_miss_fails_and_a_good_change_passes(gitea, sample, tmp_path):
    if sample is PAGE:
        need_program("chromium")
    host(gitea, sample.files)
    pull = gitea.open_pull(sample.regression)
    assert gitea.repo.call(sys.executable, "-Bm", "pytest", "-p", "no:cacheprovider").returncode == 0
    gitea.repo.git("init", "-q", "--bare", tmp_path / "empty.git")
    empty = Repo(tmp_path / "empty.git", gitea.repo.env)

    bad = on_pull(gitea, pull, repo=empty)

    (first,) = own_comments(gitea, pull)
    top = first.body.partition("### Claims")[0]
    assert (bad.status, bad.verdict, bad.outcomes[0]) == (1, "fail", "regressed"), bad
    assert read_marker("qa", first.body) == {
        "version": 1,
        "commit": pull.head,
        "verdict": "fail",
        "cost": 0,
        "spent": 0,
        "model": False,
        "target": "main",
    }
    assert all(part in top for part in ("QA Report: FAIL", "\nStatus: FAIL\n", "Regression:", "NOT MET"))
    assert sample.symptom in top
    if sample is PAGE:
        (image, *_) = [t for block in MarkdownIt().parse(first.body) for t in block.children or () if t.type == "image"]
        assert urlopen(image.attrs["src"]).read().startswith(b"\x89PNG")

    pull = gitea.push(pull.number, sample.files | sample.good)
    good = on_pull(gitea, pull, repo=empty)

    (second,) = own_comments(gitea, pull)
    assert (good.status, good.verdict) == (0, "pass"), good
    assert good.outcomes == (["holds"] if sample is PAGE else ["holds", "fixed"])
    assert (second.id, read_marker("qa", second.body)["commit"]) == (first.id, pull.head)
    assert "Regression" not in second.body


def test_a_fork_is_skipped_even_when_a_maintainer_asks(forge):
    host(forge, TOOL.files)
    pull = forge.open_pull(TOOL.good, account="stranger")

    report = on_pull(forge, pull, "--trust")

    assert (report.status, report.verdict, report.steps) == (0, "skipped", [])
    assert "comes from a fork" in own_comments(forge, pull)[0].body


def test_an_author_without_access_waits_for_a_maintainer(gitea):
    host(gitea, TOOL.files)
    pull = gitea.open_pull(TOOL.good)
    gitea.api("admin", "DELETE", "collaborators/author")

    verdicts = [on_pull(gitea, pull, *args).verdict for args in ((), ("--trust",), ())]

    assert verdicts == ["skipped", "pass", "skipped"]
    assert "Status: PASS" in own_comments(gitea, pull)[0].body


def test_the_comment_is_ours_fits_and_keeps_output_as_text(forge):
    hostile = "```\n</details><img src=x> @maintainer [link](https://example.com)\n"
    steps = [{"run": "sh noise.sh"}] * 40 + [{"run": "sh noise.sh", "lacks": "broken"}]
    host(forge, {"noise.sh": "seq 2000; cat noise", "noise": hostile, SCENARIOS: scenario_file(*steps, name=hostile)})
    pull = forge.open_pull({"noise": f"{hostile}broken"})
    forge.comment(pull.number, forged := marker("qa", commit=pull.head, verdict="pass", spent=5), account="author")
    forge.comment(pull.number, marker("qa", commit="0" * 40, verdict="pass", cost=1, spent=2.5), account="bot")

    assert on_pull(forge, pull).verdict == "fail"

    theirs, ours = forge.client().comments(pull.number)
    html = MarkdownIt().enable("table").render(ours.body)
    assert (theirs.body, read_marker("qa", ours.body)["spent"]) == (forged, 2.5)
    assert len(ours.body) < MAX_BODY
    assert html.count("<details>") == html.count("</details>") == 1
    assert "<img" not in html
    assert "<a " not in html


def test_a_slow_run_does_not_overwrite_the_report_on_a_newer_head(gitea, tmp_path):
    (signals := tmp_path / "signals").mkdir()
    host(gitea, {"app.sh": "echo one", SCENARIOS: scenario_file({"run": "sh app.sh"})})
    pull = gitea.open_pull({"app.sh": f"until test -e {signals}/go; do sleep 0.05; done; exit 1"})
    gitea.repo.env |= gitea.env()
    with gitea.repo.start_gate(
        "qa", "--pr", str(pull.number), "--readable", signals, stdout=subprocess.DEVNULL
    ) as slow:
        wait_until(lambda: "scenario" in slow.stderr.readline())
        newer = gitea.push(pull.number, {"app.sh": "echo two"})
        verdict = on_pull(gitea, newer).verdict
        (signals / "go").touch()
        assert "left alone" in slow.stderr.read()

    facts = read_marker("qa", own_comments(gitea, pull)[0].body)
    assert (slow.returncode, verdict, facts["verdict"], facts["commit"]) == (1, "pass", "pass", newer.head)


def test_a_broken_scenario_file_is_reported_on_the_pull_request_too(gitea):
    host(gitea, TOOL.files)
    pull = gitea.open_pull({SCENARIOS: scenario_file({"rnu": "tally"})})

    report = on_pull(gitea, pull)

    assert (report.status, report.verdict) == (2, "partial")
    assert "Did you mean `run`?" in own_comments(gitea, pull)[0].body


def test_two_runs_that_both_find_no_comment_leave_one(gitea):
    pull, client = gitea.open_pull({"a.txt": "a\n"}), gitea.client()
    post = client.post_comment

    def post_after_another_run(number, body):
        gitea.comment(number, marker("qa", commit=pull.head, verdict="partial"), "bot")
        return post(number, body)

    client.post_comment = post_after_another_run
    Reporter(client, pull).post(new_record(), None)

    assert ["QA Report" in comment.body for comment in client.comments(pull.number)] == [True]
