"""`verify-gate explain`, and the lines of a report that point to it and to the archive's page."""

import json
import re

import pytest

from gate.core.rules import RULES
from gate.results.manual import explanation, section
from tests.support.plugins import register
from tests.support.repo import ROOT, InProcess, Repo

FORBIDDEN = {"deploy/a.yml": "a\n", "deploy/b.yml": "b\n"}
HELP = "verify-gate explain forbidden-path"


@pytest.fixture
def anywhere(tmp_path):
    """Not a repository."""
    return InProcess(tmp_path, {})


def test_it_prints_the_manual_s_section_outside_a_repository(tmp_path):
    done = Repo(tmp_path, {}).gate("explain", "test-weakened")

    written = (ROOT / "docs/rules.md").read_text().partition("### test-weakened")[2].partition("###")[0]
    words = re.findall(r"\w+", written.replace("```diff", ""))
    assert (done.returncode, re.findall(r"\w+", done.stdout)) == (0, ["test", "weakened", *words])
    assert "\n    +    assert total([2, 3]) > 0\n\nWhy it matters: " in done.stdout


def test_a_terminal_gets_the_same_words_at_its_width(tmp_path):
    status, shown = Repo(tmp_path, {}).at_terminal("explain", "test-weakened", env={"COLUMNS": "50"})

    assert (status, shown.split()[1:]) == (0, explanation("test-weakened").split())
    assert max(map(len, shown.splitlines())) <= 50


@pytest.mark.parametrize("spelling", ["[test-failed]", "TEST-FAILED", "Test_Failed", "`test-failed`", "test failed"])
def test_a_rule_may_be_pasted_or_in_another_case(anywhere, spelling):
    assert anywhere.gate("explain", spelling).stdout == f"test-failed\n\n{explanation('test-failed')}\n"


@pytest.mark.parametrize(
    ("name", "advice"),
    [("test-silensed", "`test-silenced`"), ("flaky", "`test-flaky`"), ("\x1b[2J", "lists the rules"), ("", "lists")],
)
def test_an_unknown_rule_is_misuse_and_gets_near_names(anywhere, name, advice):
    done = anywhere.gate("explain", name)

    assert (done.returncode, done.stdout) == (2, "")
    assert advice in done.stderr
    assert "\x1b" not in done.stderr


def test_it_lists_all_rules_or_those_of_a_check(anywhere):
    def listed(*words):
        return re.findall(r"(?m)^(\S+)  +(?:blocks|warns|note|status 3)", anywhere.gate("explain", *words).stdout)

    assert listed() == list(RULES)
    assert listed("paths") == ["forbidden-path", "env-file", "policy-changed", "policy-invalid"]


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("ruff/F401", "ruff/F401\n\nAn id with a slash comes from another tool."),
        ("[security]", "a language model's comments"),
        ("[looped]", "`critic-issue`"),
        ("tests-failed-last", "`false-claim`"),
    ],
)
def test_the_ids_of_the_review_and_the_critic_have_an_answer(anywhere, name, answer):
    done = anywhere.gate("explain", name)

    assert (done.returncode, answer in done.stdout) == (0, True), done


def test_an_installed_plug_in_s_rule_has_its_own_summary(repo):
    register(repo, (ROOT / "examples/todo-check/todo_check.py").read_text())

    shown = repo.gate("explain", "todos/added").stdout

    assert "An added line leaves work for later." in shown
    assert "`error` under the `agent` profile, and `warning` under `person`" in shown


def test_each_format_points_to_a_rule_once(project):
    project.write(FORBIDDEN)
    project.run("--only", "paths")
    in_process = InProcess(project.path, project.env)

    def shown(format_name):
        return in_process.gate("archive", "show", "--format", format_name).stdout

    annotations = [line for line in shown("github").splitlines() if line.startswith("::")]
    assert [HELP in line for line in annotations] == [True, False]
    assert (shown("text").count(HELP), shown("markdown").count(HELP)) == (1, 1)
    (rule,) = json.loads(shown("sarif"))["runs"][0]["tool"]["driver"]["rules"]
    assert rule["help"] == {"text": explanation("forbidden-path"), "markdown": section("forbidden-path")}


def test_only_a_run_that_did_not_pass_on_this_machine_says_how_to_open_it(clone):
    def offered(done):
        return re.findall(r"verify-gate archive serve (\S+)", done.stdout + done.stderr)

    assert offered(clone.gate("run", "--only", "paths")) == []
    clone.commit(FORBIDDEN)
    assert offered(clone.gate("run", "--only", "paths", env={"CI": "true"})) == []
    clone.origin.gate("install")
    refused = clone.push()
    assert (HELP in refused.stderr, offered(refused)) == (True, [])

    (run_id,) = offered(clone.gate("run", "--only", "paths"))

    assert "[forbidden-path]" in clone.gate("archive", "show", run_id).stdout
