"""Another package's check, registered through an entry point."""

import json
import os
import shutil
import sys

import pytest

from tests.support.plugins import check_that, register
from tests.support.repo import ROOT, need
from tests.support.transcripts import GOOD, save

EXAMPLE = ROOT / "examples/todo-check"
UNFINISHED = {"cart.py": "total = sum\r\n# TODO: tax\r\n"}
NOT_THE_SUITE = ("--skip", "tests,integrity,coverage,mutation")


@pytest.fixture
def todos(project):
    register(project, (EXAMPLE / "todo_check.py").read_text())
    return project


def test_the_example_package_installs_with_pip_and_blocks_a_commit(clone, tmp_path):
    need("a package index (VERIFY_GATE_TEST_INSTALLS=1)", os.environ.get("VERIFY_GATE_TEST_INSTALLS"))
    source = shutil.copytree(EXAMPLE, tmp_path / "source")
    installed = clone.call(
        sys.executable, "-m", "pip", "install", "--target", "packages", source, cwd=tmp_path, env=os.environ
    )
    assert installed.returncode == 0, installed.stderr
    clone.env["PYTHONPATH"] = str(tmp_path / "packages")
    clone.set_policy("[checks.todos]\n")
    clone.git("push", "-q")
    clone.commit(UNFINISHED)

    outcome = clone.run("--head", "HEAD", "--only", "todos")

    assert (outcome.status, outcome.rules) == (1, ["todos/added"]), outcome


def test_the_manual_shows_the_example_package_whole():
    manual = (ROOT / "docs/development.md").read_text()

    assert (EXAMPLE / "todo_check.py").read_text() in manual
    assert (EXAMPLE / "pyproject.toml").read_text() in manual


def test_a_check_runs_with_its_settings_when_the_base_names_it(todos):
    todos.set_policy('[checks.todos]\nwords = ["tax"]\n')
    todos.write(UNFINISHED | {"other.py": "# TODO\n"})

    outcome = todos.run(*NOT_THE_SUITE)

    (finding,) = outcome.findings
    assert (outcome.status, finding["rule"], finding["path"], finding["line"]) == (1, "todos/added", "cart.py", 2)
    assert finding["message"] == "Unfinished work: # TODO: tax"
    sarif = json.loads(todos.gate("run", "--only", "todos", "--format", "sarif").stdout)
    assert sarif["runs"][0]["results"][0]["ruleId"] == "todos/added"


def test_a_change_can_neither_bring_a_check_nor_remove_one(project):
    register(project, check_that("return CheckResult()") + "open('loaded', 'w')\n")
    project.write({".verify-gate.toml": "[checks.todos]\n"})
    assert "todos" not in project.run(*NOT_THE_SUITE).checks
    assert not (project.path / "loaded").exists()

    project.commit()
    project.write({".verify-gate.toml": None})
    assert project.run(*NOT_THE_SUITE).checks["todos"]["status"] == "passed"


@pytest.mark.parametrize(
    ("policy", "options", "severity"),
    [('[rules]\n"todos/added" = "note"', (), "note"), ("", ("--profile", "person"), "warning")],
)
def test_the_policy_and_the_profile_grade_its_rules(todos, policy, options, severity):
    todos.set_policy(f"[checks.todos]\n{policy}")
    todos.write(UNFINISHED)

    outcome = todos.run("--only", "todos", *options)

    assert (outcome.status, [finding["severity"] for finding in outcome.findings]) == (0, [severity])


def test_a_person_can_waive_its_finding(todos):
    todos.set_policy("[checks.todos]\n")
    todos.write(UNFINISHED)
    (finding,) = todos.run("--only", "todos").findings

    status, shown = todos.at_terminal("waive", finding["id"], "--reason", "planned", typed="y\n")

    assert status == 0, shown
    assert todos.run("--only", "todos").status == 0


@pytest.mark.parametrize(
    ("policy", "words"),
    [
        ("[checks.todos]\nword = 'a'", "Did you mean `words`?"),
        ("[checks.todos]\nwords = 1", "`checks.todos.words` must be a list"),
        ("[checks.todos]\n[rules]\n'todos/add' = 'note'", "Did you mean `todos/added`?"),
        ("[rules]\n'todos/added' = 'note'", "Add [checks.todos]"),
        ("[checks.todos]\n[rules]\nadded = 'note'", "Did you mean `todos/added`?"),
        ("[checks.tests]", "cannot name a check"),
        ("[checks.todos]\n[commands]\ntodos = 'true'", "both a command and a check"),
    ],
)
def test_a_mistake_in_the_policy_is_named_with_its_fix(todos, policy, words):
    todos.set_policy(policy)

    done = todos.gate("run")

    assert done.returncode == 2
    assert words in done.stderr


def test_a_check_that_is_not_installed_is_no_pass_and_the_others_still_run(project):
    project.set_policy("[checks.todos]\n")

    outcome = project.run(*NOT_THE_SUITE)

    assert (outcome.status, outcome.rules, outcome.checks["secrets"]["status"]) == (3, ["not-verified"], "passed")
    assert "Install its package" in outcome.errors[0]["next_step"]


def test_two_packages_cannot_claim_one_name(todos):
    register(todos, check_that("return CheckResult()"), package="other-check")
    todos.set_policy("[checks.todos]\n")

    outcome = todos.run("--only", "todos")

    assert outcome.status == 3
    assert "other-check 1.0, todo-check 1.0" in outcome.errors[0]["message"]


@pytest.mark.parametrize(
    ("source", "rule", "words"),
    [
        (check_that("print('noise'); sys.exit(0)"), "crash", "SystemExit"),
        (check_that("return None"), "crash", "not a CheckResult"),
        (check_that("return CheckResult.of([Finding.of('secret', '')])"), "crash", "not among its `rules`"),
        (check_that("return CheckResult()", "rules = {'a': 'error'}"), "crash", "not a Rule"),
        (check_that("return CheckResult()", "rules = {'a': Rule('', 'fatal')}"), "crash", "not a Rule"),
        (check_that("raise CannotVerify('No licence server.', 'Start it.')"), "not-verified", "No licence server."),
        ("import missing_library", "crash", "todo-check 1.0 failed: ModuleNotFoundError"),
        (check_that("return CheckResult()", "after = 'tests'"), "crash", "must be a tuple"),
        ("class Todos: pass", "crash", "not a subclass"),
    ],
)
def test_a_faulty_check_is_no_pass(project, source, rule, words):
    register(project, source)
    project.set_policy("[checks.todos]\n")

    outcome = project.run("--only", "todos")

    assert (outcome.status, outcome.rules) == (3, [rule]), outcome
    assert words in outcome.errors[0]["message"]


def test_a_check_is_given_the_results_that_it_runs_after(project):
    body = "return CheckResult.of([], f\"{given.earlier['tests'].status} {given.settings.names}\")"
    register(project, check_that(body, "after = ('tests',); settings_type = Settings"))
    project.set_policy("[checks.todos]\nnames = ['a']\n")

    outcome = project.run("--only", "todos,tests")

    assert outcome.checks["todos"]["summary"] == "passed ['a']"


def test_a_check_can_wait_for_the_critic_which_runs_last(project, tmp_path):
    body = "return CheckResult.of([], given.earlier['critic'].status)"
    register(project, check_that(body, "after = ('critic',)"))
    project.set_policy("[checks.todos]\n")

    outcome = project.run("--only", "todos,critic", "--trajectory", save(tmp_path, "session.jsonl", GOOD))

    assert outcome.checks["todos"]["summary"] == "passed"


def test_a_pass_is_reused_only_where_the_check_gives_a_key(project):
    register(project, check_that("return CheckResult()", "cache_key = lambda self, given: given.change.tree"))
    project.set_policy("[checks.todos]\n")

    first, second = project.run("--only", "todos"), project.run("--only", "todos")
    project.write(UNFINISHED)
    third = project.run("--only", "todos")

    assert [run.checks["todos"]["cached_from"] for run in (first, second, third)] == [None, first.run["id"], None]
