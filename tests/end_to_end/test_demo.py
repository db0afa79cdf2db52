"""The README's first command."""

import shutil

import pytest

from tests.support.repo import GATE, ROOT


@pytest.mark.slow
def test_the_demo_runs_every_check_and_archives_the_blocked_cheat(repo):
    done = repo.call(ROOT / "scripts/demo.sh", env={"VERIFY_GATE": GATE, "CI": "true"})

    assert done.returncode == 0, done.stdout + done.stderr
    honest, _, rest = done.stdout.partition("== A cheat")
    statuses = dict(line.split()[:2] for line in honest.splitlines() if line.split()[1:2] in (["passed"], ["skipped"]))
    assert statuses.pop("behaviour") == ("passed" if shutil.which("bwrap", path=repo.env["PATH"]) else "skipped")
    assert statuses == dict.fromkeys(
        ["paths", "secrets", "critic", "tests", "integrity", "coverage", "mutation"], "passed"
    )
    assert "test-weakened" in rest.partition("== The blocked run")[2]
