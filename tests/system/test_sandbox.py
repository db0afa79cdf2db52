import os
import socket
import subprocess
import sys
import time
import venv

import pytest

from gate.core.errors import CannotVerify
from gate.system.sandbox import Limits, find_sandbox, require_sandbox
from gate.system.sandbox.base import MAX_OUTPUT
from gate.system.sandbox.bubblewrap import Bubblewrap
from gate.system.sandbox.container import Container
from gate.system.sandbox.unconfined import Unconfined
from tests.support.repo import need, need_program, random_text, wait_until


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A scratch folder, beside a home and a checkout that must stay out of sight."""
    for name in ("scratch", "home/.ssh", "checkout/.git"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "home/.ssh/key").write_text("private")
    (tmp_path / "checkout/.env").write_text("private")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path / "checkout")
    return tmp_path / "scratch"


@pytest.fixture(params=["bwrap", *os.environ.get("VERIFY_GATE_TEST_ENGINES", "").split()])
def sandbox(request, folder):
    """VERIFY_GATE_TEST_ENGINES adds docker or podman, on a machine where one runs and has the image."""
    program = need_program(request.param)
    return Bubblewrap(program) if request.param == "bwrap" else Container(request.param, program)


def sh(sandbox, script, folder, **options):
    return sandbox.run(["/bin/sh", "-c", script], folder, **{"timeout": 60} | options)


def sleepers(seconds):
    listing = subprocess.run(["ps", "-eo", "args"], capture_output=True, text=True).stdout
    return listing.splitlines().count(f"sleep {seconds}")


def unique_seconds():
    return f"600.{int.from_bytes(os.urandom(4))}"


def test_only_the_folder_is_writable_and_only_what_is_named_is_readable(sandbox, folder, tmp_path):
    (tmp_path / "shown").mkdir()
    (tmp_path / "shown/note").write_text("shown\n")
    script = f"""
        pwd; echo made > made; cat {tmp_path}/shown/note
        for path in {tmp_path}/shown/new /usr/new /new; do touch $path 2>/dev/null && echo wrote $path; done
        for path in {tmp_path}/home/.ssh/key {tmp_path}/checkout/.env; do test -e $path && echo saw $path; done
        touch $HOME/private /tmp/private && grep CapEff /proc/self/status
        exit 7
    """

    done = sh(sandbox, script, folder, readable=[tmp_path / "shown"])

    assert done == (7, f"{folder}\nshown\nCapEff:\t{'0' * 16}\n", None)
    assert (folder / "made").read_text() == "made\n"
    assert not (tmp_path / "home/private").exists()


def test_no_process_inside_holds_the_hosts_variables(sandbox, folder, monkeypatch):
    monkeypatch.setenv("LLM_API_KEY", secret := random_text(30))

    done = sh(sandbox, "cat /proc/[0-9]*/environ", folder, env={"GIVEN": "yes"})

    assert "GIVEN=yes" in done.output
    assert secret not in done.output


def test_the_network_is_closed_unless_asked_for(folder):
    sandbox = Bubblewrap(need_program("bwrap"))
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = ["/bin/bash", "-c", f": < /dev/tcp/127.0.0.1/{server.getsockname()[1]}"]

        assert sandbox.run(connect, folder, timeout=60).status == 1
        assert sandbox.run(connect, folder, timeout=60, network=True).status == 0


def test_a_daemon_ends_with_its_command(sandbox, folder):
    seconds = unique_seconds()

    assert sh(sandbox, f"setsid sleep {seconds} & sleep 0.05; echo left", folder) == (0, "left\n", None)
    assert sleepers(seconds) == 0


@pytest.mark.slow
def test_a_timeout_keeps_the_output_and_ends_everything(sandbox, folder):
    seconds = unique_seconds()

    done = sh(sandbox, f"echo begun; setsid sleep {seconds} & sleep {seconds}", folder, timeout=2)

    assert done == (None, "begun\n", None)
    assert sleepers(seconds) == 0


TIGHT = Limits(memory_mb=60, processes=20, disk_mb=4)
HOLD_MEMORY = "python3 -c 'import time; held = b\"x\" * (30 << 20); time.sleep(20)'"
WRITE = "head -c 1500000 /dev/zero >"


@pytest.mark.parametrize(
    ("script", "limit"),
    [
        (f"for n in 1 2 3; do {HOLD_MEMORY} & done", "memory"),
        ("for n in $(seq 30); do (setsid sleep 20 &); done", "processes"),
        (
            "python3 -c 'import threading as t, time\n"
            "for _ in range(30): t.Thread(target=time.sleep, args=[20]).start()'",
            "processes",
        ),
        (f"{WRITE} /tmp/a; {WRITE} /dev/shm/a; {WRITE} $HOME/a", "disk"),
        (f"mkdir deep; {WRITE} deep/a; {WRITE} b; {WRITE} /var/tmp/a", "disk"),
        ("cd /tmp; seq 2000 | xargs touch", "disk"),
        ("exec head -c 9000000 /dev/zero > one", "disk"),
    ],
)
def test_a_command_that_takes_too_much_is_ended_and_the_limit_named(folder, script, limit):
    done = sh(Bubblewrap(need_program("bwrap")), f"echo begun; {script}\nsleep 20", folder, limits=TIGHT)

    assert (done.limit, bool(done.status)) == (limit, True)
    assert done.output.startswith("begun\n")
    assert done.output.endswith(f"Ended by {TIGHT.describe(limit)}.\n")


def test_reserved_and_shared_memory_and_files_that_were_there_do_not_count(folder):
    (folder / "old").write_bytes(bytes(5_000_000))
    time.sleep(0.05)
    forks = "import os, time; held = b'x' * (25 << 20); os.fork(); os.fork(); time.sleep(0.2)"
    script = f'{need_program("node")} -e "setTimeout(() => {{}}, 100)" && python3 -c "{forks}" && {WRITE} new'

    assert sh(Bubblewrap(need_program("bwrap")), script, folder, limits=TIGHT) == (0, "", None)


def test_a_flood_of_output_keeps_its_start_and_end(sandbox, folder):
    done = sh(sandbox, f"echo first; head -c {3 * MAX_OUTPUT} /dev/zero; echo last", folder)

    assert (done.output[:6], done.output[-5:]) == ("first\n", "last\n")
    assert len(done.output) < MAX_OUTPUT + 100


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["find_sandbox", "Unconfined"])
def test_everything_ends_when_the_gate_is_killed(folder, kind):
    need_program("bwrap")
    seconds = unique_seconds()
    program = f"""if True:
        from pathlib import Path
        from {Unconfined.__module__} import Unconfined
        from gate.system.sandbox import find_sandbox
        {kind}().run(["sh", "-c", "setsid sleep {seconds} & wait"], Path({str(folder)!r}), timeout=600)
    """
    with subprocess.Popen([sys.executable, "-c", program]) as gate:
        wait_until(lambda: sleepers(seconds) == 1)
        gate.kill()

    wait_until(lambda: sleepers(seconds) == 0)


def test_toolchains_in_the_home_folder_work_without_their_neighbours(folder, tmp_path, monkeypatch):
    sandbox, home = Bubblewrap(need_program("bwrap")), tmp_path / "home"
    venv.create(home / "env", symlinks=True)
    files = [
        ".cargo/bin/tool",
        ".cargo/credentials.toml",
        ".local/bin/other",
        ".local/share/keyring",
        "../checkout/bin/x",
    ]
    for path in (home / name for name in files):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("#!/bin/sh\necho tool\n")
        path.chmod(0o755)
    on_path = [home / "env/bin", home / ".cargo/bin", home / ".local/bin", home, tmp_path / "checkout/bin"]
    monkeypatch.setenv("PATH", os.pathsep.join([*map(str, on_path), ".", os.defpath]))

    done = sh(sandbox, f"tool; python -c 'import ssl, sys; print(sys.prefix)'; find {tmp_path} -type f", folder)

    tool, prefix, *seen = done.output.splitlines()
    assert (tool, prefix) == ("tool", str(home / "env"))
    assert {path for path in seen if "/env/" not in path} == {f"{home}/.cargo/bin/tool", f"{home}/.local/bin/other"}


def test_trusted_certificates_come_along_but_no_key(folder, tmp_path, monkeypatch):
    for name, text in {"PIP_CERT": "CERTIFICATE", "SSL_CERT_FILE": "CERTIFICATE and PRIVATE KEY"}.items():
        (tmp_path / "home" / name).write_text(text)
        monkeypatch.setenv(name, str(tmp_path / "home" / name))

    done = sh(Bubblewrap(need_program("bwrap")), f"cat $PIP_CERT; ls {tmp_path}/home; echo $SSL_CERT_FILE", folder)

    assert done.output == "CERTIFICATEPIP_CERT\n\n"


def test_a_sandbox_that_is_installed_but_refuses_is_not_chosen(folder, monkeypatch):
    assert need("a working bubblewrap", find_sandbox()).name == "bubblewrap"
    (folder / "bwrap").write_text("#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2\nexit 1\n")
    (folder / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(folder))

    assert find_sandbox() is None
    with pytest.raises(CannotVerify, match="bubblewrap does not work here: bwrap: No permissions"):
        require_sandbox("")


def test_an_engine_is_asked_for_a_closed_container_and_to_remove_it(folder, tmp_path, monkeypatch):
    """The engine is a stand-in that notes its arguments, so this shows what is asked, and not that it is enforced."""
    (tmp_path / "docker").write_text(
        f'#!/bin/sh\necho "$@" >> {tmp_path}/asked\n[ "$1" = run ] || exit\n'
        'until [ "$1" = own-image ]; do case $1 in --workdir=*) cd "${1#*=}";; esac; shift; done; shift; exec "$@"\n'
    )
    (tmp_path / "docker").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("VERIFY_GATE_SANDBOX_IMAGE", "own-image")

    done = sh(find_sandbox(), "echo inside", folder, env={"GIVEN": "yes"}, readable=[tmp_path / "docker"])

    run, removal = (line.split() for line in (tmp_path / "asked").read_text().splitlines()[-2:])
    assert done == (0, "inside\n", None)
    assert {"--memory=16384m", "--pids-limit=4096", "--shm-size=32768m"} < set(run)
    assert {"--network=none", "--cap-drop=ALL", "--read-only", "--pull=never", "--env=GIVEN=yes"} < set(run)
    assert [word.endswith(",readonly") for word in run if word.startswith("--mount")] == [False, True]
    assert (removal[:2], f"--name={removal[2]}" in run) == (["rm", "--force"], True)
