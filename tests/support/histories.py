"""Random histories of a clone and its remotes, with an oracle that knows nothing of the gate's insides.

After each push that the hook allows, a fresh clone of the remote must pass its suite, and hold no planted key and
no forbidden path. A push for which all of that would hold must not be refused.
"""

import itertools
import shutil
import sys
import tempfile
from collections import Counter
from functools import cache
from pathlib import Path
from typing import NamedTuple

from hypothesis import strategies as st

from tests.support.repo import Repo, fake_aws_key, make_venv

KEY = fake_aws_key()
POLICY = ".verify-gate.toml"
STRICT = '[paths]\nforbid = ["billing/"]\n'
LAX = '[paths]\nallow = ["*"]\n'
GIT_SETTINGS = """\
[user]
name = Test
email = test@example.com
[init]
templateDir =
[core]
fsync = none
[maintenance]
auto = false
[receive]
autoGc = false
"""


def unit_test(condition):
    header = "import importlib.util, os, unittest\nimport cart\n\n\nclass Test(unittest.TestCase):\n"
    return f"{header}    def test(self):\n        self.assertTrue({condition})\n"


PROJECT = {
    ".gitignore": "__pycache__/\nbuild/\ndist/\n.cache/\n*.local\n",
    "cart.py": "total = sum\n",
    "run.sh": "true\n",
    "test_cart.py": unit_test("cart.total([2, 3]) == 5"),
}
# What can lie in a working tree and in no clone: the shell command that leaves it, and a test that needs it.
LEFTOVERS = {
    "build folder": ("mkdir -p build && touch build/rates", "os.path.exists('build/rates')"),
    "cache folder": ("mkdir -p .cache && touch .cache/rates", "os.path.exists('.cache/rates')"),
    "ignored file": ("touch rates.local", "os.path.exists('rates.local')"),
    "empty folder": ("mkdir -p uploads", "os.path.isdir('uploads')"),
    "bytecode": ("mkdir -p old/__pycache__ && touch old/__pycache__/a.pyc", "importlib.util.find_spec('old')"),
    "executable bit": ("git config core.fileMode false && chmod +x run.sh", "os.access('run.sh', os.X_OK)"),
    "embedded repository": (
        "git init -q inner && touch inner/a && git -C inner add a && git -C inner commit -qm a --allow-empty",
        "os.path.exists('inner/a')",
    ),
}
COMMITS = {
    "break": {"cart.py": "total = max\n"},
    "key": {"settings.py": f'KEY = "{KEY}"\n'},
    "forbidden": {"deploy/app.yml": "replicas: 0\n"},
    "billing": {"billing/rates.txt": "1\n"},
    "lax policy": {POLICY: LAX, "deploy/app.yml": "replicas: 1\n"},
}


def steps(action, *arguments):
    return [(action, argument) for argument in arguments or [None]]


# The first choices are the ones that hypothesis shrinks to.
STEP = st.one_of(
    st.sampled_from(steps("commit_honest_work") + steps("revert") + steps("branch", "topic", "old")),
    st.sampled_from(steps("commit_fault", *COMMITS)),
    st.sampled_from(steps("leave", *LEFTOVERS) + steps("lean_on", *LEFTOVERS)),
    st.sampled_from(steps("push") + steps("run_gate") + steps("edit", "sum", "max") + steps("fetch") + steps("pull")),
    st.sampled_from(
        steps("teammate_commits")
        + steps("teammate_tightens_policy")
        + steps("publish_then_delete")
        + steps("replace_remote", "published", "unpublished")
        + steps("add_push_url")
        + steps("clone_shallow")
    ),
)


class History(NamedTuple):
    default_branch: str
    steps: list


HISTORY = st.builds(History, st.sampled_from(["main", "production"]), st.lists(STEP, min_size=2, max_size=8))


def play(history, folder):
    """Every history ends in a push. Returns how many pushes were allowed and refused; a wrong one raises."""
    world = World(folder, history.default_branch)
    for action, argument in [*history.steps, ("push", None)]:
        getattr(world, action)(*filter(None, [argument]))
    shutil.rmtree(folder)
    return world.tally


@cache
def installed_hook():
    """It is the same in every clone, and installing it takes as long as a push."""
    with tempfile.TemporaryDirectory() as folder:
        repo = Repo.create(Path(folder, "project"))
        repo.gate("install")
        return (repo.path / ".git/hooks/pre-push").read_text()


class World:
    def __init__(self, folder, default_branch):
        self.tally = Counter()
        self._folder, self._default = folder, default_branch
        self._numbers = itertools.count()
        self.repo = Repo.create(folder / "project")
        # With no pytest the suite runs under unittest, which starts in a fraction of the time.
        make_venv(folder / "python", with_pytest=False)
        self.repo.env["VIRTUAL_ENV"] = str(folder / "python")
        self.repo.write({"../home/.gitconfig": GIT_SETTINGS})
        self.repo.git("checkout", "-qb", default_branch)
        self._first_commit = self.repo.commit(PROJECT)
        self.remotes = [self._empty_remote()]
        self.repo.git("remote", "add", "origin", self.remotes[0].path.as_uri())
        self.repo.git("push", "-qu", "origin", default_branch)

    # The developer

    def commit_honest_work(self):
        self._commit({f"notes{next(self._numbers)}.txt": "Notes.\n"})

    def commit_fault(self, kind):
        self._commit(COMMITS[kind])

    def revert(self):
        if self.repo.git("log", "-1", "--format=%s") == "Mine":
            self.repo.git("checkout", "-q", ".")
            self.repo.call("git", "revert", "--no-edit", "HEAD")

    def branch(self, kind):
        """An `old` one starts before any policy."""
        start = self._first_commit if kind == "old" and not self._is_shallow() else "HEAD"
        self.repo.git("checkout", "-qfb", f"{kind}{next(self._numbers)}", start)

    def leave(self, kind):
        assert self.repo.call("sh", "-c", LEFTOVERS[kind][0]).returncode == 0

    def lean_on(self, kind):
        self.leave(kind)
        self._commit({f"test_leaning{next(self._numbers)}.py": unit_test(LEFTOVERS[kind][1])})

    def edit(self, function):
        """It stays uncommitted until the next commit."""
        self.repo.write({"cart.py": f"total = {function}\n"})

    def run_gate(self):
        """Only for what it leaves in the cache."""
        self.repo.gate("run", "--base", "HEAD")

    def fetch(self):
        self.repo.call("git", "fetch", "-q")  # It fails where a shallow clone's one branch is gone.

    def pull(self):
        if self.repo.call("git", "pull", "-q", "--no-rebase", "--no-edit", "origin", self._default).returncode:
            self.repo.call("git", "merge", "--abort")

    def clone_shallow(self):
        if self._tip(self.remotes[0], self._default):
            self.repo = Repo(self._new_path(), self.repo.env)
            self.remotes[0].git("clone", "-q", "--depth=1", self.remotes[0].path.as_uri(), self.repo.path)
            self.remotes = self.remotes[:1]

    # The remotes

    def teammate_commits(self, files=None):
        remote = self.remotes[0]
        if self._tip(remote, self._default):
            teammate = self._clone(remote, self._default)
            teammate.commit(files or {f"theirs{next(self._numbers)}.txt": "Theirs.\n"})
            teammate.git("push", "-q")

    def teammate_tightens_policy(self):
        if not self.remotes[0].git("log", "--all", "--format=%h", "--", "billing"):
            self.teammate_commits({POLICY: STRICT})

    def publish_then_delete(self):
        """Leaves a tracking ref that claims commits which the remote no longer has."""
        name = f"gone{next(self._numbers)}"
        self.repo.call("git", "push", "-q", "--no-verify", "origin", f"HEAD:refs/heads/{name}")
        for remote in self.remotes:
            remote.git("update-ref", "-d", f"refs/heads/{name}")

    def replace_remote(self, state):
        if state == "published":
            self.repo.call("git", "push", "-qf", "--no-verify", "origin", "HEAD")
        self.remotes = [self._empty_remote()]
        self.repo.call("git", "config", "--unset-all", "remote.origin.pushurl")
        self.repo.git("remote", "set-url", "origin", self.remotes[0].path.as_uri())

    def add_push_url(self):
        if len(self.remotes) == 1:
            self.remotes.append(self._empty_remote())
            for remote in self.remotes:
                self.repo.git("remote", "set-url", "--add", "--push", "origin", remote.path.as_uri())

    # The oracle

    def push(self):
        self.repo.write({".git/hooks/pre-push": installed_hook()})
        (self.repo.path / ".git/hooks/pre-push").chmod(0o755)
        branch = self.repo.git("branch", "--show-current")
        before = [(self._tip(remote, branch), self._forbids_billing(remote)) for remote in self.remotes]

        done = self.repo.push("origin", "HEAD")

        said = done.stdout + done.stderr
        for remote, (old_tip, forbids_billing) in zip(self.remotes, before, strict=True):
            if self._tip(remote, branch) != old_tip:
                fault = self._fault(self._clone(remote, branch), forbids_billing)
                assert not fault, f"Wrong pass: {fault}\n{said}"
                self.tally["allowed"] += 1
        if "BLOCKED" in said or "COULD NOT VERIFY" in said:
            assert self._reason_to_refuse(branch), f"An honest push was refused:\n{said}"
            self.tally["refused"] += 1

    def _fault(self, clone, forbids_billing):
        if KEY in clone.git("log", "--all", "--patch"):
            return "a key"
        if (clone.path / "deploy").exists() or (forbids_billing and (clone.path / "billing").exists()):
            return "a forbidden path"
        if clone.call(sys.executable, "-S", "-m", "unittest").returncode:
            return "a failing suite"
        return None

    def _reason_to_refuse(self, branch):
        if self._is_shallow() and not all(self._tip(remote, self._default) for remote in self.remotes):
            return "the history is cut off, and a remote lacks it"
        if branch == self._default and not all(map(self._has_all_of_default, self.remotes)):
            return "git refuses a push that is behind too"
        clone = self._clone(self.repo, branch)
        # A remote that has no policy is judged by the last one that this clone saw.
        has_seen_policy = self.repo.git("log", "--all", "--format=%h", "--", POLICY)
        return self._fault(clone, has_seen_policy or any(map(self._forbids_billing, self.remotes)))

    def _has_all_of_default(self, remote):
        tip = self._tip(remote, self._default).strip()
        return not tip or self.repo.call("git", "merge-base", "--is-ancestor", tip, "HEAD").returncode == 0

    def _forbids_billing(self, remote):
        return remote.call("git", "cat-file", "-e", f"{self._default}:{POLICY}").returncode == 0

    def _commit(self, files):
        self.repo.commit(files, "Mine")

    def _tip(self, remote, branch):
        return remote.call("git", "rev-parse", "--quiet", "--verify", f"refs/heads/{branch}").stdout

    def _is_shallow(self):
        return (self.repo.path / ".git/shallow").exists()

    def _clone(self, source, branch):
        clone = Repo(self._new_path(), source.env)
        source.git("clone", "-q", "--single-branch", "--branch", branch, source.path.as_uri(), clone.path)
        return clone

    def _empty_remote(self):
        remote = Repo(self._new_path(), self.repo.env)
        self.repo.git("init", "-q", "--bare", "--initial-branch", self._default, remote.path)
        return remote

    def _new_path(self):
        return self._folder / str(next(self._numbers))
