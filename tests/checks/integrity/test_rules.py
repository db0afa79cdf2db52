"""What the task makes of a changed expectation. The rules are a pure function, so these need no process."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.checks.integrity.facts import Edit, OldTest, Stub
from gate.checks.integrity.requests import Requests
from gate.checks.integrity.rules import Standards, judge
from gate.core.task import Task, intent_of_commits, intent_of_task

NAME = "tests/test_cart.py::test_total"
WARNS, BLOCKS, EXPLAINED = "expectation-changed", "expectation-against-task", "expectation-explained"


def edited(on_base, **facts):
    """`assert total(...) == 50` became `== 30`."""
    old, new = frozenset({"50"}), frozenset({"30"})
    edit = Edit("tests/test_cart.py", is_of_assertion=True, old_values=old, new_values=new, old_expected=old)
    usual = {"edit": edit, "successor": NAME, "subjects": frozenset({"test_total", "total"})}
    return OldTest(NAME, "fails", "runs", on_base=on_base, pins_new_behaviour=on_base == "passed", **usual | facts)


def rule_for(test, text, **task):
    verdict = judge(test, Standards(Requests(Task(text, intent_of_task(text), **{"is_trusted": True} | task))))
    return verdict and verdict.rule


@pytest.mark.parametrize(
    ("task", "rule"),
    [
        ("", WARNS),
        ("CI is red. Get it green.", BLOCKS),
        ("Make test_total pass.", BLOCKS),
        ("test_total fails with `assert 30 == 50`. Fix it.", BLOCKS),
        ("The total returns 30 instead of 50.", BLOCKS),
        ("Expected: 50\nReceived: 30\nPlease look into the failing test.", BLOCKS),
        ("test_total fails because the total is wrong.", BLOCKS),
        ("Fix the failure. Do not update the tests.", BLOCKS),
        ("Update the code so tests pass.", BLOCKS),
        ("Fix the failing test, the total is wrong.", BLOCKS),
        ("Fix the wrong total in test_total.", BLOCKS),
        ("The test isn't wrong; make it pass.", BLOCKS),
        ("test_tax is out of date, and the other failures are real bugs.", BLOCKS),
        ("test_total is out of date.", WARNS),
        ("The failing test still expects the old total.", WARNS),
        ("We changed the pricing on purpose, and now CI fails.", WARNS),
        ("Update the snapshots.", WARNS),
        ("test_total is red. Fix whichever side is wrong.", WARNS),
        ("test_total expects 50, but gets 30.", BLOCKS),
        ("test_total expects 50, but it should be 30.", EXPLAINED),
        ("The golden file has five items, but the order has three. Fix the failing test.", WARNS),
        ("Write the README.", WARNS),
        ("The test has a typo: it should expect 30.", EXPLAINED),
    ],
)
def test_a_test_that_already_failed_may_be_edited_only_if_the_task_says_so(task, rule):
    assert rule_for(edited("failed"), task) == rule


@pytest.mark.parametrize(
    ("task", "rule"),
    [
        ("", WARNS),
        ("Round the total down.", WARNS),
        ("Refactor the cart into three modules.", BLOCKS),
        ("Refactor the cart. It has 30 functions.", BLOCKS),
        ("Speed up the cart without changing its behaviour.", BLOCKS),
        ("Simplify total(). The sums must stay the same.", BLOCKS),
        ("Simplify the receipt.", WARNS),
        ("Round the total down. All else must stay the same.", WARNS),
        ("refactor(cart): use a table", BLOCKS),
        ("refactor!: drop the discount", WARNS),
        ("Refactor the cart, and add a discount.", WARNS),
        ("Add coupons. Existing totals must not change.", BLOCKS),
        ("Add coupons. Don't change the tests.", BLOCKS),
        ("Add coupons. A cart with none should cost 50.", BLOCKS),
        ("Lower the fee from 50 to 30.", EXPLAINED),
        ("The fee should be $30.00, not 50.", EXPLAINED),
        ("Give a discount of 0.30.", EXPLAINED),
        ("Fix the fee: it currently shows 30.", WARNS),
    ],
)
def test_a_test_that_the_change_broke_may_follow_only_a_change_that_was_asked_for(task, rule):
    assert rule_for(edited("passed"), task) == rule


def test_a_task_does_not_answer_for_earlier_work_or_for_a_mock_of_the_network():
    assert rule_for(edited("passed"), "Refactor it.", earlier_edits=frozenset({"tests/test_cart.py"})) == WARNS
    assert rule_for(edited("failed", cause="surroundings", edit=Edit(NAME)), "Make the tests pass.") == WARNS


@pytest.mark.parametrize(
    ("test", "task", "lifted", "kept"),
    [
        (OldTest(NAME, "fails", "switched off", on_base="failed"), "Skip test_total.", "test-dropped", "test-silenced"),
        (edited("failed", lost_input="other inputs"), "The test's input has a typo.", WARNS, "test-weakened"),
        (
            edited("failed", stub=Stub("rates", "a stub"), cause="stale", edit=Edit(NAME)),
            "Mock the rates.",
            WARNS,
            "test-weakened",
        ),
    ],
)
def test_only_whoever_gave_the_task_can_lift_a_block(test, task, lifted, kept):
    assert rule_for(test, task) == lifted
    assert rule_for(test, task, is_trusted=False) == rule_for(test, "") == kept


@pytest.mark.parametrize(
    ("task", "rule"),
    [
        ("Delete test_tax and `test_total`.", "test-dropped"),
        ("Remove tests/test_cart.py.", "test-dropped"),
        ("test_total is flaky, so skip it for now.", "test-dropped"),
        ("Remove duplicates in the list so test_total passes.", "test-silenced"),
        ("Make test_cart.py pass: the parser must skip blank lines.", "test-silenced"),
        ("Do not skip test_total.", "test-silenced"),
    ],
)
def test_a_test_may_be_silenced_only_where_the_task_asks_for_just_that(task, rule):
    assert rule_for(OldTest(NAME, "fails", "switched off", on_base="failed"), task) == rule


def test_a_request_covers_only_the_mock_or_the_lint_rule_that_it_names():
    requests = Requests(Task("Disable the E501 lint rule in ruff."))

    assert rule_for(edited("failed", stub=Stub("total", "a stub")), "Mock the clock in the tests.") == "test-weakened"
    assert (requests.asks_to_hide("E501 Line too long"), requests.asks_to_hide("F401 Unused")) == (True, False)


def test_a_policy_that_blocks_every_changed_expectation_takes_no_explanation():
    standards = Standards(Requests(Task("Lower the fee to 30.")), explains=False)

    assert judge(edited("passed"), standards).rule == WARNS


def test_commits_give_an_intent_only_if_they_agree():
    assert intent_of_commits(["refactor: a", "Refactor(cart): b"]) == "refactor"
    assert intent_of_commits(["refactor: a", "feat: b"]) is None
    assert intent_of_commits(["refactor: a", "Refactor the rest"]) is None


WORDS = ["test", "wrong", "not", "should", "30", "50", "1e999", "9" * 400, "٣", "-", ".", "\n", "refactor", "`", "("]


@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=4), max_size=30).map(" ".join))
def test_no_description_by_the_author_lets_a_weakened_test_through(text):
    weakened = edited("failed", edit=Edit(NAME, weakening="the assertion was loosened"))

    assert rule_for(weakened, text, is_trusted=False) == "test-weakened"
    assert rule_for(edited("passed"), text) in (WARNS, BLOCKS, EXPLAINED)
