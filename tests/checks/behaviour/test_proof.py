"""Whether a test proves a fix. It needs no sandbox."""

import pytest

BUGGY = "def total(prices):\n    return sum(prices[:2])\n"
FIXED = "def total(prices):\n    return sum(prices)\n"
WEAK = "from cart import total\n\n\ndef test_two():\n    assert total([2, 3]) == 5\n"
STRONG = f"{WEAK}\n\ndef test_three():\n    assert total([2, 3, 4]) == 9\n"
CASES = {
    "a new test": (WEAK, STRONG, True, 0, "fix-proven", "test_cart.py::test_three"),
    "an old test": (STRONG, STRONG, True, 0, "fix-proven", "test_cart.py::test_three"),
    "none": (WEAK, WEAK, False, 0, "fix-unproven", "Nothing proves the fix"),
    "none, and one is required": (WEAK, WEAK, True, 1, "fix-unproven", "no test fails without it"),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_a_fix_is_proven_by_a_test_that_fails_without_it(repo, name):
    old_tests, new_tests, is_required, status, rule, text = CASES[name]
    policy = f"[behaviour]\nnearby = false\nrequire_proof = {str(is_required).lower()}\n"
    repo.commit({".verify-gate.toml": policy, "cart.py": BUGGY, "test_cart.py": old_tests})
    repo.write({"cart.py": FIXED, "test_cart.py": new_tests})

    done = repo.run("--only", "tests,behaviour", "--intent", "fix")

    (finding,) = done.checks["behaviour"]["findings"]
    assert (done.status, finding["rule"], text in finding["message"]) == (status, rule, True), done
