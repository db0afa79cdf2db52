"""Native Windows, played by a Python that says it is one and lacks what Windows lacks."""

import sys
import tomllib

import pytest

from tests.support.repo import ROOT

AS_ON_WINDOWS = """\
import pkgutil, runpy, signal, sys
sys.platform = "win32"
sys.modules.update(fcntl=None, pwd=None, resource=None, termios=None)
del signal.SIGHUP, signal.SIGALRM, signal.SIGKILL
"""
PROGRAMS = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["scripts"]
ENTRY_POINTS = {name: f"sys.exit(pkgutil.resolve_name({target!r})())" for name, target in PROGRAMS.items()} | {
    "python -m gate": "runpy.run_module('gate', run_name='__main__')",
    "gate.api": "import gate.api",
}


@pytest.mark.parametrize("name", ENTRY_POINTS)
def test_every_entry_point_says_in_one_line_to_use_wsl(repo, name):
    done = repo.call(sys.executable, "-c", AS_ON_WINDOWS + ENTRY_POINTS[name], "run")

    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (3, "", 1), done.stderr
    assert "WSL" in done.stderr
