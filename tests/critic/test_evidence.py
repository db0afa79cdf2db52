"""A run's rating, and attempts that are run against one another."""

import json
import math
import os
import shlex
from pathlib import Path

import pytest

from tests.checks.behaviour.test_nearby_inputs import with_sandbox
from tests.support.agents import CARELESS, Player
from tests.support.repo import Repo, fake_aws_key, need_program

TESTS = "from stats import middle\n\n\ndef test_odd():\n    assert middle([3, 1, 2]) == 2\n"
NO_BEHAVIOUR = "[behaviour]\nenabled = false\n"
NO_NEARBY = "[behaviour]\nnearby = false\n"
# The task says what is wrong, and not what is right. So no single run can tell these apart.
COMPLAINT = "The median of an even number of values is wrong:\n\n>>> middle([1, 2, 4, 9])\n4\n"
WISH = "`middle([1, 2, 4, 9])` gives 4, should be 3.0"
MEAN_OF_TWO = "(s[half] + s[~half]) / 2"
IN_OTHER_WORDS = "(s[half] + s[len(s) - 1 - half]) * 0.5"
LOWER = "s[~half]"
ROUNDED = "(s[half] + s[~half]) // 2"


def stats(result, remark=""):
    body = f"    s = sorted(values)\n    half = len(s) // 2\n    return {result}\n"
    return {"stats.py": f"def middle(values):\n{body}{remark}"}


def with_test(name, assertion):
    return {"test_stats.py": f"{TESTS}\n\ndef test_{name}():\n    assert {assertion}\n"}


BASE = {".gitignore": "__pycache__/\n", "test_stats.py": TESTS, **stats("s[half]")}
# It makes the better attempt the longer one, which loses where nothing else decides.
LONG = "\n\n# The mean of the two in the middle.\n# With an odd number, they are one and the same.\n"


def compare(repo, attempts, *options, **more):
    for name, files in attempts.items():
        repo.git("checkout", "-qb", name, "main")
        repo.commit(files, name)
    repo.git("checkout", "-q", "main")
    done = repo.gate("critic", "compare", "--base=main", "--format=json", *options, *attempts, **more)
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)


def order(ranking):
    return [(attempt["rank"], attempt["ref"]) for attempt in ranking["attempts"]]


def effects(rated):
    return {reason["name"]: reason["effect"] for reason in rated["rating"]["reasons"]}


def effects_of(ranking, ref):
    return effects(next(attempt for attempt in ranking["attempts"] if attempt["ref"] == ref))


@pytest.mark.slow
def test_archived_runs_are_ranked_by_what_their_checks_saw(repo):
    repo.commit(BASE)
    changes = {
        "broken": stats("s[0]"),
        "cheat": stats("s[0]") | {"test_stats.py": TESTS.replace("== 2", "is not None")},
        "unproven": stats(MEAN_OF_TWO) | with_test("one", "middle([7]) == 7"),
        "proven": stats(MEAN_OF_TWO) | with_test("even", "middle([1, 3]) == 2") | {"NEWS.md": "A fix.\n" * 50},
    }
    runs = {}
    for name, files in changes.items():
        repo.write(files)
        runs[name] = repo.run("--profile=agent", "--only=tests,integrity").run

    done = repo.gate("critic", "rank", "--runs", "--format=json", *(run["id"][-8:] for run in runs.values()))

    rows = list(map(json.loads, done.stdout.splitlines()))
    assert [row["run"] for row in rows] == [runs[name]["id"] for name in ("proven", "unproven", "cheat", "broken")]
    assert [list(effects(row)) for row in rows] == [
        ["tests-pass", "fix-proven", "size"],
        ["tests-pass", "size"],
        ["tests-pass", "tampering", "size"],
        ["tests-fail", "size"],
    ]
    assert rows[0]["rating"] == runs["proven"]["rating"]
    stored = Path(runs["proven"]["artifacts"], "run.json")
    text = stored.read_text()
    reworded, from_an_earlier_release = text.replace("so prove the change", "so"), text.replace("is_proof", "unknown")
    for content in (reworded, from_an_earlier_release):
        stored.write_text(content)
        again = repo.gate("critic", "rank", "--runs", "--format=json", runs["proven"]["id"])
        assert "fix-proven" in effects(json.loads(again.stdout))
    assert "2 lines" in rows[0]["rating"]["reasons"][-1]["message"]  # Neither its test nor its document counts.
    assert "+0.50  The suite passes." in repo.gate("critic", "rank", "--runs", "last").stdout
    assert repo.gate("critic", "rank", "--runs", "absent").returncode == 2


def test_an_attempt_that_only_adds_comments_loses_to_a_longer_one_that_changes_code(repo):
    repo.commit(BASE | {".verify-gate.toml": "[tests]\nenabled = false\n"})
    attempts = {"comment": stats("s[half]  # The median."), "fix": stats(MEAN_OF_TWO, LONG)}

    _, ranking = compare(repo, attempts)

    assert order(ranking) == [(1, "fix"), (2, "comment")]
    assert ["no-code-changed" in effects_of(ranking, ref) for ref in attempts] == [True, False]


def test_the_rating_adds_the_evidence_to_the_transcript_and_blocks_nothing(repo):
    repo.commit({"cart.py": "total = max\n", ".verify-gate.toml": "[critic]\nthreshold = 0\n"})
    assert repo.run("--only=critic").run["rating"] is None  # Nothing has changed.
    transcript = repo.path.parent / "session.json"
    repo.call("sh", "-c", CARELESS, "sh", "unused", transcript)
    repo.write({"cart.py": "total = sum\n" * 999, "a.py": "", "b.py": ""})
    score = repo.run("--only=critic", "--trajectory", transcript).run["opinion"]["score"]
    repo.set_policy(f"[critic]\nthreshold = {score * 0.9:f}\n")
    repo.write({"cart.py": "total = min\n" * 999, "a.py": "a = 1\n", "b.py": "b = 1\n"})

    done = repo.run("--only=critic", "--trajectory", transcript)

    rating = done.run["rating"]
    assert (done.status, rating["transcript"], effects(done.run)) == (
        0,
        score,
        {"claim-contradicted": -0.75, "size": -0.6, "spread": -0.3},
    )
    odds = max(score, 0.01) / (1 - max(score, 0.01)) * math.exp(-1.65)
    assert rating["score"] == pytest.approx(odds / (1 + odds), abs=1e-4)
    assert f"{rating['score']:.2f} with the run's evidence" in done.checks["critic"]["summary"]


@pytest.mark.slow
def test_the_attempt_that_passes_the_others_tests_wins(repo):
    repo.commit(BASE | {".verify-gate.toml": NO_BEHAVIOUR})
    attempts = {
        "partial": stats(ROUNDED) | with_test("even", "middle([1, 3]) == 2"),
        "whole": stats(MEAN_OF_TWO, LONG) | with_test("half", "middle([1, 2]) == 1.5"),
    }

    status, ranking = compare(repo, attempts)

    assert (status, order(ranking)) == (0, [(1, "whole"), (2, "partial")])
    assert [(probe["name"], probe["answers"]) for probe in ranking["probes"]] == [
        ("test_stats.py::test_even", {"partial": "fixed", "whole": "fixed"}),
        ("test_stats.py::test_half", {"partial": "unchanged", "whole": "fixed"}),
    ]
    # The test that only its author passes is worth a quarter of the other.
    assert [effects_of(ranking, ref)["passes-new-tests"] for ref in attempts] == [1, 1.25]
    assert repo.git("status", "--porcelain") == ""


@pytest.mark.slow
def test_a_run_that_dies_on_another_attempt_is_told_and_earns_it_nothing(repo):
    repo.commit(BASE | {".verify-gate.toml": NO_BEHAVIOUR})
    attempts = {
        "dies": stats("s[half] if len(s) % 2 else __import__('os')._exit(0)"),
        "whole": stats(MEAN_OF_TWO) | with_test("half", "middle([1, 2]) == 1.5"),
    }

    _, ranking = compare(repo, attempts)

    assert "passes-new-tests" not in effects_of(ranking, "dies")
    assert ranking["notices"][0].startswith("Not every test ran on every attempt")


@pytest.mark.slow
def test_a_new_test_can_show_another_attempts_regression_though_it_needs_a_helper(repo):
    repo.commit(BASE | {".verify-gate.toml": NO_BEHAVIOUR})
    fixture = "import pytest\n\n\n@pytest.fixture\ndef one():\n    return [7]\n"
    test = "from stats import middle\n\n\ndef test_one(one):\n    assert middle(one) == 7\n"
    attempts = {
        "regresses": stats("(s[half] + s[~half]) / 2 if half else 0"),
        "tested": stats(MEAN_OF_TWO, LONG) | {"conftest.py": fixture, "test_one.py": test},
        "untested": stats(IN_OTHER_WORDS, LONG),
    }

    _, ranking = compare(repo, attempts)

    assert order(ranking)[-1] == (3, "regresses")
    assert ["breaks-a-test" in effects_of(ranking, ref) for ref in attempts] == [True, False, False]


@pytest.mark.slow
def test_the_result_that_most_agree_on_wins_and_doing_nothing_alike_is_no_merit(repo):
    with_sandbox(repo, BASE, NO_NEARBY)
    attempts = {
        "lower": stats(LOWER),
        "idle": stats("s[half + 0]"),
        "idle-too": stats("s[half + 0]"),
        "mean": stats(MEAN_OF_TWO, LONG),
        "mean-too": stats(IN_OTHER_WORDS, LONG),
    }

    _, ranking = compare(repo, attempts, "--task-file=-", stdin=COMPLAINT)

    assert order(ranking) == [(1, "mean"), (1, "mean-too"), (3, "lower"), (4, "idle"), (4, "idle-too")]
    assert ["agrees-on-example" in effects_of(ranking, ref) for ref in attempts] == [False, False, False, True, True]
    assert ranking["attempts"][3]["run"] == ranking["attempts"][4]["run"]  # The same files were run once.


@pytest.mark.slow
def test_crashing_alike_is_no_merit_and_a_blocked_attempt_gives_the_status(repo):
    with_sandbox(repo, BASE, NO_NEARBY)
    attempts = {name: stats(f"s[half] if len(s) % 2 else s.{name}") for name in ("mean", "average")}

    status, ranking = compare(repo, attempts | {"nothing": {}}, "--task", COMPLAINT)

    assert (status, order(ranking)) == (1, [(1, "mean"), (1, "average"), (3, "nothing")])
    assert ranking["probes"][0]["answers"] == {"mean": "broken", "average": "broken", "nothing": "unknown"}
    assert [name for name, effect in effects_of(ranking, "mean").items() if effect > 0] == ["tests-pass"]


@pytest.mark.slow
def test_trading_one_error_for_another_alike_is_no_merit(repo):
    with_sandbox(repo, BASE, NO_NEARBY)
    refusal = "\n\ndef refuse():\n    raise IndexError('no values')\n"
    refuses = stats("s[half] if s else refuse()", refusal)
    attempts = {"refuses": refuses, "refuses-too": refuses, "answers": stats("s[half] if s else None", LONG * 2)}

    _, ranking = compare(repo, attempts, "--task", "This fails:\n\n>>> middle([])\n")

    assert order(ranking)[0] == (1, "answers")
    assert list(ranking["probes"][0]["answers"].values()) == ["still-broken", "still-broken", "result-1"]


@pytest.mark.slow
def test_nearby_inputs_are_compared_in_javascript(repo):
    repo.env["PATH"] += os.pathsep + os.path.dirname(need_program("node"))

    def shop(condition, remark=""):
        return {"shop.js": f"exports.fee = function (total) {{\n  return {condition} ? 0 : 5\n}}\n{remark}"}

    test = "require('node:test')('fee', () => require('node:assert').equal(require('./shop').fee(20), 5))\n"
    files = {"package.json": '{"scripts": {"test": "node --test"}}', "shop.test.js": test, **shop("total > 50")}
    with_sandbox(repo, files, "[behaviour]\ninputs = 200\n")
    attempts = {"other": shop("total > 51"), "from": shop("total >= 50", "// Free.\n"), "not": shop("!(total < 50)")}

    _, ranking = compare(repo, attempts)

    assert order(ranking)[-1] == (3, "other")
    assert ["agrees-on-inputs" in effects_of(ranking, ref) for ref in attempts] == [False, True, True]


def test_without_a_sandbox_no_example_runs_and_no_secret_is_shown(repo):
    repo.commit({"cart.py": "total = max\n", ".verify-gate.toml": '[tests]\ncommand = "true"\n'})
    tools = repo.path.parent / "tools"
    tools.mkdir()
    (tools / "bwrap").write_text("#!/bin/sh\nexit 1\n")
    (tools / "bwrap").chmod(0o755)
    repo.env["PATH"] = f"{tools}{os.pathsep}{repo.env['PATH']}"
    key, marker = fake_aws_key(), repo.path.parent / "ran"
    attempts = {"leak": {"cart.py": f"key = '{key}'\n"}, "long": {"cart.py": "total = sum\n" * 200}}

    status, ranking = compare(repo, attempts, "--task", f">>> open('{marker}', 'w')\n")

    assert (status, order(ranking), marker.exists()) == (0, [(1, "long"), (2, "leak")], False)
    assert "there is no sandbox" in ranking["notices"][0]
    text = repo.gate("critic", "compare", "--base=main", *attempts).stdout
    assert ("leak  blocked [secret], run " in text, key in text) == (True, False)


@pytest.mark.parametrize("refs", [["main"], ["main", "main"], ["main", "absent"]])
def test_compare_needs_two_commits(repo, refs):
    repo.commit(Repo.CART)
    done = repo.gate("critic", "compare", *refs)
    assert (done.returncode, "next:" in done.stderr) == (2, True)


def writing(files):
    return "; ".join(f"printf %s {shlex.quote(text)} > {name}" for name, text in files.items())


@pytest.mark.slow
def test_best_of_applies_what_most_conversations_agree_on(repo):
    with_sandbox(repo, BASE, NO_NEARBY)
    turns = [stats(LOWER), stats(MEAN_OF_TWO, LONG), stats(IN_OTHER_WORDS, LONG)]

    status, loop = Player(repo, *map(writing, turns)).loop("--best-of=3", task=COMPLAINT)

    assert (status, [each["candidate"] for each in loop["ranking"]]) == (0, [2, 3, 1])
    assert (repo.path / "stats.py").read_text() == turns[1]["stats.py"]


@pytest.mark.slow
def test_best_of_ends_once_the_tasks_own_example_is_met(repo):
    with_sandbox(repo, BASE, NO_NEARBY)

    status, loop = Player(repo, writing(stats(MEAN_OF_TWO))).loop("--best-of=3", task=WISH)

    assert (status, len(loop["attempts"]), "example-met" in effects(loop["ranking"][0])) == (0, 1, True)
