"""What the tests of real pushes share."""

import tempfile

from tests.support.repo import Repo

# Most of those tests are about which commits are judged, and need no pytest.
QUICK = '[tests]\ncommand = "grep -q sum cart.py"\nskip_branches = ["gh-pages"]\n'


def with_gate(clone):
    clone.set_policy(QUICK)
    clone.git("push", "-q")
    assert clone.gate("install").returncode == 0
    return clone


def refused(done, rule):
    return done.returncode != 0 and f"[{rule}]" in done.stdout + done.stderr


def teammate_pushes(repo, files, branch="main"):
    other = Repo(tempfile.mkdtemp(prefix="teammate-", dir=repo.path.parent), repo.env)
    repo.git("clone", "-q", "--branch", branch, repo.origin.path, other.path)
    other.commit(files)
    other.git("push", "-q")
