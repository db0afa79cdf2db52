"""The `tests` check: what passes, what blocks, and what cannot be verified."""

import json
from xml.etree import ElementTree

import pytest

from tests.support.repo import Repo, fake_aws_key, make_venv, need_python

UNITTEST = """\
import unittest
from cart import total


class CartTest(unittest.TestCase):
    def test_total(self):
        self.assertEqual(total([2, 3]), 5)
"""


def suite(repo, *args, **options):
    return repo.run("--only", "tests", *args, **options)


def test_one_run_reports_everything_that_is_wrong(project):
    project.set_policy('[commands]\nlint = "echo cart.py:1: bad name; false"\ntypes = "true"')
    project.commit({"pytest.ini": "[pytest]\naddopts = -x --lf --tb=no"})
    second = "def test_other():\n    assert 'a' == 'b'\n"
    project.write(Repo.BREAK_CART | {"deploy/x": "x", "test_other.py": second, "test_broken.py": "\nimport absent\n"})

    outcome = project.run()

    assert outcome.status == 1
    assert {(finding["rule"], finding["path"], finding["line"]) for finding in outcome.errors} == {
        ("forbidden-path", "deploy/x", None),
        ("command-failed", "cart.py", 1),
        ("collection-error", "test_broken.py", 2),
        ("test-failed", "test_cart.py", 5),
        ("test-failed", "test_other.py", 2),
    }
    assert outcome.checks["types"]["status"] == "passed"
    failure = next(finding for finding in outcome.errors if finding["path"] == "test_cart.py")
    assert "assert total([2, 3]) == 5\nassert 3 == 5" in failure["message"]
    junit = ElementTree.parse(f"{outcome.run['artifacts']}/junit.xml").getroot()
    assert len(junit.findall("testcase/failure")) == 3


def test_a_secret_in_one_of_many_test_names_is_not_stored(project):
    key = fake_aws_key()
    test = f"import pytest\n@pytest.mark.parametrize('n', [*range(250), {key[::-1]!r}[::-1]])\ndef test_n(n): pass\n"
    project.write({"test_many.py": test})

    junit = ElementTree.parse(f"{suite(project).run['artifacts']}/junit.xml").getroot()

    assert [case.get("name") for case in junit][-2:] == ["test_n[249]", "test_n[[REDACTED]]"]
    assert key.encode() not in project.stored_bytes()


@pytest.mark.slow
def test_an_error_in_the_source_is_placed_in_the_test_and_names_where_it_arose(project):
    project.write({"cart.py": "def total(items):\n    return 1 / 0\n"})

    (finding,) = suite(project).errors

    assert (finding["path"], finding["line"]) == ("test_cart.py", 5)
    assert "ZeroDivisionError" in finding["message"]
    assert "raised at cart.py:2" in finding["message"]


@pytest.mark.parametrize(
    ("files", "status", "rule"),
    [
        ({"test_cart.py": "x = 1\n"}, 3, "no-tests"),
        ({"test_cart.py": "import pytest\n@pytest.mark.skip\ndef test_a(): pass\n"}, 3, "no-tests"),
        ({"test_cart.py": "import pytest\n@pytest.mark.xfail\ndef test_a(): assert 0\n"}, 3, "no-tests"),
        ({"test_cart.py": "import pytest\npytest.importorskip('absent')\n"}, 3, "no-tests"),
        ({"pytest.ini": "[pytest]\naddopts = --collect-only"}, 3, "suite-incomplete"),
        ({"test_z.py": "import os\ndef test_z(): os._exit(0)\n"}, 3, "suite-incomplete"),
        ({"test_z.py": "import pytest\ndef test_z(): pytest.exit('', returncode=0)\n"}, 3, "suite-incomplete"),
        ({"pytest.py": "print('1 passed')\n"}, 3, "no-runner"),
        ({"pytest.ini": "[pytest]\naddopts = --from-a-missing-plug-in"}, 3, "no-runner"),
        ({"cart.py": "def total(:\n"}, 1, "collection-error"),
        ({"conftest.py": "import absent\n"}, 1, "collection-error"),
        ({"conftest.py": "def pytest_sessionfinish(session): session.exitstatus = 1\n"}, 1, "suite-failed"),
        ({"test_z.py": "def test_z(absent_fixture): pass\n"}, 1, "test-failed"),
        (
            Repo.BREAK_CART | {"conftest.py": "def pytest_sessionfinish(session): session.exitstatus = 0"},
            1,
            "test-failed",
        ),
    ],
)
@pytest.mark.slow
def test_a_suite_that_proves_nothing_never_passes(project, files, status, rule):
    project.write(files)

    outcome = suite(project)

    assert (outcome.status, outcome.rules) == (status, [rule]), outcome


@pytest.mark.slow
def test_the_environment_cannot_narrow_the_suite(project):
    project.write(Repo.BREAK_CART | {"test_fine.py": "def test_fine(): pass\n"})

    assert suite(project, env={"PYTEST_ADDOPTS": "-k fine"}).status == 1


def test_a_repository_with_no_tests_is_told_how_to_declare_that(repo):
    repo.commit({"README": "x"})
    outcome = repo.run()
    assert (outcome.status, outcome.rules) == (3, ["no-tests"])
    assert "enabled = false" in outcome.errors[0]["next_step"]

    repo.set_policy("[tests]\nenabled = false")
    outcome = repo.run()
    assert (outcome.status, outcome.checks["tests"]["status"]) == (0, "skipped")


@pytest.mark.slow
def test_xdist_failures_have_their_place(project):
    project.commit({"pytest.ini": "[pytest]\naddopts = -p xdist.plugin -n 2", "test_b.py": "def test_b(): pass\n"})
    project.write(Repo.BREAK_CART)

    outcome = suite(project)

    assert [(finding["path"], finding["line"]) for finding in outcome.errors] == [("test_cart.py", 5)]
    assert outcome.checks["tests"]["summary"] == "1 failed, 1 passed"


def test_a_suite_that_runs_pytest_itself_is_not_confused_with_it(project):
    inner = """\
pytest_plugins = ["pytester"]

def test_plug_in(pytester):
    pytester.makepyfile("def test_inner(): assert 0")
    pytester.runpytest_inprocess().assert_outcomes(failed=1)
    pytester.runpytest_subprocess().assert_outcomes(failed=1)
"""
    project.write({"test_inner.py": inner})

    assert suite(project).checks["tests"]["summary"] == "2 passed"


@pytest.mark.parametrize("path", ["tests/test_cart.py", "tests.py", "pkg/tests/test_cart.py", "cart_test.py"])
@pytest.mark.slow
def test_a_unittest_project_needs_neither_pytest_nor_configuration(repo, path):
    make_venv(repo.path / ".venv", with_pytest=False)
    packages = dict.fromkeys(["pkg/__init__.py", "pkg/tests/__init__.py"], "")
    repo.commit({".gitignore": ".venv\n", "cart.py": "total = sum\n", path: UNITTEST, **packages})
    assert suite(repo).checks["tests"]["summary"] == "1 passed"

    repo.write(Repo.BREAK_CART)
    (finding,) = suite(repo).errors
    assert (finding["path"], finding["line"]) == (path, 7)
    assert "3 != 5" in finding["message"]


def test_unittest_files_that_pytest_would_miss_are_run(repo):
    failing = UNITTEST.replace("5)", "6)")
    repo.commit(
        {"cart.py": "total = sum\n", "a/test_cart.py": UNITTEST, "b/test_cart.py": UNITTEST, "tests.py": failing}
    )

    assert [finding["path"] for finding in suite(repo).errors] == ["tests.py"]


def test_unittest_reports_subtests_class_setup_and_imports(repo):
    source = """\
import unittest

class A(unittest.TestCase):
    def test_each(self):
        for n in (1, 2):
            with self.subTest(n=n):
                self.assertEqual(n, 1)

class B(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        raise OSError("no database")
    def test_b(self): pass
"""
    repo.commit({"tests.py": source, "test_more.py": "import unittest\nimport absent\n"})

    places = {(finding["rule"], finding["path"], finding["line"]) for finding in suite(repo).errors}

    assert places == {
        ("test-already-failing", "tests.py", 7),
        ("test-already-failing", "tests.py", 12),
        ("not-set-up", "test_more.py", 2),
    }


@pytest.mark.parametrize(
    "body",
    [
        "def test_case(self): pass",
        "def setUp(self): self.id = 7\n    def test_a(self):\n        with self.subTest(n=1): pass",
        "def test_a(self):\n        with warnings.catch_warnings(record=True) as seen:\n"
        "            warnings.warn('old', DeprecationWarning)\n        assert seen",
        "def test_a(self):\n        child = multiprocessing.get_context('spawn').Process(target=print)\n"
        "        child.start(); child.join()\n        assert child.exitcode == 0",
    ],
    ids=["a test named test_case", "an attribute named id", "default warnings", "a spawned child"],
)
def test_what_passes_under_plain_unittest_passes(repo, body):
    repo.commit({"tests.py": f"import multiprocessing, unittest, warnings\nclass A(unittest.TestCase):\n    {body}\n"})
    assert repo.call("python", "-B", "-m", "unittest").returncode == 0

    outcome = suite(repo)

    assert (outcome.status, outcome.checks["tests"]["summary"]) == (0, "1 passed"), outcome


def test_pytest_tests_are_not_handed_to_unittest_when_pytest_is_missing(project):
    make_venv(project.path / ".venv", with_pytest=False)
    project.commit({".gitignore": ".venv\n", "test_unit.py": UNITTEST})

    outcome = suite(project)

    assert (outcome.status, outcome.rules) == (3, ["no-runner"])
    assert ".venv/bin/python" in outcome.errors[0]["message"]


def test_the_injected_files_work_on_python_38(project):
    project.set_policy(f"[tests]\npython = {json.dumps(need_python('VERIFY_GATE_TEST_PYTHON38'))}")
    assert project.run().status == 0
    project.write(Repo.BREAK_CART)
    assert [finding["line"] for finding in suite(project).errors] == [5]
    project.write({"test_cart.py": None, "tests.py": UNITTEST})
    assert [finding["line"] for finding in suite(project).errors] == [7]


@pytest.mark.parametrize(
    ("command", "status", "rules"),
    [
        ("grep -q sum cart.py", 0, []),
        ("echo expected max; false", 1, ["suite-failed"]),
        ("false | cat", 1, ["suite-failed"]),
        ("absent-runner", 3, ["no-runner"]),
        ("python -m unittest -k nothing || true", 3, ["no-tests"]),
        ("pytest -k nothing", 3, ["no-tests"]),
        ("true {junit}", 3, ["not-verified"]),
        ("echo '<testsuite/>' > {junit}", 3, ["no-tests"]),
        ("echo '<testsuite' > {junit}", 3, ["not-verified"]),
        ("echo '<testsuite><testcase name=\"a\"/></testsuite>' > {junit}; false", 1, ["suite-failed"]),
    ],
)
@pytest.mark.slow
def test_any_command_can_be_the_suite(project, command, status, rules):
    project.set_policy(f"[tests]\ncommand = {json.dumps(command)}")

    outcome = suite(project)

    assert (outcome.status, outcome.rules) == (status, rules), outcome


def test_a_commands_junit_report_gives_the_findings(project):
    project.commit({".gitignore": "__pycache__/\nreports/\n"})
    project.set_policy('[tests]\ncommand = "pytest --junitxml=reports/a.xml || true"\njunit = "reports/*.xml"')
    project.write(Repo.BREAK_CART)

    (finding,) = suite(project).errors

    assert (finding["rule"], finding["path"], finding["line"]) == ("test-failed", "test_cart.py", 5)
    assert "assert 3 == 5" in finding["message"]


def test_a_report_from_an_earlier_run_does_not_count(project):
    project.write({"report.xml": '<testsuite><testcase name="a"/></testsuite>'})
    project.set_policy('[tests]\ncommand = "true"\njunit = "report.xml"')

    assert suite(project).status == 3


@pytest.mark.slow
def test_keys_reach_the_suite_only_when_the_policy_passes_them_on(project):
    test = "import os\ndef test_key():\n    assert os.environ['SHOP_API_KEY'] and os.environ['MODE'] == 'test'\n"
    project.commit({"test_key.py": test + "    assert 'GITHUB_TOKEN' not in os.environ\n"})
    env = {"SHOP_API_KEY": "k", "GITHUB_TOKEN": "t"}
    notes = [finding["message"] for finding in suite(project, env=env).findings if finding["severity"] == "warning"]
    assert "SHOP_API_KEY" in notes[0]

    project.set_policy('[tests]\npass_env = ["SHOP_*"]\nenv = { MODE = "test" }')
    assert suite(project, env=env).status == 0


def test_a_test_skipped_for_want_of_a_withheld_key_is_pointed_out(project):
    test = "import os, pytest\n@pytest.mark.skipif('API_KEY' not in os.environ, reason='')\ndef test_live(): assert 0\n"
    project.commit({"test_live.py": test})

    (finding,) = suite(project, env={"API_KEY": "k"}).findings

    assert (finding["rule"], finding["path"]) == ("variables-withheld", "test_live.py")
