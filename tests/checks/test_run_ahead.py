"""The scout and the standbys start tests sooner, and leave every verdict to the suite's own order."""

import json

import pytest

from tests.checks.test_fail_fast import home
from tests.projects.test_toolchains import JEST, shop, toolchains  # noqa: F401
from tests.support.repo import make_venv

CART = "def total(prices):\n    return sum(prices)\n"
BROKEN = {"cart.py": CART.replace("sum", "max")}
# It is quick until a test holds it. Being first, it keeps the others from their turn.
SLOW = """\
import os, time, unittest

class Slow(unittest.TestCase):
    def test_slow(self):
        while os.path.exists(os.environ["HOME"] + "/hold"):
            time.sleep(0.02)
        {then}
"""
LATE = """\
import os, unittest
import cart

class Late(unittest.TestCase):
    def test_total(self):
        {first}
        self.assertEqual(cart.total([2, 3]), 5)
"""


def learn(repo, files=None, seconds=60):
    """One whole run, after which the gate remembers the first test as a slow one."""
    usual = {"cart.py": CART, "test_a.py": SLOW.format(then=""), "test_z.py": LATE.format(first="")}
    repo.commit({".gitignore": "__pycache__\n.venv\n*.made\n"} | usual | (files or {}))
    assert repo.run("--only", "tests").status == 0
    remember(repo, seconds=seconds, slow="test_a.py::Slow::test_slow")


def remember(repo, slow=None, **facts):
    (file,) = repo.path.glob(".git/verify-gate/history/*.json")
    history = json.loads(file.read_text()) | facts
    if slow:
        history["tests"][slow] = history["seconds"] - 1
    file.write_text(json.dumps(history))


def run_until_said(repo, words, *options):
    """The slow test is held until the gate has said these words."""
    hold = home(repo) / "hold"
    hold.touch()
    gate = repo.start_gate("run", "--only", "tests", "--verbose", *options)
    said = ""
    while words not in said:
        line = gate.stderr.readline()
        assert line, said
        said += line
    hold.unlink()
    rest = gate.stderr.read()  # `communicate` would miss what `readline` has buffered.
    report, _ = gate.communicate()
    return gate.returncode, report, said + rest


@pytest.mark.parametrize("has_pytest", [True, False])
def test_an_old_test_that_the_change_breaks_stops_the_suite_long_before_its_turn(repo, has_pytest):
    make_venv(repo.path / ".venv", with_pytest=has_pytest)
    learn(repo)
    repo.write(BROKEN)
    (home(repo) / "hold").touch()

    outcome = repo.run("--fail-fast")

    (error,) = outcome.errors
    assert error["message"].startswith("test_z.py::Late::test_total (a new failure: it passes on the base)")

    # A second try of the same tree waits for the test's turn.
    status, report, _ = run_until_said(repo, "tests-ahead.log", "--fail-fast")
    assert (status, "ahead of its turn" in report) == (1, False), report


@pytest.mark.slow
def test_an_edited_test_is_named_ahead_of_its_turn_and_blocks_in_it(repo):
    learn(repo)
    repo.write({"test_z.py": LATE.format(first="").replace(", 5)", ", 6)")})

    status, report, said = run_until_said(repo, "test_total fails when it is run ahead of its turn", "--fail-fast")

    assert (status, "1 failed, 1 passed" in report, "5 != 6" in said) == (1, True, True), report


NEEDS_THE_SLOW_ONE = {
    "test_a.py": SLOW.format(then="os.environ['READY'] = '1'"),
    "test_z.py": LATE.format(first="os.environ['READY']"),
}
NEEDS_A_QUICK_ONE = {"test_b.py": "import os\n\ndef test_prepare():\n    os.environ['READY'] = '1'\n"}
ORDERS = {
    "it always needed the slow test": (NEEDS_THE_SLOW_ONE, {"cart.py": CART.replace("prices)\n", "prices, 0)\n")}),
    "the edit makes it need the slow test": ({"test_a.py": NEEDS_THE_SLOW_ONE["test_a.py"]}, NEEDS_THE_SLOW_ONE),
    "the source makes it need the slow test": (
        {"test_a.py": SLOW.format(then="__import__('cart').READY = 0")},
        {"cart.py": CART.replace("prices)\n", "prices, READY)\n")},
    ),
    "the source makes it need a quick test": (
        NEEDS_A_QUICK_ONE,
        {"cart.py": CART.replace("return", "__import__('os').environ['READY']\n    return")},
    ),
}


@pytest.mark.parametrize("case", ORDERS)
@pytest.mark.slow
def test_a_test_that_fails_only_out_of_its_order_blocks_nothing(repo, case):
    before, change = ORDERS[case]
    learn(repo, before)
    repo.write(change)
    # The scout has given up once the gate has said these words.
    last_words = {
        "it always needed the slow test": "tests-on-base.log",
        "the edit makes it need the slow test": "ahead of its turn",
        "the source makes it need the slow test": "ahead of its turn",
        "the source makes it need a quick test": "tests-again.log",
    }

    status, report, said = run_until_said(repo, last_words[case], "--fail-fast")

    assert status == 0, report + said


SHARED_THINGS = {
    "a file": "open('mark.made', 'w').close()",
    "a folder": "os.mkdir('mark.made')",
    "a program": "os.system('touch mark.made')",
    "a database": "__import__('sqlite3').connect('mark.made').execute('create table t (n)')",
}


@pytest.mark.slow
@pytest.mark.parametrize("thing", SHARED_THINGS)
def test_the_scout_touches_nothing_that_the_suite_could_see(repo, thing):
    files = {
        "test_a.py": SLOW.format(then="assert not os.path.exists('mark.made')"),
        "test_z.py": LATE.format(first=SHARED_THINGS[thing]),
    }
    learn(repo, files)
    repo.git("clean", "-fdXq")
    repo.write({"cart.py": CART.replace("prices)\n", "prices, 0)\n")})

    status, report, said = run_until_said(repo, "tests-ahead.log")

    assert (status, "status 75" in said) == (0, True), report + said


def test_a_runner_that_cannot_share_the_machine_has_its_scout_go_first(shop):  # noqa: F811
    wait = "test('held', () => new Promise((done) => setTimeout(done, process.env.HELD || 0)), 1e7);\n"
    held = {"other.test.js": wait + "// The larger file starts first." * 10}
    shop.commit(JEST.manifest("jest -i --no-cache") | JEST.files([JEST.test("sum")]) | held)
    assert shop.run("--only", "tests").status == 0
    remember(shop, seconds=60, slow="other.test.js::held")
    shop.write({"cart.js": JEST.files([], "*")["cart.js"]})

    outcome = shop.run("--fail-fast", env={"HELD": "1000000"})

    assert "case_sum (a new failure: it passes on the base)" in outcome.errors[0]["message"], outcome


@pytest.mark.slow
@pytest.mark.parametrize("content", ["", "[]", '{"version": 1, "tests": 3}', '{"version": 2}'])
def test_a_damaged_history_is_no_history(project, content):
    project.run("--only", "tests")
    (file,) = project.path.glob(".git/verify-gate/history/*.json")
    file.write_text(content)

    assert project.run("--only", "tests", "--no-cache").status == 0
    assert list(json.loads(file.read_text())["tests"]) == ["test_cart.py::test_total"]


# Each process says that it has come this far by a bytecode folder, which is all that a standby may write.
COUNTS_IMPORTS = """\
import os
os.makedirs(f"{os.environ['HOME']}/__pycache__/{os.getpid()}")
"""
AWAITS_IMPORTS = """\
import glob, os, time

def test_others_have_loaded():
    while len(glob.glob(os.environ["HOME"] + "/__pycache__/*")) < 3:
        time.sleep(0.02)
"""
NEW_TEST = {
    "cart.py": "total = sum\n\ndef double(n):\n    return 2 * n\n",
    "test_double.py": "import cart\n\ndef test_double():\n    assert cart.double(2) == 4\n",
}


@pytest.fixture
def several_cores():
    from gate.system.environment import usable_cores
    from tests.support.repo import need

    need("two cores", usable_cores() > 1)


@pytest.mark.usefixtures("several_cores")
def test_side_runs_load_the_project_while_the_suite_runs(project):
    project.commit({"conftest.py": COUNTS_IMPORTS, "test_wait.py": AWAITS_IMPORTS})
    project.write(NEW_TEST)

    outcome = project.run("--only", "tests,integrity")

    assert "a planted failure was reported" in outcome.checks["integrity"]["summary"], outcome
    assert "prove the change: test_double.py::test_double" in outcome.findings[0]["message"]
    assert len(list(home(project).glob("__pycache__/*"))) == 3


@pytest.mark.slow
def test_a_standby_waits_for_its_turn_before_it_resets_what_the_suite_is_using(project):
    reset = "import os\nopen(os.environ['HOME'] + '/database', 'w').close()\n"
    uses = """\
import os, time

def test_rows():
    name = os.environ["HOME"] + "/database"
    with open(name, "a") as file:
        file.write("row")
    time.sleep(1.5)
    assert open(name).read() == "row"
"""
    project.commit({"conftest.py": reset, "test_rows.py": uses})
    project.write(NEW_TEST)

    outcome = project.run("--only", "tests,integrity")

    assert (outcome.status, outcome.findings[0]["rule"]) == (0, "new-tests"), outcome


@pytest.mark.slow
def test_a_long_suite_keeps_its_map_until_a_quick_run_wants_a_fresh_one(repo):
    learn(repo)
    (file,) = repo.path.glob(".git/verify-gate/maps/*.map")
    first = file.read_bytes()
    repo.commit({"cart.py": CART.replace("prices)\n", "prices, 0)\n")})

    assert (repo.run("--only", "tests").status, file.read_bytes() == first) == (0, True)

    remember(repo, seconds=60)
    assert "ran 1 test" in repo.run("--quick").checks["tests"]["summary"]
    assert (repo.run("--only", "tests", "--no-cache").status, file.read_bytes() == first) == (0, False)
