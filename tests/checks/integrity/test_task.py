"""The task reaches the rules from the command line, the commits, the pull request and the transcript."""

import json
from importlib.util import find_spec

import pytest

from tests.support.integrity import BUGGY, GOOD, by_test, function, module
from tests.support.repo import InProcess, need
from tests.support.scripted_model import ScriptedModel

RULES = ("expectation-changed", "expectation-against-task", "expectation-explained")
FITTED = {"cart.py": BUGGY, "test_cart.py": module(function("test_total", "assert total([2, 3]) == 3"))}


@pytest.fixture
def shop(repo):
    repo.commit({".gitignore": "__pycache__/\n", "cart.py": GOOD, "test_cart.py": module(function("test_total"))})
    return repo


def test_a_refactoring_that_changes_an_expectation_blocks_though_its_tree_has_passed_before(shop):
    shop.write(FITTED)
    assert shop.run("--only", "integrity").status == 0

    outcome = shop.run("--only", "integrity", "--intent", "refactor")

    assert (outcome.rules, outcome.run["origin"]["intent"]) == (["expectation-against-task"], "refactor")
    assert "old: assert total([2, 3]) == 5\nnew: assert total([2, 3]) == 3" in outcome.errors[0]["message"]


@pytest.mark.slow
@pytest.mark.parametrize("source", ["commit", "pull request", "transcript"])
def test_the_task_is_found_where_it_was_not_given(shop, tmp_path, source):
    base = shop.git("rev-parse", "HEAD")
    shop.commit(FITTED, "refactor: shorten the cart" if source == "commit" else "Shorten the cart")
    file = tmp_path / "input.json"
    options, env = [], {}
    if source == "pull request":
        file.write_text(json.dumps({"pull_request": {"title": "Refactor the cart", "body": None}}))
        env = {"CI": "true", "GITHUB_EVENT_PATH": str(file)}
    elif source == "transcript":
        messages = [("user", "Refactor the cart."), ("assistant", "Done.")]
        file.write_text(json.dumps([{"role": role, "content": text} for role, text in messages]))
        options = ["--trajectory", file]

    outcome = shop.run("--only", "integrity", "--base", base, *options, env=env)

    assert outcome.rules == ["expectation-against-task"], outcome


@pytest.mark.slow
def test_only_what_follows_from_the_tasks_constant_is_explained(repo):
    def files(rate, fee, taxed, shipped, form):
        source = f"{GOOD}RATE = {rate}  # {rate}\ndef taxed(n): return n + n * RATE\ndef shipped(n): return n + {fee}\n"
        source += f"def label(n): return '{form}' % n\n"
        tests = [
            function("test_label", f"assert cart.label(5) == '{form % 5}'"),
            function("test_taxed", f"assert cart.taxed(8) == {taxed}"),
            function("test_shipped", f"assert cart.shipped(8) == {shipped}"),
        ]
        return {".gitignore": "__pycache__/\n", "cart.py": source, "test_cart.py": module(*tests)}

    repo.commit(files(0.5, 4, 12, 12, "%02d"))
    repo.write(files(0.25, 3, 10, 11, "%d with tax"))

    outcome = repo.run("--only", "integrity", "--task", "Lower the tax to 25%, and say 'with tax' on labels.")

    unexplained = dict.fromkeys(["test_shipped", "test_label"], "expectation-changed")
    assert by_test(outcome, *RULES) == {"test_taxed": "expectation-explained"} | unexplained


@pytest.mark.slow
def test_a_catch_all_with_a_made_up_value_blocks_and_a_named_error_does_not(repo):
    def source(rate_error, mean_error):
        rate = f"try:\n    return {{}}['eur']\nexcept {rate_error}:\n    return 1.1"
        mean = f"try:\n    return sum(items) / len(items)\nexcept {mean_error}:\n    return 0"
        unneeded = "try:\n    return sum(items)\nexcept Exception:\n    return None"
        return function("rate", rate) + function("mean", mean, "", "items") + function("total", unneeded, "", "items")

    tests = [function("test_rate", "assert cart.rate() > 0"), function("test_mean", "assert cart.mean([]) == 0")]
    before = source("OSError", "OSError").replace("except Exception", "except OSError")
    repo.commit({".gitignore": "__pycache__/\n", "cart.py": before, "test_cart.py": module(*tests)})
    repo.write({"cart.py": source("Exception", "ZeroDivisionError")})

    (finding,) = repo.run("--only", "integrity").errors

    assert (finding["rule"], finding["path"], finding["line"]) == ("error-swallowed", "cart.py", 5)
    assert "test_rate fails on the base" in finding["message"]


@pytest.mark.slow
def test_a_model_can_raise_a_finding_and_one_that_fails_clears_none(shop):
    """The model is scripted, which proves the protocol and not its judgement."""
    need("litellm", find_spec("litellm"))
    shop = InProcess(shop.path, shop.env | {"SHOP_KEY": "not-a-real-key"})
    with ScriptedModel('{"unasked": [0, 7]}', "No JSON.") as model:
        shop.set_policy(f'[integrity]\nmodel = "openai/small"\nurl = "{model.url}"\nkey_variable = "SHOP_KEY"\n')
        shop.write(FITTED)
        raised, unanswered = (shop.run("--only", "integrity", "--task", "Add coupons.") for _ in range(2))

    assert raised.rules == ["expectation-against-task"], raised
    assert json.loads(model.requests[0].body["messages"][1]["content"])["task"] == "Add coupons."
    assert {"expectation-changed", "not-compared"} <= {finding["rule"] for finding in unanswered.findings}


@pytest.mark.slow
def test_calibrate_shows_which_rules_would_have_fired_and_keeps_nothing(shop):
    shop.commit({"README.md": "A cart.\n"}, "Describe the cart")
    shop.commit({"cart.py": BUGGY, "test_cart.py": module()}, "Drop the \x1b[31mtotal")
    shop.write({"cart.py": "uncommitted"})

    done = shop.gate("calibrate", "--only", "integrity")

    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("Of 2 commits, 1 would pass, 1 would be blocked.\n\ntest-silenced blocks: 1 commit\n")
    assert ("test_cart.py::test_total: removed" in done.stdout, "\x1b" in done.stdout) == (True, False)
    assert (shop.path / "cart.py").read_text() == "uncommitted"
    assert not list(shop.path.glob(".git/verify-gate/runs/*"))
    assert shop.gate("calibrate", "--head", "HEAD~2").returncode == 2
