"""Setup and teardown, time limits, signals, and one suite at a time."""

import json
import os
import signal
from pathlib import Path

import pytest

from tests.support.repo import is_running, wait_until

HANG = """\
import os, subprocess, time
def test_hang():
    daemon = subprocess.Popen(["sleep", "120"], start_new_session=True)
    with open({pids!r} + ".new", "w") as file:
        file.write(f"{{os.getpid()}} {{daemon.pid}}")
    os.rename({pids!r} + ".new", {pids!r})
    time.sleep(120)
"""


@pytest.fixture
def hanging(project, tmp_path):
    project.pids, project.torn_down = tmp_path / "pids", tmp_path / "torn-down"
    project.commit({"test_hang.py": HANG.format(pids=str(project.pids))})
    return project


def all_gone(pids):
    return not any(map(is_running, pids.read_text().split()))


def test_a_suite_that_was_stopped_is_not_said_to_be_judged_by_its_status(project):
    project.set_policy('[tests]\ncommand = "sleep 60"\ntimeout = 0.2')

    outcome = project.run("--only", "tests")

    assert (outcome.rules, outcome.checks["tests"]["summary"]) == (["timeout"], "`sleep 60` had reported no test")


@pytest.mark.slow
def test_a_timeout_names_the_test_ends_every_process_and_tears_down(hanging):
    hanging.set_policy(f'[tests]\ntimeout = 5\nteardown = "touch {hanging.torn_down}"')

    outcome = hanging.run()

    assert (outcome.status, outcome.rules) == (3, ["timeout"])
    assert "test_hang.py::test_hang" in outcome.errors[0]["message"]
    assert hanging.torn_down.exists()
    wait_until(lambda: all_gone(hanging.pids))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.slow
def test_a_killed_gate_leaves_no_process_no_pass_and_every_earlier_run(hanging, number):
    hanging.set_policy(f'[tests]\nteardown = "touch {hanging.torn_down}"')
    earlier = hanging.run("--only", "paths").run["id"]
    gate = hanging.start_gate("run", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    wait_until(hanging.pids.exists)

    gate.send_signal(number)
    output, errors = gate.communicate()

    assert (gate.returncode, output[:16]) == ((-9, "") if number == signal.SIGKILL else (3, "COULD NOT VERIFY"))
    assert "Traceback" not in errors
    assert hanging.torn_down.exists() == (number != signal.SIGKILL)
    wait_until(lambda: all_gone(hanging.pids) and not os.listdir(hanging.env["TMPDIR"]))
    killed, before = json.loads(hanging.gate("archive", "list", "--format", "json").stdout)
    assert (killed["verdict"], before["id"]) == ("error", earlier)


def test_cheap_findings_are_told_while_the_suite_still_runs(hanging):
    hanging.write({"deploy/x": "x"})
    gate = hanging.start_gate("run")

    first_line = gate.stderr.readline()

    assert gate.poll() is None
    gate.terminate()
    gate.communicate()
    assert first_line.startswith("deploy/x: error [forbidden-path]")


def test_a_server_from_setup_serves_the_suite_and_ends_with_it(project, tmp_path):
    server = f"""\
import os, socket
listener = socket.create_server(("127.0.0.1", 0))
open("{tmp_path}/port", "w").write(str(listener.getsockname()[1]))
if pid := os.fork():
    open("{tmp_path}/pids", "w").write(str(pid))
else:
    os.setsid()
    while True:
        client = listener.accept()[0]
        print("served", flush=True)
        client.sendall(b"row")
"""
    test = f"""\
import socket
def test_database():
    assert socket.create_connection(("127.0.0.1", int(open("{tmp_path}/port").read()))).recv(3) == b"row"
"""
    project.write({"server.py": server, "test_database.py": test})
    project.set_policy('[tests]\nsetup = ["python server.py"]\nteardown = ["echo bye; false"]')

    outcome = project.run()

    assert (outcome.status, [finding["rule"] for finding in outcome.findings]) == (0, ["teardown-failed"])
    assert "served" in Path(outcome.run["artifacts"], "setup.log").read_text()
    wait_until(lambda: all_gone(tmp_path / "pids"))


def test_a_failed_setup_is_not_a_verdict_on_the_code(project, tmp_path):
    project.set_policy(f'[tests]\nsetup = ["echo no docker; false"]\nteardown = ["echo bye > {tmp_path}/down"]')

    outcome = project.run()

    assert (outcome.status, outcome.rules) == (3, ["setup-failed"])
    assert outcome.errors[0]["message"].endswith("\nno docker")
    assert (tmp_path / "down").exists()


@pytest.mark.slow
def test_two_gates_at_once_take_turns_and_both_are_stored(project, tmp_path):
    project.set_policy(f'[tests]\ncommand = "mkdir {tmp_path}/port; sleep 0.7; rmdir {tmp_path}/port"')

    gates = [project.start_gate("run", "--no-cache") for _ in range(3)]

    assert [gate.communicate() and gate.returncode for gate in gates] == [0, 0, 0]
    assert len(json.loads(project.gate("archive", "list", "--format", "json").stdout)) == 3


@pytest.mark.parametrize(
    ("settings", "rule"), [('run = "sleep 60"\ntimeout = 0.2', "timeout"), ('run = "absent"', "no-runner")]
)
def test_a_command_that_gives_no_answer_is_not_a_pass(project, settings, rule):
    project.set_policy(f"[commands.lint]\n{settings}")

    outcome = project.run("--only", "lint")

    assert (outcome.status, outcome.rules) == (3, [rule])


def test_blocked_wins_over_could_not_verify(project):
    project.set_policy('[commands]\nlint = "absent"')
    project.write({"deploy/x": "x"})

    assert project.run("--skip", "tests").status == 1
