"""Suites and commands that the policy calls independent run at once. Marker files prove the order."""

import json
import signal
from pathlib import Path

from tests.support.repo import is_running, wait_until

HANG = "echo $$ > ~/pid; exec sleep 100"


def after(marker):
    return f"until test -s ~/{marker}; do sleep 0.02; done"


def set_policy(repo, suites, commands=None, *, independent=True, timeout=30):
    lines = ["[commands]"]
    for name, run in (commands or {}).items():
        lines.append(f"{name} = {{ run = {json.dumps(run)}, independent = true, timeout = {timeout} }}")
    lines += ["[tests]", f"independent = {json.dumps(independent)}", "timeout = 30"]
    for folder, command in suites.items():
        repo.write({f"{folder}/file": ""})
        lines += ["[[tests.suites]]", f'folder = "{folder}"', f"command = {json.dumps(command)}"]
    repo.set_policy("\n".join(lines))


def is_left_running(repo):
    return is_running(Path(repo.env["HOME"], "pid").read_text().strip())


def test_they_overlap_and_keep_their_order_their_logs_and_their_passes(repo):
    suites = {"a": f"echo 1 > ~/a; {after('b')}; {after('lint')}", "b": f"echo 1 > ~/b; {after('a')}"}
    set_policy(repo, suites, {"lint": f"echo 1 > ~/lint; {after('b')}; echo tidy"})

    first, second = repo.run(), repo.run()

    assert first.status == 0, first
    assert list(first.checks)[3:5] == ["lint", "tests"]
    assert first.checks["tests"]["summary"].startswith("a: ")
    assert {second.checks[name]["cached_from"] for name in ("lint", "tests")} == {first.run["id"]}
    evidence = repo.path / ".git/verify-gate/runs" / second.run["id"]
    assert (evidence / "lint.log").read_text().endswith("tidy\n")
    assert (evidence / "tests-2.log").exists()


def test_suites_take_turns_unless_the_policy_says_otherwise(repo):
    alone = "mkdir ~/port; sleep 0.2; rmdir ~/port"
    set_policy(repo, {"a": alone, "b": alone}, independent=False)

    assert repo.run("--only", "tests").status == 0


def test_a_failing_suite_stops_the_other(repo):
    set_policy(repo, {"a": HANG, "b": "test ! -e bad || { " + after("pid") + "; false; }"})
    repo.write({"b/bad": ""})

    outcome = repo.run("--fail-fast")

    assert outcome.status == 1, outcome
    assert outcome.checks["tests"]["summary"].startswith("a: not run; b: ")
    assert not is_left_running(repo)


def test_a_failing_command_stops_the_suite(repo):
    set_policy(repo, {"a": HANG}, {"lint": f"{after('pid')}; false"})

    outcome = repo.run("--fail-fast")

    assert (outcome.rules, outcome.checks["tests"]["status"]) == (["command-failed"], "skipped"), outcome
    assert not is_left_running(repo)


def test_a_failing_suite_stops_the_command(repo):
    set_policy(repo, {"a": f"{after('pid')}; false"}, {"lint": HANG})

    outcome = repo.run("--fail-fast")

    assert (outcome.status, outcome.checks["lint"]["status"]) == (1, "skipped"), outcome
    assert not is_left_running(repo)


def test_a_command_runs_out_of_time_while_the_suite_runs(repo):
    until_it_ends = f"{after('pid')}; while kill -0 $(cat ~/pid); do sleep 0.02; done"
    set_policy(repo, {"a": until_it_ends}, {"lint": HANG}, timeout=0.5)

    outcome = repo.run()

    assert (outcome.rules, outcome.checks["tests"]["status"]) == (["timeout"], "passed"), outcome


def test_ctrl_c_ends_them_all(repo):
    hang = "echo $$ > ~/{}.pid; exec sleep 100"
    set_policy(repo, {"a": hang.format("a"), "b": hang.format("b")}, {"lint": hang.format("lint")})
    files = [Path(repo.env["HOME"], f"{name}.pid") for name in ("a", "b", "lint")]

    with repo.start_gate("run") as gate:
        wait_until(lambda: all(file.exists() and file.read_text() for file in files))
        gate.send_signal(signal.SIGINT)
        gate.communicate()

    assert gate.returncode != 0
    assert not any(is_running(file.read_text().strip()) for file in files)
