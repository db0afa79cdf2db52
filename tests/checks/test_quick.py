"""`run --quick` on Python projects: which tests it runs, and that it never counts as a verified run."""

import json
import zlib
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.support.python_projects import python_tools
from tests.support.repo import Repo, fake_aws_key, need_python

SHOP = {
    ".gitignore": "__pycache__/\n",
    "README.md": "A shop.\n",
    "rates.json": "[1]\n",
    "shop/__init__.py": "",
    "shop/cart.py": """\
from functools import lru_cache

LIMIT = 10
FEES = {}


def total(prices):
    return sum(prices)


def is_large(prices):
    return len(prices) > LIMIT


def load_rate():
    return 20


@lru_cache
def rate():
    return load_rate()


def default_fee():
    return 3


FEE = default_fee()


def connect():
    return "open"


def discount(function):
    FEES[function.__name__] = function
    return function


@discount
def student():
    return 1
""",
    "shop/items.py": """\
"What is sold."


class Item:
    def price(self):
        return 5


class Gift(Item):
    is_wrapped = True
""",
    "tests/conftest.py": """\
import pytest

from shop import cart


@pytest.fixture(scope="session")
def database():
    return cart.connect()


@pytest.fixture
def prices():
    return [2, 3]
""",
    "tests/test_cart.py": """\
from threading import Thread

from shop import cart


def test_total(prices):
    assert cart.total(prices) == 5


def test_thread():
    thread = Thread(target=cart.total, args=([1],))
    thread.start()
    thread.join()


def test_large():
    assert not cart.is_large([])


def test_rate_first():
    assert cart.rate()


def test_rate_again():
    assert cart.rate()


def test_fee():
    assert cart.FEE
    assert cart.FEES


def test_database_first(database):
    assert database


def test_database_again(request):
    assert request.getfixturevalue("database")
""",
    "tests/test_items.py": """\
from shop.items import Gift, Item


def test_item():
    assert Item().price()


def test_gift():
    assert Gift().price()
""",
}
CASES = """\
import unittest

import cart


class Shared(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.rate = cart.rate()

    def test_first(self):
        self.assertTrue(self.rate)

    def test_again(self):
        self.assertTrue(self.rate)
"""
TWO_FUNCTIONS = {
    ".gitignore": "__pycache__/\n.coverage\n",
    "cart.py": "def total(prices):\n    return sum(prices)\n\n\ndef rate():\n    return 20\n",
    "test_rate.py": CASES,
    "test_total.py": "import unittest\n\nimport cart\n\n\nclass Total(unittest.TestCase):\n"
    "    def test_total(self):\n        self.assertEqual(cart.total([2, 3]), 5)\n",
}


def edit(repo, path, old, new):
    text = (repo.path / path).read_text()
    assert old in text
    repo.write({path: text.replace(old, new, 1)})


def garble(stored):
    """A map that loads, and makes no sense."""
    content = json.loads(zlib.decompress(stored.read_bytes()))
    content["reach"]["tests"]["<process>"] = "?"
    content["uncommitted"]["README.md"] = None
    stored.write_bytes(zlib.compress(json.dumps(content).encode()))


def mapped(repo, files):
    repo.commit(files)
    done = repo.run("--only", "tests")
    assert done.status == 0, done
    return repo


def quick(repo):
    """The run, and the names of the tests that it ran."""
    done = repo.run("--quick")
    junit = Path(done.run["artifacts"], "junit.xml")
    cases = ElementTree.parse(junit).iter("testcase") if junit.exists() else ()
    return done, {case.get("name").rpartition("::")[2].removeprefix("test_") for case in cases}


@pytest.fixture(scope="module")
def mapped_shop(tmp_path_factory):
    return mapped(Repo.create(tmp_path_factory.mktemp("shop") / "project"), SHOP)


@pytest.fixture
def shop(mapped_shop):
    """For tests that leave the map as it is."""
    yield mapped_shop
    mapped_shop.git("checkout", "-q", ".")
    mapped_shop.git("clean", "-qfd")


EDITS = {
    "a body, also in a thread": ("shop/cart.py", "sum(prices)", "sum(prices, 0)", {"total", "thread"}),
    "a constant": ("shop/cart.py", "LIMIT = 10", "LIMIT = 11", {"large"}),
    "behind a cache": ("shop/cart.py", "return 20", "return 21", {"rate_first", "rate_again"}),
    "called on import": ("shop/cart.py", "return 3", "return 4", {"fee"}),
    "in a shared fixture": ("shop/cart.py", '"open"', '"ready"', {"database_first", "database_again"}),
    "a fixture": ("tests/conftest.py", "[2, 3]", "[3, 2]", {"total"}),
    "a class's attribute": ("shop/items.py", "= True", "= False", {"gift"}),
    "an override": ("shop/items.py", "True\n", "True\n\n    def price(self):\n        return 1\n", {"gift", "item"}),
    "a new test": (
        "tests/test_items.py",
        "def test_gift",
        "def test_new():\n    assert Item\n\ndef test_gift",
        {"new"},
    ),
    "a registered function": ("shop/cart.py", "@discount", "@discount\ndef senior(): pass\n@discount", {"fee"}),
    "a future": ("shop/items.py", "class Item", "from __future__ import annotations\nclass Item", {"gift", "item"}),
    "a comment": ("shop/cart.py", "def total", "# The sum.\ndef total", set()),
    "prose": ("README.md", "A shop", "The shop", set()),
}


@pytest.mark.parametrize(("path", "old", "new", "expected"), EDITS.values(), ids=EDITS)
@pytest.mark.slow
def test_only_the_tests_that_an_edit_can_affect_run(shop, path, old, new, expected):
    edit(shop, path, old, new)

    done, ran = quick(shop)

    assert (done.status, done.run["partial"], ran) == (0, True, expected), done
    left_out = 10 - len(expected - {"new"})
    assert (f"left out {left_out}" if ran else "no test is affected; 10 tests left out") in done.stdout


def test_a_module_that_no_longer_loads_is_found_though_no_test_uses_the_line(shop):
    edit(shop, "shop/items.py", "class Item", "SPARE = 1 / 0\n\n\nclass Item")

    assert quick(shop)[0].rules == ["collection-error"]


def test_a_quick_run_says_that_it_is_partial_and_satisfies_no_push(clone):
    clone.gate("install")
    clone.commit({"test_other.py": "import os\n\n\ndef test_other():\n    assert not os.path.exists('../broken')\n"})
    first = clone.gate("run", "--quick")
    (clone.path.parent / "broken").touch()

    assert first.returncode == 0
    assert "partial run" in first.stdout
    assert "none left out, as no whole run has left a map" in first.stdout
    assert "integrity  skipped  it needs the whole suite" in first.stdout
    assert "no test is affected" in clone.gate("run", "--quick").stdout
    assert json.loads(clone.gate("archive", "stats", "--format", "json").stdout)["runs"] == 0
    assert clone.run("--only", "tests").rules == ["test-failed"]
    assert clone.push().returncode != 0


@pytest.mark.slow
def test_the_change_is_taken_from_the_last_whole_run_and_a_failure_runs_until_it_passes(repo):
    repo.commit(TWO_FUNCTIONS)
    edit(repo, "cart.py", "return 20", f"return 21  # {fake_aws_key()}")
    repo.run("--only", "tests")  # Git keeps no copy of this tree.
    repo.commit({"cart.py": TWO_FUNCTIONS["cart.py"].replace("20", "0")})

    done, ran = quick(repo)

    assert (done.status, done.run["empty"]) == (1, True), done
    assert ran >= {"first", "again"}
    (stored,) = repo.path.glob(".git/verify-gate/maps/*.map")
    assert fake_aws_key().encode() not in repo.stored_bytes() + zlib.decompress(stored.read_bytes())


@pytest.mark.slow
def test_in_doubt_every_test_runs_and_the_reason_is_given(repo):
    mapped(repo, SHOP)
    (stored,) = repo.path.glob(".git/verify-gate/maps/*.map")
    autouse = "\n\n@pytest.fixture(autouse=True)\ndef clean():\n    pass\n"
    doubts = {
        "rates.json changed": lambda: repo.write({"rates.json": "[2]\n"}),
        "what tests/conftest.py does": lambda: edit(repo, "tests/conftest.py", "[2, 3]\n", f"[2, 3]\n{autouse}"),
        "something else on import": lambda: edit(repo, "shop/items.py", "class Item", "print()\nclass Item"),
        "nothing imports the new shop/admin.py": lambda: repo.write({"shop/admin.py": "x = 1\n"}),
        "variables or ignored files have changed": lambda: repo.env.update(SHOP_MODE="live"),
        "failed to follow the change (ValueError": lambda: garble(stored),
        "no whole run has left a map": lambda: stored.write_bytes(stored.read_bytes()[:-40]),
    }
    for reason, cause in doubts.items():
        cause()

        done, ran = quick(repo)

        assert (done.status, len(ran)) == (0, 10), done
        assert reason in done.checks["tests"]["summary"]


@pytest.mark.slow
def test_subprocesses_doctests_and_prose_that_a_test_reads(repo):
    tests = (
        "import subprocess\nimport sys\nfrom pathlib import Path\n\n\n"
        "def test_program():\n    subprocess.run([sys.executable, 'tool.py'], check=True)\n\n\n"
        "def test_readme():\n    assert Path('README.md').read_text()\n"
    )
    files = {"test_tool.py": tests, "tool.py": "print(1)\n", "README.md": "Hello\n", ".gitignore": "__pycache__/\n"}
    doctest = {"limits.py": 'MOST = 3\n\n\ndef most():\n    """\n    >>> MOST > 1\n    True\n    """\n'}
    mapped(repo, files | doctest | {"pytest.ini": "[pytest]\naddopts = --doctest-modules --ignore=tool.py\n"})

    edit(repo, "tool.py", "1", "2")
    assert quick(repo)[1] == {"program"}
    edit(repo, "limits.py", "3", "4")
    assert "limits.most" in quick(repo)[1]
    edit(repo, "README.md", "Hello", "Goodbye")
    assert "README.md changed" in quick(repo)[0].stdout


@pytest.mark.slow
def test_what_runs_while_a_file_is_collected_counts_for_that_file(repo):
    generated = "def pytest_generate_tests(metafunc):\n    metafunc.parametrize('n', [cart.rate()])\n"
    files = {
        "test_rate.py": f"import cart\n{generated}def test_generated(n):\n    assert n\n",
        "table.py": "import cart\nROWS = [cart.total([n]) for n in range(20_000)]\nRATE = cart.rate()\n",
        "test_table.py": "import table\ndef test_table():\n    assert table.RATE\n",
        "test_reader.py": "def test_reader():\n    from table import RATE\n    assert RATE\n",
    }
    mapped(repo, TWO_FUNCTIONS | files)
    edit(repo, "cart.py", "return 20", "return 21")

    assert quick(repo)[1] >= {"generated[21]", "table", "reader"}


RUNNERS = {
    "unittest": 'command = "python -m unittest"',
    "xdist": 'args = ["-p", "xdist.plugin", "-n", "2"]',
    "coverage": 'command = "coverage run --branch -m pytest && coverage report --fail-under=100"',
    "pytest-cov": 'args = ["-p", "pytest_cov", "--cov", "--cov-branch", "--cov-fail-under=100"]',
    "VERIFY_GATE_TEST_PYTHON38": "",
    "VERIFY_GATE_TEST_PYTHON312": "",
}


@pytest.mark.slow
@pytest.mark.parametrize("runner", RUNNERS)
def test_each_runner_leaves_a_map(repo, runner):
    setting = RUNNERS[runner] or f'python = "{need_python(runner)}"'
    mapped(repo, TWO_FUNCTIONS | {".verify-gate.toml": f"[tests]\n{setting}\n"})
    edit(repo, "cart.py", "sum(prices)", "sum(prices, 0)")

    done, ran = quick(repo)

    assert (done.status, ran) == (0, {"total"}), done


@pytest.mark.slow
def test_django_runs_the_tests_of_a_method_and_all_for_a_setting(repo):
    repo.env["VIRTUAL_ENV"] = str(python_tools())
    repo.call(python_tools() / "bin/django-admin", "startproject", "config", ".")
    tests = {name: text.replace("unittest.TestCase", "test.TestCase") for name, text in TWO_FUNCTIONS.items()}
    mapped(repo, {name: text.replace("import unittest", "from django import test") for name, text in tests.items()})

    edit(repo, "cart.py", "return 20", "return 21")
    assert quick(repo)[1] >= {"first", "again"}
    repo.git("checkout", "-q", ".")
    edit(repo, "config/settings.py", "USE_TZ = True", "USE_TZ = False")
    assert "the setting USE_TZ" in quick(repo)[0].stdout


def test_the_marks_are_not_seen_by_tracers_inspect_or_another_process(repo):
    source = 'def depth(n=0):\n    """Deep."""\n    try:\n        return depth(n + 1)\n    except RecursionError:\n'
    source += "        return n\n\n\ndef double(n):\n    return 2 * n\n"
    tests = """\
import inspect, marshal, sys, types
import cart

def lines_of(function):
    seen = []
    def trace(frame, event, _):
        seen.append((event, frame.f_lineno))
        return trace
    sys.settrace(trace)
    function(1)
    sys.settrace(None)
    return seen

def test_same_as_plain_code():
    plain = {}
    exec(compile(inspect.getsource(cart), "plain", "exec"), plain)
    assert cart.double.__code__.co_code != plain["double"].__code__.co_code
    assert (cart.depth(), cart.depth.__doc__) == (plain["depth"](), "Deep.")
    assert lines_of(cart.double) == lines_of(plain["double"])
    sent = marshal.loads(marshal.dumps(cart.double.__code__))
    assert types.FunctionType(sent, {"__builtins__": {"NameError": NameError}})(2) == 4
"""
    mapped(repo, {".gitignore": "__pycache__/\n", "cart.py": source, "test_cart.py": tests})


def test_quick_cannot_be_detached(project):
    done = project.gate("run", "--quick", "--detach")

    assert (done.returncode, "--quick is not allowed with --detach" in done.stderr) == (2, True)


def test_a_quick_run_of_every_test_leaves_no_pass_for_a_later_run_and_takes_none(project):
    project.run("--quick")

    whole = project.run("--only", "tests").checks["tests"]
    for stored in project.path.glob(".git/verify-gate/maps/*.map"):
        stored.unlink()

    assert (whole["summary"], whole["cached_from"]) == ("1 passed", None)
    assert quick(project)[0].checks["tests"]["summary"].startswith("1 passed; none left out")


@pytest.mark.slow
def test_a_failure_that_may_come_from_the_choice_is_settled_by_the_whole_suite(repo):
    needs_rate = "import cart\n\n\ndef test_{}():\n    assert cart.total([cart.RATE])\n"
    setter = "import cart\n\n\ndef test_set():\n    cart.RATE = 1\n"
    mapped(repo, TWO_FUNCTIONS | {"test_a.py": setter, "test_z.py": needs_rate.format("old")})
    edit(repo, "cart.py", "sum(prices)", "sum(prices, 0)")

    done = quick(repo)[0]

    assert (done.status, done.rules) == (0, []), done
    assert "test_z.py::test_old failed only without the rest" in done.checks["tests"]["summary"]
    repo.write({"test_zz.py": "def test_wrong():\n    assert False\n"})
    wrong = quick(repo)[0]
    assert (wrong.rules, "ran 1 test" in wrong.checks["tests"]["summary"]) == (["test-failed"], True), wrong


@pytest.mark.slow
@pytest.mark.parametrize(
    "files",
    [{"CHANGES.md": None}, {"examples/a.py": None}, {"examples/b.py": "x = 1\n"}, {"docs/b.md": "B\n"}],
    ids=["deleted prose", "deleted example", "new example", "new prose"],
)
def test_a_file_that_comes_or_goes_counts_though_no_test_opens_it(repo, files):
    test = "import os\n\n\ndef test_files():\n    assert os.path.exists('CHANGES.md')\n"
    test += "    assert len(os.listdir('docs')) == len(os.listdir('examples')) == 1\n"
    present = {"CHANGES.md": "New\n", "docs/a.md": "A\n", "examples/a.py": "print(1)\n"}
    mapped(repo, TWO_FUNCTIONS | present | {"test_files.py": test})
    repo.write(files)

    assert quick(repo)[0].rules == ["test-failed"]
