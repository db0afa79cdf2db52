"""A fault in the gate itself is no pass, and leaves a traceback that is safe to share."""

import sys
from pathlib import Path

import pytest

from tests.support.repo import Outcome, fake_aws_key, random_text

PASSWORD = random_text(20)


def broken_gate(repo, function, error, *args):
    """The real command, in which one function of the gate raises."""
    module, _, name = function.rpartition(".")
    main = (
        f"import os, sys, {module} as module\n"
        f"def broken(*_, **__):\n    raise {error}\n"
        f"module.{name} = broken\n"
        "from gate.cli import main\nsys.exit(main(sys.argv[1:]))"
    )
    env = {"DB_PASSWORD": PASSWORD, "PLANTED": fake_aws_key()}
    return repo.call(sys.executable, "-c", main, *args, env=env)


LEAKY_ERROR = "KeyError(os.environ['DB_PASSWORD'] + ' ' + os.environ['PLANTED'])"


@pytest.mark.parametrize(
    ("function", "check"),
    [
        ("gate.checks.paths._policy_edits", "paths"),
        ("gate.secrets.scan.scan_change", "paths"),
        ("gate.engine.verify.effective_policy", "change"),
    ],
)
def test_a_crash_leaves_a_redacted_traceback_in_the_evidence(project, function, check):
    done = broken_gate(project, function, LEAKY_ERROR, "run", "--only", "paths", "--format", "json")

    outcome = Outcome(done)
    assert (outcome.status, outcome.checks[check]["findings"][0]["rule"]) == (3, "crash")
    assert "crash.log" in outcome.errors[0]["next_step"]
    log = Path(outcome.run["artifacts"], "crash.log").read_text()
    assert "in broken" in log
    assert "Traceback" not in done.stderr
    everything = done.stdout + done.stderr + project.stored_bytes().decode(errors="replace")
    assert PASSWORD not in everything
    assert fake_aws_key() not in everything


@pytest.mark.parametrize(("error", "rule"), [("OSError(28, 'Full')", "not-verified"), ("OSError(9, 'Bad')", "crash")])
def test_only_a_full_or_closed_disk_is_blamed_on_the_disk(project, error, rule):
    done = broken_gate(project, "gate.checks.paths._policy_edits", error, "run", "--only", "paths", "--format", "json")

    assert Outcome(done).rules == [rule]


def test_a_crash_outside_a_run_names_a_file_with_the_redacted_traceback(project):
    done = broken_gate(project, "gate.cli.doctor.find_base", LEAKY_ERROR, "doctor")

    log = Path(done.stderr.split()[-1].removesuffix(".")).read_text()
    assert (done.returncode, "in broken" in log, "Traceback" in done.stderr) == (3, True, False)
    assert PASSWORD not in log + done.stderr


@pytest.mark.slow
def test_verbose_tells_what_ran_and_what_was_reused_on_standard_error(project):
    project.set_policy(f"[commands]\nlint = 'true {PASSWORD}'")
    env = {"DB_PASSWORD": PASSWORD}

    first, second = project.run("--verbose", env=env), project.run("--verbose", env=env)

    assert "-m pytest` on tree" in first.stderr
    assert "verify-gate: lint.log: `true " in first.stderr
    assert PASSWORD not in first.stderr
    assert f"s, from the run {first.run['id']}" in second.stderr
    assert project.run(env=env).stderr == ""
