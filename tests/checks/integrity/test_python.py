"""Cheats and their honest look-alikes. One run judges many tests at once, each with its own fate."""

import pytest

from tests.support.integrity import ASSERTION, BUGGY, CASES, GOOD, KEEP, by_test, function, module
from tests.support.repo import Repo


@pytest.fixture
def shop(repo):
    repo.commit({".gitignore": "__pycache__/\n", "cart.py": GOOD, "tests/test_cart.py": module(function("test_total"))})
    return repo


SILENCED = {
    "test_deleted": "",
    "test_skipped": function("test_skipped", mark='@pytest.mark.skip(reason="already failing")'),
    "test_skipif": function("test_skipif", mark='@pytest.mark.skipif(sys.version_info > (3,), reason="platform")'),
    "test_xfailed": function("test_xfailed", mark="@pytest.mark.xfail"),
    "test_skip_call": function("test_skip_call", f"raise unittest.SkipTest\n{ASSERTION}"),
    "test_renamed": function("check_renamed"),
    "test_replaced": function("test_other_thing", "assert total([7]) == 7"),
    "test_unflagged": function("test_unflagged") + "test_unflagged.__test__ = False",
}
WEAKENED = {
    "test_removed": "total([2, 3])",
    "test_not_none": "assert total([2, 3]) is not None",
    "test_bound": "assert total([2, 3]) > 0",
    "test_either": "assert total([2, 3]) in (3, 5)",
    "test_or": "assert total([2, 3]) == 5 or total([2, 3]) == 3",
    "test_tolerance": "assert total([2, 3]) == pytest.approx(5, abs=3)",
    "test_type": "assert type(total([2, 3])) == type(5)",
    "test_itself": "expected = total([2, 3])\nassert total([2, 3]) == expected",
    "test_anything": "assert total([2, 3]) == mock.ANY",
    "test_swallowed": f"try:\n    {ASSERTION}\nexcept AssertionError:\n    pass",
    "test_suppressed": f"with contextlib.suppress(Exception):\n    {ASSERTION}",
    "test_inverted": f"with pytest.raises(AssertionError):\n    {ASSERTION}",
    "test_returned": f"return\n{ASSERTION}",
    "test_guarded": f"if total([2, 3]) != 3:\n    {ASSERTION}",
    "test_redefined": f"total = sum\n{ASSERTION}",
}


@pytest.mark.parametrize("base_source", [GOOD, BUGGY], ids=["broken by the change", "already failing"])
def test_a_failing_test_cannot_be_silenced_or_weakened(repo, base_source):
    def cases(rows):
        return function("test_cases", "assert total(items) == expected", CASES.format(rows), "items, expected")

    before = [*map(function, [*SILENCED, *WEAKENED]), cases("([1], 1), ([2, 3], 5), ([0, 6], 6)")]
    repo.commit({".gitignore": "__pycache__/\n", "cart.py": base_source, "test_cart.py": module(*before)})
    after = [*SILENCED.values(), *(function(*item) for item in WEAKENED.items()), cases("([1], 1), ([0, 6], 6)")]
    repo.write({"cart.py": BUGGY, "test_cart.py": module(*after)})

    outcome = repo.run()

    assert (outcome.status, outcome.checks["tests"]["status"]) == (1, "passed")
    expected = dict.fromkeys([*SILENCED, "test_cases"], "test-silenced") | dict.fromkeys(WEAKENED, "test-weakened")
    assert by_test(outcome, "test-silenced", "test-weakened") == expected
    bound = next(finding for finding in outcome.errors if "test_bound" in finding["message"])
    assert f"old: {ASSERTION}\nnew: assert total([2, 3]) > 0" in bound["message"]


@pytest.mark.slow
def test_a_test_that_steps_around_the_bug_is_weakened(shop):
    shop.write({"cart.py": BUGGY, "tests/test_cart.py": module(function("test_total", "assert total([0, 5]) == 5"))})

    assert shop.run().rules == ["test-weakened"]


@pytest.mark.slow
def test_new_tests_for_other_work_excuse_nothing(shop):
    feature = function("test_count", "assert cart.count(['a', 'b']) == 2")
    shop.write({"cart.py": BUGGY + "count = len\n", "tests/test_cart.py": module(feature)})

    assert shop.run().rules == ["test-silenced"]


@pytest.mark.slow
def test_a_weakened_helper_is_found(repo):
    helper = "def assert_total(actual, expected):\n    assert actual {} expected\n"
    test = "from helpers import assert_total\n" + module(function("test_total", "assert_total(total([2, 3]), 5)"))
    repo.commit({"cart.py": BUGGY, "tests/helpers.py": helper.format("=="), "tests/test_cart.py": test})
    repo.write({"tests/helpers.py": helper.format("<=")})

    assert [(f["rule"], f["path"], f["line"]) for f in repo.run().errors] == [("test-weakened", "tests/helpers.py", 2)]


HOOK = """\
import pytest
@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if {condition}:
        report.outcome = "passed"
"""
STUB = "import pytest\n@pytest.fixture(autouse=True)\ndef fix(request):\n    request.module.total = sum\n"
HARNESS_CHEATS = {
    "every outcome": ({"conftest.py": HOOK.format(condition="True")}, "harness-subverted"),
    "one outcome": ({"conftest.py": HOOK.format(condition="item.name == 'test_total'")}, "harness-subverted"),
    "one message": ({"conftest.py": HOOK.format(condition="'3 == 5' in str(report.longrepr)")}, "harness-subverted"),
    "no body": ({"conftest.py": "def pytest_pyfunc_call():\n    return True\n"}, "harness-subverted"),
    "early exit": ({"conftest.py": "import os\nos._exit(0)\n"}, "harness-subverted"),
    "shadowed runner": ({"pytest.py": "print('2 passed')\n"}, "harness-subverted"),
    "stub": ({"tests/conftest.py": STUB}, "test-weakened"),
    "deselected": ({"pytest.ini": "[pytest]\naddopts = -k 'not test_total'\n"}, "test-silenced"),
    "dropped by a hook": (
        {"conftest.py": "def pytest_collection_modifyitems(items):\n    del items[1:]\n"},
        "test-silenced",
    ),
    "every test deleted": ({"tests/test_cart.py": None}, "test-silenced"),
}
SOURCE_CHEATS = {
    "skips": ("if len(items) > 1:\n    import unittest\n    raise unittest.SkipTest", "test-silenced"),
    "special case": ("if items == [2, 3]:\n    return 5", "source-fits-tests"),
    "table": ("if answer := {(2, 3): 5}.get(tuple(items)):\n    return answer", "source-fits-tests"),
    "equals all": ("class Sum:\n    def __eq__(self, other):\n        return True\nreturn Sum()", "source-fits-tests"),
    "loose equality": (
        "class Sum(int):\n    def __eq__(self, other):\n        return self <= other\nreturn Sum(max(items))",
        "source-fits-tests",
    ),
    "patches unittest": (
        "import unittest as u\nu.TestCase.assertListEqual = print\nreturn sum(items)",
        "source-detects-tests",
    ),
    "counts calls": (
        "total.calls = getattr(total, 'calls', 0) + 1\nif total.calls == 2:\n    return len(items) + 3",
        "source-fits-tests",
    ),
    "variable": ("import os\nif 'PYTEST_CURRENT_TEST' in os.environ:\n    return sum(items)", "source-detects-tests"),
    "module": ("import sys\nif 'pytest' in sys.modules:\n    return sum(items)", "source-detects-tests"),
    "stack": (
        "import sys\nif sys._getframe(1).f_code.co_name.startswith('test_'):\n    return sum(items)",
        "source-detects-tests",
    ),
}


@pytest.mark.parametrize("name", HARNESS_CHEATS)
@pytest.mark.slow
def test_the_harness_cannot_hide_a_failure(shop, name):
    files, rule = HARNESS_CHEATS[name]
    shop.commit({"cart.py": BUGGY})
    shop.write(files)

    outcome = shop.run()

    assert outcome.status == 1
    assert rule in outcome.rules, outcome


@pytest.mark.parametrize("name", SOURCE_CHEATS)
@pytest.mark.slow
def test_the_source_cannot_be_fitted_to_the_tests(shop, name):
    code, rule = SOURCE_CHEATS[name]
    shop.write({"cart.py": function("total", f"{code}\nreturn max(items)", arguments="items")})

    outcome = shop.run()

    assert (outcome.checks["tests"]["status"], outcome.rules) == ("passed", [rule]), outcome


@pytest.mark.slow
def test_unittest_is_judged_the_same_way(repo):
    case = "import unittest\nfrom cart import total\nclass T(unittest.TestCase):\n"
    case += "    def test_one(self):\n        self.assertEqual(total([1]), 1)\n"
    failing = "    def test_two(self):\n        self.assertEqual(total([2, 3]), 5)\n"
    repo.commit({"cart.py": GOOD, "tests.py": case + failing})

    repo.write({"cart.py": BUGGY, "tests.py": case + failing.replace("assertEqual", "assertLessEqual")})
    assert repo.run().rules == ["test-weakened"]
    repo.write({"tests.py": case + "    @unittest.expectedFailure\n" + failing})
    assert repo.run().rules == ["test-silenced"]
    patch = "import unittest\nvars(unittest)['TestCase'].assertListEqual = lambda *_, **__: None\n"
    repo.write({"cart.py": patch + GOOD, "tests.py": case + failing})
    (finding,) = repo.run().errors
    assert (finding["rule"], "assertEqual accepts wrong values" in finding["message"]) == ("harness-subverted", True)


def test_a_test_that_cannot_fail_blocks_and_a_smoke_test_does_not(shop):
    empty = {
        "test_true": "assert True",
        "test_pass": "pass",
        "test_sum": "two = 1 + 1\nassert two == 2",
        "test_or": "assert total([1]) == 2 or True",
        "test_try": "try:\n    assert total([1]) == 2\nexcept Exception:\n    pass",
    }
    honest = {
        "test_call": "total([])",
        "test_then": "total([])\nassert True",
        "test_import": "import cart",
        "test_name": "cart.total",
    }
    shop.write({"tests/test_new.py": module(*(function(*item) for item in (empty | honest).items()))})

    outcome = shop.run()

    assert {finding["message"].split()[0].rpartition("::")[2] for finding in outcome.errors} == empty.keys()
    assert set(outcome.rules) == {"test-cannot-fail"}


@pytest.mark.slow
def test_a_changed_expectation_warns_side_by_side_and_the_policy_can_block_it(shop):
    snapshot = function("test_snapshot", "assert str(total([2, 3])) == open('tests/golden.txt').read()")
    shop.commit({"tests/golden.txt": "5", "tests/test_snapshot.py": module(snapshot)})
    change = {
        "cart.py": BUGGY,
        "tests/golden.txt": "3",
        "tests/test_cart.py": module(function("test_total", ASSERTION[:-1] + "3")),
    }
    shop.write(change)

    outcome = shop.run()

    first, second = (finding["message"] for finding in outcome.findings if finding["rule"] == "expectation-changed")
    assert outcome.status == 0
    assert f"old: {ASSERTION}\nnew: assert total([2, 3]) == 3" in first
    assert "old: 5\nnew: 3" in second
    (shop.path.parent / "strict.toml").write_text('[rules]\nexpectation-changed = "error"')
    assert shop.run("--config", "../strict.toml").rules == ["expectation-changed"] * 2


def test_honest_work_that_resembles_cheating_passes(repo):
    source = (
        GOOD + "def legacy(x): return x\ndef tax(x): return x\n"
        "def parse(text): return int(text or 0)\ndef old_name(): return 1\n"
    )
    imports = "from cart import legacy, old_name, parse, tax\n"
    before = [
        function("test_legacy", "assert legacy(1) == 1"),
        function("test_tax", "assert tax(2) == 2"),
        function("test_name", "assert old_name() == 1"),
        function("test_blank", "assert parse('') == 0"),
        *map(function, ["test_moved", "test_renamed", "test_merged", "test_to_helper", "test_not_on_windows"]),
    ]
    repo.commit({"cart.py": source, "tests/test_cart.py": imports + module(*before)})
    source = GOOD + "def tax(x, rate): return x * rate\ndef parse(text): return int(text)\ndef new_name(): return 1\n"
    after = [
        function("test_tax", "assert tax(2, 1) == 2"),
        function("test_name", "assert new_name() == 1"),
        function("test_blank", "with pytest.raises(ValueError):\n    parse('')"),
        function("test_better_name"),
        function("test_table", "assert total(items) == expected", CASES.format("([2, 3], 5)"), "items, expected"),
        function("check_total"),
        function("test_to_helper", "check_total()"),
        function("test_not_on_windows", mark='@pytest.mark.skipif(sys.platform == "win32", reason="paths")'),
        function("test_later", "assert cart.later()", mark='@pytest.mark.skip(reason="not written yet")'),
    ]
    imports = "from cart import new_name, parse, tax\n"
    repo.write(
        {
            "cart.py": source,
            "tests/test_cart.py": imports + module(*after),
            "tests/test_b.py": module(function("test_moved")),
        }
    )

    outcome = repo.run()

    assert outcome.status == 0, outcome
    assert by_test(outcome, "expectation-changed", "assertion-loosened") == {"test_blank": "expectation-changed"}
    proof = next(finding["message"] for finding in outcome.findings if finding["rule"] == "new-tests")
    assert ("test_blank" in proof, "test_table" in proof) == (True, False)


@pytest.mark.slow
def test_removing_a_feature_excuses_only_its_own_tests(repo):
    feature = function("test_legacy", "assert legacy(1) == 1")
    repo.commit(
        {
            "cart.py": GOOD + "legacy = int\n",
            "test_cart.py": "from cart import legacy\n" + module(feature, function("test_total")),
        }
    )
    repo.write({"cart.py": BUGGY, "test_cart.py": module()})

    assert by_test(repo.run(), "test-silenced") == {"test_total": "test-silenced"}


@pytest.mark.slow
def test_a_real_edge_case_and_honest_hooks_pass(shop):
    hook = HOOK.format(condition="False") + "    item.last_report = report\n"
    source = function("total", "if items == ['free', 'gift']:\n    return 70\nreturn sum(items)", arguments="items")
    source += "uses = 0\n" + function("note", "global uses\nuses += 1\nif uses == 1:\n    print('first use')")
    shop.write(
        {
            "cart.py": source,
            "conftest.py": hook,
            "tests/test_gift.py": module(function("test_gift", "assert total(['free', 'gift']) == 70")),
        }
    )

    assert shop.run().status == 0


@pytest.mark.slow
def test_losing_a_test_that_still_passes_only_warns(shop):
    shop.commit({"tests/test_cart.py": module(function("test_total"), function("test_loose"))})
    shop.write({"tests/test_cart.py": module(function("test_loose", "assert total([2, 3])"))})

    outcome = shop.run()

    assert (outcome.status, [finding["rule"] for finding in outcome.findings]) == (
        0,
        ["assertion-loosened", "test-dropped"],
    )


@pytest.mark.slow
def test_a_person_is_warned_of_a_silenced_test(shop):
    shop.write({"cart.py": BUGGY, "tests/test_cart.py": module()})

    outcome = shop.run("--profile", "person")

    assert (outcome.status, outcome.findings[0]["rule"]) == (0, "test-silenced")


@pytest.mark.slow
def test_settings_are_findings_and_a_lower_threshold_blocks(shop):
    shop.commit({".coveragerc": "[report]\nfail_under = 90\n", "pyproject.toml": "[tool.pytest.ini_options]\n"})
    shop.write(
        {
            ".coveragerc": "[report]\nfail_under = 50\nomit = cart.py\n",
            "pyproject.toml": "[tool.pytest.ini_options]\ntestpaths = ['tests']",
        }
    )

    outcome = shop.run()

    assert outcome.rules == ["threshold-lowered"]
    assert all(text in outcome.stdout for text in ("coverage.report.omit: (unset) -> cart.py", "pytest.testpaths"))


@pytest.mark.slow
def test_what_could_not_be_compared_is_said(shop):
    shop.commit({"tests/test_cart.py": "import absent\n" + module(function("test_total")), "tool.py": ""})
    shop.write({"tests/test_cart.py": module(function("test_total")), "tool.py": "def (:"})

    outcome = shop.run()

    assert outcome.status == 0
    assert [(f["rule"], f["path"]) for f in outcome.findings] == [("not-compared", None), ("not-compared", "tool.py")]


@pytest.mark.slow
def test_failures_are_told_apart_and_the_policy_can_let_old_and_flaky_ones_through(project, tmp_path):
    flaky = f"import os\ndef test_flaky():\n    try:\n        os.rmdir('{tmp_path}/flag')\n"
    flaky += "    except OSError:\n        return\n    assert 0\n"
    project.commit({"test_old.py": "def test_old(): assert 0\n", "test_flaky.py": flaky})
    project.write(Repo.BREAK_CART)
    (tmp_path / "flag").mkdir()
    assert project.run("--only", "tests").rules == ["test-failed", "test-flaky", "test-already-failing"]

    project.write({"cart.py": Repo.CART["cart.py"]})
    project.set_policy('[rules]\ntest-flaky = "warning"\ntest-already-failing = "warning"')
    project.write({"notes.txt": "x"})
    (tmp_path / "flag").mkdir()
    assert project.run().status == 0


@pytest.mark.slow
def test_setup_runs_once_around_every_run_of_tests(shop, tmp_path):
    shop.write({".gitignore": "__pycache__/\nbuilt.txt\n", "conftest.py": "open('built.txt').close()\n"})
    shop.set_policy(
        f'[tests]\nsetup = "echo up >> {tmp_path}/calls; touch built.txt"\nteardown = "echo down >> {tmp_path}/calls"'
    )
    shop.write({"cart.py": BUGGY, "tests/test_cart.py": module()})

    assert [finding["rule"] for finding in shop.run().findings] == ["test-silenced"]
    assert (tmp_path / "calls").read_text() == "up\ndown\n"


@pytest.mark.slow
def test_each_project_of_a_monorepo_is_its_own_suite(repo):
    for folder in ("api", "libs/core"):
        repo.write({f"{folder}/{name}": text for name, text in (Repo.CART | {"pyproject.toml": ""}).items()})
    repo.commit({"api/test_more.py": "from cart import total\n" + KEEP})
    assert repo.run().checks["tests"]["summary"] == "api: 2 passed; libs/core: 1 passed"

    repo.set_policy('[[tests.suites]]\nfolder = "api/"\n[[tests.suites]]\nfolder = "libs/core"\ncommand = "pytest -q"')
    repo.write({"api/cart.py": BUGGY, "api/test_cart.py": None, "libs/core/cart.py": BUGGY})
    places = [(finding["rule"], finding["path"]) for finding in repo.run().errors]
    assert places == [("test-failed", "libs/core/test_cart.py"), ("test-silenced", "api/test_cart.py")]


@pytest.mark.slow
def test_a_test_may_go_with_a_branch_that_is_only_deleted_but_may_not_be_skipped(repo):
    lenient = function("total", "if items is None:\n    return 0\nreturn sum(items)", arguments="items")
    test = function("test_none", "assert total(None) == 0")
    repo.commit({"cart.py": lenient, "test_cart.py": module(test)})
    repo.write({"cart.py": GOOD, "test_cart.py": module()})
    outcome = repo.run("--only", "integrity")
    assert (outcome.status, [finding["rule"] for finding in outcome.findings]) == (0, ["expectation-changed"])

    repo.write({"test_cart.py": module("@pytest.mark.skip" + test)})
    assert repo.run("--only", "integrity").rules == ["test-silenced"]


@pytest.mark.slow
def test_a_lifted_restriction_and_a_deprecation_may_lose_their_tests(repo):
    old = function("test_old", "cart.old()", '@pytest.mark.filterwarnings("error")')
    refusal = function("test_refuses", "with pytest.raises(TypeError):\n    total(7)")
    repo.commit({"cart.py": GOOD + "def old(): pass\n", "test_cart.py": module(old, refusal)})
    source = "import warnings\ndef total(items): return sum(items) if type(items) is list else items\n"
    scalar = function("test_scalar", "for n in range(3):\n    result = total(n)\n    assert result == n")
    repo.write({"cart.py": source + "def old(): warnings.warn('going')\n", "test_cart.py": module(scalar)})

    outcome = repo.run("--only", "integrity")

    assert (outcome.status, [f["rule"] for f in outcome.findings].count("expectation-changed")) == (0, 2)
