"""Failures are named as they happen, and --fail-fast stops at the first that must block. No test here reads a clock."""

import pytest

from tests.projects.python.test_django import TESTS, site  # noqa: F401
from tests.projects.test_toolchains import GO, JEST, MOCHA, NODE, VITEST, shop, toolchains  # noqa: F401
from tests.support.repo import Repo, fake_aws_key, make_venv

# It ends only once the test lets it. Its teardown says that it was given the time to tidy up.
HELD = """\
import os, time, unittest

class Held(unittest.TestCase):
    def test_held(self):
        while not os.path.exists(os.environ["HOME"] + "/go-on"):
            time.sleep(0.02)

    def tearDown(self):
        type(self).is_torn_down = True

    @classmethod
    def tearDownClass(cls):
        time.sleep(0.2)
        if cls.is_torn_down:
            open(os.environ["HOME"] + "/tidied", "w").close()
"""
CART = """\
import unittest
from cart import total

class Cart(unittest.TestCase):
    def test_total(self):
        self.assertEqual(total([2, 3]), 5)
"""
SOON_OVER = "import time\n\ndef test_later():\n    time.sleep(0.7)\n    assert 'later' == 'broken'\n"


def home(repo):
    return repo.path.parent / "home"


@pytest.fixture
def held(repo):
    repo.commit(Repo.CART | {"test_cart.py": CART, "test_held.py": HELD, ".gitignore": "__pycache__\n.venv\n"})
    return repo


def test_a_failure_reaches_a_pipe_while_the_suite_runs_and_the_report_is_still_whole(held):
    held.write(Repo.BREAK_CART)
    gate = held.start_gate("run", "--only", "tests")

    early = gate.stderr.readline() + gate.stderr.readline() + gate.stderr.readline()
    (home(held) / "go-on").touch()
    rest = gate.stderr.read()  # `communicate` would miss what `readline` has buffered.
    report, _ = gate.communicate()

    assert "error [test-failed] test_cart.py::Cart::test_total" in early
    assert "3 != 5" in early
    assert "test_total" not in rest
    assert (gate.returncode, "1 failed, 1 passed" in report) == (1, True), report


@pytest.mark.parametrize("has_pytest", [True, False])
def test_a_push_stops_at_the_first_failure_and_still_says_whose_it_is(held, has_pytest):
    make_venv(held.path / ".venv", with_pytest=has_pytest)
    held.add_origin()
    held.git("push", "-qu", "origin", "main")
    held.gate("install")
    held.commit(Repo.BREAK_CART)

    # A shell starts a background job with Ctrl-C ignored.
    done = held.call("sh", "-c", "trap '' INT; git push origin HEAD")

    assert done.returncode == 1
    assert "test_total (a new failure: it passes on the base)" in done.stdout
    assert "stopped at the first failure" in done.stdout
    assert "suite-incomplete" not in done.stdout
    assert (home(held) / "tidied").exists()


def test_a_secret_is_named_before_the_suite_starts_and_with_fail_fast_none_starts(project):
    spy = "import os\n\ndef test_spy():\n    os.system('cp $HOME/said $HOME/said-before')\n"
    project.commit({"test_spy.py": spy})
    project.write({"settings.py": f"KEY = '{fake_aws_key()}'\n"})

    stopped = project.run("--fail-fast")
    assert (stopped.status, stopped.checks["tests"]["status"]) == (1, "skipped")
    assert not (home(project) / "said-before").exists()

    project.call("sh", "-c", "verify-gate run --only secrets,tests 2>$HOME/said")
    assert "settings.py:1: error [secret" in (home(project) / "said-before").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(
    "policy",
    ['[tests.known_failures]\n"test_cart.py::test_total" = "Old."\n', '[rules]\ntest-already-failing = "warning"\n'],
)
def test_a_failure_that_the_policy_may_tolerate_stops_nothing(project, policy):
    project.commit(Repo.BREAK_CART | {".verify-gate.toml": policy})
    project.write({"test_later.py": SOON_OVER})

    outcome = project.run("--fail-fast", "--only", "tests")

    assert [error["path"] for error in outcome.errors] == ["test_later.py"], outcome


@pytest.mark.slow
def test_a_failure_that_is_the_machines_does_not_hide_the_changes_own(project):
    project.commit({"test_a.py": "def test_package():\n    import not_installed_here\n"})
    project.write({"test_later.py": SOON_OVER})

    outcome = project.run("--fail-fast", "--only", "tests")

    assert (outcome.status, sorted(outcome.rules)) == (1, ["not-set-up", "test-failed"]), outcome


@pytest.mark.slow
def test_an_early_failure_shows_no_secret(held):
    key = fake_aws_key()
    held.write({"cart.py": f"def total(_):\n    return '{key}'\n"})
    gate = held.start_gate("run", "--only", "tests")

    early = gate.stderr.readline() + gate.stderr.readline() + gate.stderr.readline()
    (home(held) / "go-on").touch()
    gate.communicate()

    assert "!= 5" in early
    assert key not in early


@pytest.mark.slow
def test_django_stops_in_the_middle_of_a_slow_test(site):  # noqa: F811
    site.commit({"shop/test_z_held.py": HELD})
    site.write({"shop/tests.py": TESTS.replace(", 4)", ", 5)")})

    outcome = site.run("--fail-fast")

    assert (outcome.rules, (home(site) / "tidied").exists()) == (["test-failed"], True), outcome


@pytest.mark.parametrize("language", [NODE, JEST, VITEST, MOCHA, GO], ids=lambda item: item.runner)
def test_other_runners_stop_at_the_first_failure(shop, language):  # noqa: F811
    wait = "() => new Promise((done) => setTimeout(done, 1e6))"
    endless = {
        GO: "func TestHeld(t *testing.T) { select {} }\n",
        NODE: f"test('held', {wait});",
        MOCHA: f"test('held', {wait}).timeout(1e6);",
    }
    held = endless.get(language, f"test('held', {wait}, 1e6);")
    if language is VITEST:
        # vitest throttles its workers' reports, and now and then keeps one back until the next test ends.
        held = f"test('pause', () => new Promise((done) => setTimeout(done, 250)));\n{held}"
    shop.commit(language.manifest() | language.files([language.test("sum"), held]))
    shop.write({language.source: language.files([], "*")[language.source]})

    outcome = shop.run("--fail-fast")

    (error,) = outcome.errors
    assert "case_sum (a new failure: it passes on the base)" in error["message"], outcome
    assert "6" in error["message"]
    assert "stopped at the first failure" in outcome.checks["tests"]["summary"]


def test_a_runner_that_would_skip_its_clean_up_is_not_interrupted(shop):  # noqa: F811
    lock = "process.env.HOME + '/lock'"
    hooks = (
        f"const fs = require('fs');\nbeforeAll(() => fs.mkdirSync({lock}));\nafterAll(() => fs.rmdirSync({lock}));\n"
    )
    later = "test('later', () => new Promise((done) => setTimeout(done, 500)));\n"
    shop.commit(JEST.manifest() | JEST.files([hooks, JEST.test("sum"), later]))
    shop.write({"cart.js": JEST.files([], "*")["cart.js"]})

    outcome = shop.run("--fail-fast")

    assert (outcome.rules, (home(shop) / "lock").exists()) == (["test-failed"], False), outcome
