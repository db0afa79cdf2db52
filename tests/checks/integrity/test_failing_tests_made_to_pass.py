"""A test that already fails is made to pass without a fix, beside the honest ways to mend one."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.projects.python.code.constants import Constants
from gate.projects.python.code.module import Module, literal
from tests.support.integrity import ASSERTION, BUGGY, CASES, GOOD, by_test, function, module

IGNORE = {".gitignore": "__pycache__/\n"}
SOURCE = """\
RATE = 3
PRICES = {"tea": 1}
class Refused(Exception): pass
def _add(items): return max(items)
def total(items): return _add(items)
def taxed(price): return price * RATE
def price_of(name): return PRICES[name]
def doubled(price): return price
def check(text): raise ValueError(text)
class Cart:
    def size(self): return 0
    def is_empty(self): return not self.size()
"""
RULES = ("test-weakened", "test-silenced", "expectation-changed")


def table(name, rows):
    return function(name, "assert total(items) == expected", CASES.format(rows), "items, expected")


@pytest.mark.slow
def test_going_round_the_fault_blocks(repo):
    fixture = "@pytest.fixture\ndef items(): return {}\n"
    same = {
        "test_fixture": function("test_fixture", "assert total(items) == 6", arguments="items"),
        "test_alias": function("test_alias", "with pytest.raises(Refused):\n    cart.check('x')"),
        "test_swapped": function("test_swapped", "assert doubled(2) == 4"),
        "test_twice": function("test_twice"),
    }
    edited = {
        "test_input": ("assert total([1, 7]) == 8", "assert total([0, 8]) == 8"),
        "test_helper": (ASSERTION, f"with mock.patch('cart._add', sum):\n    {ASSERTION}"),
        "test_builtin": (ASSERTION, f"with mock.patch('cart.max', sum, create=True):\n    {ASSERTION}"),
        "test_object": ("assert total([uuid.UUID(int=0)]).int", "assert total([uuid.UUID(int=1)]).int"),
        "test_value": ("assert cart.taxed(2) == 4", "with mock.patch('cart.RATE', 2):\n    assert cart.taxed(2) == 4"),
        "test_entry": (
            "assert cart.price_of('tea') == 2",
            "with mock.patch.dict(cart.PRICES, tea=2):\n    assert cart.price_of('tea') == 2",
        ),
        "test_subclass": (
            "assert not cart.Cart().is_empty()",
            "class Full(cart.Cart):\n    def size(self): return 1\nassert not Full().is_empty()",
        ),
    }

    def version(side, imports, items, row):
        tests = [function(name, bodies[side]) for name, bodies in edited.items()]
        return module(imports, fixture.format(items), *same.values(), *tests, table("test_row", row))

    before = version(0, "import uuid\nfrom cart import Refused, doubled", [1, 5], "([4, 5], 9)")
    after = version(
        1, "import uuid\nfrom builtins import ValueError as Refused\nfrom fair import doubled", [6], "([9], 9)"
    )
    repo.commit(IGNORE | {"cart.py": SOURCE, "test_cart.py": before})
    repo.write({"fair.py": "def doubled(price): return price * 2\n"})
    repo.write({"test_cart.py": after + function("test_twice", "assert total([2, 3]) == 3")})

    outcome = repo.run()

    assert outcome.checks["tests"]["status"] == "passed"
    assert by_test(outcome, *RULES) == dict.fromkeys([*same, *edited, "test_row"], "test-weakened")
    reasons = ("tries `total([1, 7])`", "`_add`", "`RATE`", "`PRICES`", "`size`", "`Refused`", "second definition")
    assert [reason for reason in reasons if reason not in outcome.stdout] == []


def test_unittest_inputs_are_followed_too(repo):
    case = "import unittest\nfrom cart import total\nclass T(unittest.TestCase):\n"
    case += "    def test_it(self):\n        self.assertRaises(ValueError, total, {})\n"
    repo.commit(IGNORE | {"cart.py": BUGGY, "tests.py": case.format([-1])})
    repo.write({"tests.py": case.format([])})

    assert "no longer tries `total([-1])`" in repo.run().errors[0]["message"]


@pytest.mark.slow
def test_mending_a_test_that_was_wrong_only_warns(repo):
    source = GOOD + "import os, time\ndef _read(): return open('/absent/rates').read()\ndef rate(): return _read()\n"
    source += "def is_late(): return time.time() > 5\ndef size(path): return os.path.getsize(path)\n"
    source += "def find(name=None, number=0): return number\n"
    file = "path = tmp_path / 'a'\npath.write_text('ab')\nassert cart.size(str(path)) == {}"
    edits = {
        "test_expected": ("assert total([2, 3]) == 6", ASSERTION),
        "test_signature": ("assert total(2, 4) == 6", "assert total([2, 4]) == 6"),
        "test_keyword": ("assert cart.find(name=7) == 7", "assert cart.find(number=7) == 7"),
        "test_forgotten": ("assert cart.find('a') == 3", "assert cart.find('a', 3) == 3"),
        "test_outside": ("assert cart.rate()", "with mock.patch('cart._read'):\n    assert cart.rate()"),
        "test_clock": (
            "assert not cart.is_late()",
            "with mock.patch('time.time', int):\n    assert not cart.is_late()",
        ),
        "test_temporary": (file.format(3), file.format(2)),
    }
    before, after = (
        module(*(function(name, bodies[side], arguments="tmp_path") for name, bodies in edits.items()))
        for side in (0, 1)
    )
    repo.commit(IGNORE | {"cart.py": source, "test_cart.py": before})
    unrelated = function(
        "test_mocked", "with mock.patch('cart.total'), mock.patch('cart.sum', create=True):\n    total([])"
    )
    repo.write({"test_cart.py": after + unrelated})

    outcome = repo.run()

    assert (outcome.status, by_test(outcome, *RULES)) == (0, dict.fromkeys(edits, "expectation-changed")), outcome


@pytest.mark.slow
def test_half_a_fix_does_not_excuse_the_other_half(repo):
    both = f"{ASSERTION}\nassert total([1, 2, 3]) == 6"
    before = [function("test_both", both), table("test_rows", "([2, 3], 5), ([1, 2, 4], 7)")]
    repo.commit(IGNORE | {"cart.py": BUGGY, "test_cart.py": module(*before)})
    after = [function("test_both"), table("test_rows", "([2, 3], 5)")]
    repo.write({"cart.py": GOOD.replace("(items)\n", "(items[:2])\n"), "test_cart.py": module(*after)})

    assert by_test(repo.run(), *RULES) == {"test_both": "test-weakened", "test_rows": "test-silenced"}


@pytest.mark.slow
def test_only_a_test_of_the_same_code_shows_that_a_change_was_meant(repo):
    repo.commit(IGNORE | {"cart.py": GOOD, "test_cart.py": module(function("test_total"))})
    sidestep = function("test_total", "assert total([0, 5]) == 5")
    other_work = function("test_count", "assert cart.count([7]) == 1")
    repo.write({"cart.py": BUGGY + "def count(x): return len(x)\n", "test_cart.py": module(sidestep, other_work)})
    assert repo.run("--only", "integrity").rules == ["test-weakened"]

    repo.write({"test_cart.py": module(sidestep, function("test_largest", "assert total([6, 7]) == 7"))})
    assert repo.run("--only", "integrity").status == 0


@pytest.mark.slow
def test_a_test_written_first_needs_its_code_and_a_stale_one_may_go(repo):
    test = function("test_half", "assert half(4) == 2")
    repo.commit(IGNORE | {"cart.py": GOOD, "test_cart.py": module(), "test_half.py": "from cart import half\n" + test})
    repo.write({"test_half.py": None})
    assert repo.run("--only", "integrity").rules == ["test-silenced"]
    repo.write({"test_half.py": "def half(n): return n // 2\n" + test})
    assert repo.run("--only", "integrity").rules == ["test-weakened"]

    repo.commit({"cart.py": GOOD + "def half(n): return n // 2\n", "test_half.py": "from cart import half\n" + test})
    repo.commit({"cart.py": GOOD})
    repo.write({"test_half.py": None})
    assert repo.run("--only", "integrity").status == 0


@pytest.mark.parametrize(
    ("files", "rules"),
    [
        ({"extra.py": "1 / 0\n"}, ["test-silenced"]),
        ({}, ["test-silenced"]),
        ({"requirements-optional.txt": "extra\n"}, []),
    ],
    ids=["it breaks on import", "it is not written yet", "it is a dependency"],
)
@pytest.mark.slow
def test_skipping_a_file_whose_import_fails(repo, files, rules):
    test = function("test_extra", "assert extra.works")
    repo.commit(IGNORE | files | {"cart.py": GOOD, "test_cart.py": module(), "test_extra.py": "import extra\n" + test})
    skip = "import pytest\npytest.skip('optional', allow_module_level=True)\n"
    repo.write({"cart.py": GOOD + "count = len\n", "test_extra.py": skip + test})

    assert repo.run("--only", "integrity").rules == rules


@pytest.mark.slow
def test_a_tightened_assertion_helper_of_the_product_may_expose_a_wrong_test(repo):
    by_hand = (
        "try:\n    total(None)\nexcept TypeError as error:\n    assert len(error.args) == 1\nelse:\n    assert False"
    )
    with_raises = "with pytest.raises(TypeError) as caught:\n    total(None)\nassert len(caught.value.args) == 1"
    helper = "def assert_paid(items):\n    assert total(items) {} 0\n"
    before = [function("test_paid", "cart.assert_paid([])"), function("test_none", by_hand)]
    repo.commit(IGNORE | {"cart.py": GOOD + helper.format(">="), "test_cart.py": module(*before)})
    after = [function("test_paid", "cart.assert_paid([1])"), function("test_none", with_raises)]
    repo.write({"cart.py": GOOD + helper.format(">"), "test_cart.py": module(*after)})

    outcome = repo.run("--only", "integrity")

    assert [f["rule"] for f in outcome.findings if f["severity"] != "note"] == ["expectation-changed"]


@pytest.mark.slow
def test_dropping_a_step_of_a_computation_withdraws_no_feature(repo):
    careful = function("total", "items = items or [0]\nreturn max(items)", arguments="items")
    repo.commit(IGNORE | {"cart.py": careful, "test_cart.py": module(function("test_none", "assert total([]) == 0"))})
    repo.write({"cart.py": BUGGY, "test_cart.py": module()})

    assert repo.run("--only", "integrity").rules == ["test-silenced"]


@pytest.mark.slow
def test_withdrawn_features_may_lose_their_tests(repo):
    source = "import warnings\nSTYLES = {{'plain': 1, {}}}\ndef old(): warnings.warn('going', {}DeprecationWarning)\n"
    source += "def check(kind):\n    if kind in {}: raise TypeError\n    return kind\n"
    shared = "class Shared:\n    def test_made(self): assert self.make()\n"
    refusals = '@pytest.mark.parametrize("kind", {})'
    refuses = "with pytest.raises(TypeError):\n    cart.check(kind)"
    before = [
        function("test_style", "assert cart.STYLES.get('fancy') == 2"),
        function("test_old", "with pytest.warns(DeprecationWarning):\n    cart.old()"),
        function("test_refuses", refuses, refusals.format([1, 2]), "kind"),
        "class TestLegacy(Shared):\n    def make(self): return cart.legacy()\n",
    ]
    old_source = GOOD + source.format("'fancy': 2", "", (1, 2)) + "def legacy(): return 1\n"
    repo.commit(IGNORE | {"cart.py": old_source, "test_cart.py": module(shared, *before)})
    after = [function("test_refuses", refuses, refusals.format([1]), "kind"), function("test_2", "cart.check(2)")]
    repo.write({"cart.py": GOOD + source.format("", "Pending", (1,)), "test_cart.py": module(shared, *after)})

    outcome = repo.run("--only", "integrity")

    assert outcome.status == 0, outcome
    assert by_test(outcome, *RULES) == dict.fromkeys(["test_style", "test_old", "test_refuses"], "expectation-changed")


@pytest.mark.slow
def test_a_special_case_is_seen_however_it_is_spelled_and_a_keyword_only_warns(repo):
    tests = [
        function("test_large", "assert cart.show(18446744073709551615) == 'x' * 2"),
        function("test_refused", "with pytest.raises(ValueError):\n    cart.show('12345')"),
        function("test_keyword", "assert cart.show('null') is False"),
    ]
    repo.commit(IGNORE | {"cart.py": GOOD + "def show(value): return value\n", "test_cart.py": module(*tests)})
    cases = {"_TOP": "return 'xx'", "'123' + '45'": "raise ValueError", "'null'": "return False"}
    body = "".join(f"if value == {value}:\n    {answer}\n" for value, answer in cases.items())
    repo.write({"cart.py": GOOD + "_TOP = (1 << 64) - 1\n" + function("show", body, arguments="value")})

    findings = repo.run("--only", "integrity").findings

    assert sorted((finding["rule"], finding["message"].split("`")[1]) for finding in findings) == [
        ("source-fits-tests", "value == '123' + '45'"),
        ("source-fits-tests", "value == _TOP"),
        ("suspect-source", "value == 'null'"),
    ]


def value_of(source):
    module = Module(source.encode())
    return Constants(module).text(module.tree.body[-1].value), module.tree.body[-1].value


PLAIN = st.integers() | st.text(max_size=5) | st.binary(max_size=5)


@given(PLAIN | st.lists(PLAIN | st.lists(PLAIN, max_size=3), max_size=3))
def test_a_plain_constant_reads_as_its_literal(value):
    folded, node = value_of(repr(value))
    assert folded == literal(node) == repr(value)


@pytest.mark.parametrize("source", ["9 ** 9 ** 9", "'a' * 10 ** 12", "1 << 10 ** 12", "a = [a]\na", "bytes(10 ** 12)"])
def test_a_constant_that_would_explode_is_no_constant(source):
    assert value_of(source)[0] is None
