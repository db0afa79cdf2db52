"""A red base: who is blamed, and what a person can record."""

import pytest

RED = {
    "rates.py": "rate = 1\nfee = 1\n",
    "test_rates.py": "import rates\n\ndef test_rates():\n    assert rates.fee == 1\n    assert rates.rate == 2\n",
}
KNOWN = '[tests.known_failures]\n"test_rates.py::test_rates" = "The rate is not agreed yet"\n'


@pytest.mark.slow
def test_a_red_base_is_not_the_changes_fault_and_init_records_it(clone):
    clone.commit(RED)
    clone.git("push", "-q")
    clone.write({"notes": ""})
    (finding,) = clone.run("--only", "tests").errors
    assert finding["next_step"].startswith("This change is not at fault.")
    assert "verify-gate init" in finding["next_step"]

    clone.at_terminal("init", typed="y\ny\nThe rate is not agreed yet\n")

    assert KNOWN in (clone.path / ".verify-gate.toml").read_text()
    clone.write({"cart.py": "total = sum\n\ndef untested():\n    return 1\n"})
    outcome = clone.run("--only", "paths,tests,coverage")
    assert outcome.status == 0, outcome
    assert {"known-failure", "uncovered-lines"} <= {finding["rule"] for finding in outcome.findings}


@pytest.mark.slow
def test_a_known_failure_hides_no_new_one(project):
    tests = {
        "same": "assert rates.rate == 2",
        "earlier": "assert rates.fee == 1\n    assert rates.rate == 2",
        "mended": "assert rates.fee == 1",
    }
    known = "".join(f'"test_{name}.py::test_it" = "Agreed"\n' for name in (*tests, "deleted"))
    for name, body in (tests | {"unlisted": tests["mended"], "deleted": "assert rates.rate == 3"}).items():
        project.write({f"test_{name}.py": f"import rates\n\ndef test_it():\n    {body}\n"})
    project.commit({"rates.py": RED["rates.py"], ".verify-gate.toml": f"[tests.known_failures]\n{known}"})
    project.write({"rates.py": "rate = 1\nfee = 9\n", "test_deleted.py": None})

    errors = project.run("--only", "tests,integrity").errors

    assert {finding["path"]: finding["rule"] for finding in errors} == {
        "test_earlier.py": "test-failed",
        "test_mended.py": "test-failed",
        "test_unlisted.py": "test-failed",
        "test_deleted.py": "test-silenced",
    }


def test_a_suite_of_nothing_but_known_failures_verifies_nothing(project):
    report = '<testsuite><testcase classname="a" name="b"><failure/></testcase></testsuite>'
    policy = '[tests]\ncommand = "cp report {junit}; false"\nknown_failures = { "a::b" = "Agreed" }\n'
    project.commit({"report": report, ".verify-gate.toml": policy})

    assert project.run("--only", "tests").rules == ["no-tests"]


def test_a_listed_test_that_its_runner_tried_again_is_only_noted(project):
    report = '<testsuite><testcase classname="a" name="b"><flakyFailure/></testcase></testsuite>'
    policy = '[tests]\ncommand = "cp report {junit}"\n'
    project.commit({"report": report, ".verify-gate.toml": policy})
    (finding,) = project.run("--only", "tests").errors
    assert "not at fault" in finding["next_step"]

    project.set_policy(f'{policy}known_failures = {{ "{finding["message"].split()[0]}" = "Timing" }}\n')

    assert [finding["rule"] for finding in project.run("--only", "tests").findings] == ["known-failure"]


def test_a_known_failure_needs_a_reason(project):
    project.set_policy('[tests.known_failures]\n"a::b" = " "\n')

    done = project.gate("run")

    assert (done.returncode, "has no reason" in done.stderr) == (2, True)
