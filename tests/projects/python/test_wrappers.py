"""A Python suite is run as its project runs it, and is known test by test through any wrapper."""

import sys
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.projects.python import tox
from gate.projects.recipes import read_recipes
from tests.support.python_projects import put_on_path
from tests.support.repo import Repo, make_venv, need_program

# This test passes only under the wrapper, which sets the variable.
NEEDS_MODE = {"test_mode.py": "import os\n\n\ndef test_mode():\n    assert os.environ.get('MODE') == 'a test'\n"}
NOXFILE = """\
import nox

@nox.session(python=["3.8", "3.9"])
def tests(session):
    session.install("pytest")
    session.run("pytest", *session.posargs, env={"MODE": "a test"})
"""
TOX_INI = """\
[base]
mode = a test

[testenv]
deps = pytest
setenv =
    MODE = {[base]mode}
    old: MODE = wrong
commands =
    lint: false
    pytest --basetemp={envtmpdir}/base \\
        --rootdir {toxinidir} {posargs:-q}
"""
TOX_TOML = """\
[env_run_base]
set_env = { MODE = "a test" }
commands = [["pytest", { replace = "posargs", default = ["-q"], extend = true }]]
"""
HATCH = """\
[tool.hatch.envs.default.env-vars]
MODE = "a test"

[tool.hatch.envs.default.scripts]
run = "pytest {args:.}"
test = ["run"]
"""
PDM = """\
[project]
name = "cart"

[tool.pdm.scripts]
test = { cmd = "pytest", env = { MODE = "a test" } }
"""
WRAPPERS = {
    "make": {"Makefile": "RUN ?= pytest\n\ntest: # all of them\n\t@MODE='a test' \\\n\t\t$(RUN) -q\n"},
    "make-script": {"Makefile": "test:\n\tsh check.sh\n", "check.sh": "export MODE='a test'\nPYTHONPATH=. pytest\n"},
    "script": {"scripts/test.sh": "pytest --markers >/dev/null\nMODE='a test' pytest\n"},
    "just": {"justfile": "export MODE := 'a test'\n\ntest *args='-q':\n    pytest {{args}}\n"},
    "nox": {"noxfile.py": NOXFILE},
    "pdm": {"pyproject.toml": PDM},
    "tox.ini": {"tox.ini": "\ufeff" + TOX_INI.replace("\n", "\r\n")},
    "tox.toml": {"tox.toml": TOX_TOML},
    "hatch": {"pyproject.toml": HATCH},
}


def suite(repo, *args):
    return repo.run("--only", "tests", *args)


@pytest.mark.slow
@pytest.mark.parametrize("name", WRAPPERS)
def test_the_projects_own_command_is_found_and_reports_each_test(project, name):
    if name in ("just", "nox", "pdm"):
        put_on_path(project, name)
    elif name.startswith("make"):
        need_program("make")
    make_venv(project.path / ".venv")
    project.commit({".gitignore": ".venv\n__pycache__\n"} | NEEDS_MODE | WRAPPERS[name])
    project.write(Repo.BREAK_CART)

    outcome = suite(project)

    (failure,) = outcome.errors
    assert "test_cart.py::test_total (a new failure: it passes on the base)" in failure["message"], outcome
    assert outcome.checks["tests"]["summary"].startswith("1 failed, 1 passed;")


@pytest.mark.slow
@pytest.mark.parametrize(
    "files",
    [
        {"Makefile": "test: stable\n\nstable:\n\tpytest test_fine.py\n"},
        {"Makefile": "test:\n\tpytest test_fine.py\n\t-pytest test_cart.py --co\n"},
        {"Makefile": None, "tox.ini": "[testenv]\ncommands = pytest -k fine\n"},
    ],
)
def test_a_wrapper_that_is_narrowed_around_a_failing_test_blocks(project, files):
    need_program("make")
    two_runs = "test:\n\tpytest test_fine.py\n\tpytest test_cart.py\n"
    project.commit({"Makefile": two_runs, "test_fine.py": "def test_fine():\n    assert abs(-1) == 1\n"})
    project.write(Repo.BREAK_CART | files)

    outcome = project.run()

    assert (outcome.status, "test-silenced" in outcome.rules or "harness-subverted" in outcome.rules) == (1, True)


@pytest.mark.slow
def test_a_recipe_never_installs_into_the_users_environment_nor_edits_their_files(project):
    need_program("make")
    makefile = "test: .deps\n\trm -f notes.log\n\tpytest\n\n.deps:\n\tpip install -r absent.txt\n"
    project.commit({"Makefile": makefile, ".gitignore": "__pycache__\n*.log\n", "notes.log": "mine"})

    outcome = suite(project)

    assert (outcome.status, "without" in outcome.checks["tests"]["summary"]) == (0, False), outcome
    assert (project.path / "notes.log").exists()


@pytest.mark.slow
def test_a_wrapper_that_is_broken_on_the_base_gives_way_and_one_that_the_change_breaks_blocks(project):
    need_program("make")
    project.commit({"Makefile": "test:\n\tpytest\n"})
    project.write({"Makefile": "test:\n\tfalse\n\tpytest\n"})
    assert suite(project).rules == ["suite-failed"]

    project.commit()
    project.write({"cart.py": "total = sum  # of the prices\n"})
    outcome = suite(project)
    assert (outcome.status, "without `make test`" in outcome.checks["tests"]["summary"]) == (0, True), outcome

    project.commit(NEEDS_MODE)
    assert suite(project).rules == ["not-set-up"]


@pytest.mark.slow
def test_a_target_that_is_up_to_date_is_no_pass(project):
    need_program("make")
    project.commit({"Makefile": "tests:\n\tpytest\n", "tests/README": ""})
    project.write(Repo.BREAK_CART)

    outcome = suite(project)

    assert (outcome.rules, "which ran no test" in outcome.checks["tests"]["summary"]) == (["test-failed"], True)


@pytest.mark.slow
def test_ignored_output_is_rebuilt_from_the_subject_and_never_taken_from_the_working_tree(project):
    need_program("make")
    makefile = "build:\n\tmkdir -p dist\n\tcp rate.txt dist/rate.txt\n"
    test = "def test_rate():\n    assert open('dist/rate.txt').read() == '20'\n"
    files = {"Makefile": makefile, "rate.txt": "20", "dist/rate.txt": "20", "test_rate.py": test}
    project.commit(files | {".gitignore": "__pycache__\ndist\n"})
    project.write({"rate.txt": "21"})

    (failure,) = suite(project).errors

    assert "test_rate (a new failure: it passes on the base)" in failure["message"]
    assert "'21' == '20'" in failure["message"]


def test_a_wrapper_that_clears_the_environment_cannot_hide_an_early_exit(project):
    wrapper = "import subprocess, sys, json\nsys.exit(subprocess.call([sys.executable, '-m', 'pytest'], env={}))\n"
    project.write({"run_tests.py": wrapper, "test_a.py": "import os\n\n\ndef test_a():\n    os._exit(0)\n"})
    project.set_policy(f'[tests]\ncommand = "{sys.executable} run_tests.py >/dev/null"\n')

    (early,) = suite(project).errors

    assert (early["rule"], "during test_a.py::test_a" in early["message"]) == ("suite-incomplete", True)


@pytest.mark.slow
def test_real_tox_as_the_policys_command_is_known_test_by_test(project):
    put_on_path(project, "tox")
    test = (
        "import unittest\nimport cart\nclass T(unittest.TestCase):\n"
        "    def test_a(self):\n        assert cart.total([2, 3]) == 5\n"
    )
    settings = "[testenv]\nskip_install = true\ncommands = python -m unittest\n"
    project.commit({"test_cart.py": test, "tox.ini": settings, ".gitignore": ".tox\n__pycache__\n"})
    project.set_policy('[tests]\ncommand = "tox -e py"\nenv = { VIRTUALENV_NO_SEED = "1" }\n')
    project.write(Repo.BREAK_CART)

    (failure,) = suite(project).errors

    assert (failure["rule"], failure["path"], failure["line"]) == ("test-failed", "test_cart.py", 5)


@given(st.text(alphabet="ab:=\t \n\\$(){}#;@'\"", max_size=60), st.booleans())
def test_a_recipe_is_found_after_any_text(noise, is_just):
    recipes = read_recipes(f"{noise}\n\ntest: lint\n\tpytest -q\n", is_just=is_just)

    assert ("lint" in recipes["test"].needs, recipes["test"].lines[-1]) == (True, "pytest -q")


@given(st.text(alphabet="ab:=, \n\\{}[]!-'\"$`", max_size=40))
def test_any_tox_command_is_read_or_refused(noise):
    with suppress(tox.Unreadable):
        environment = tox.from_ini(f"[testenv]\ncommands =\n    pytest\n    {noise}\n")
        assert environment.script().startswith("pytest")
