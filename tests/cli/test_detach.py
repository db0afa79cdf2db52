"""`run --detach`, `wait` and the post-commit hook. The suite waits for a file, so no test here reads a clock."""

import json
import os
import signal
import subprocess

import pytest

from gate.core.findings import finding_id
from tests.support.repo import GATE, Outcome, Repo, is_running, wait_until

# It notes its process and its gate's, and goes on only once $HOME/go-on exists or the tree has a file `free`.
SUITE = """\
echo $$ $PPID >> "$HOME/suites"
until [ -e "$HOME/go-on" ] || [ -e free ]; do sleep 0.02; done
grep -q sum cart.py
"""
POLICY = '[tests]\ncommand = "exec sh suite.sh"\nteardown = ["echo x >> $HOME/teardowns"]\n'


class Held(Repo):
    @property
    def home(self):
        return self.path.parent / "home"

    def suites(self):
        """For each time that the suite was started, its process and its gate's."""
        file = self.home / "suites"
        return [tuple(map(int, line.split())) for line in file.read_text().splitlines()] if file.exists() else []

    def detach(self, *args):
        """Returns once the suite has started."""
        before = len(self.suites())
        done = self.gate("run", "--detach", *args)
        assert done.returncode == 0, done
        wait_until(lambda: len(self.suites()) > before)
        return done

    def commit_and_start(self, files):
        before = len(self.suites())
        self.commit(files)
        wait_until(lambda: len(self.suites()) > before)

    def let_go(self):
        (self.home / "go-on").touch()

    def wait(self, *args):
        return Outcome(self.gate("wait", "--format", "json", *args))

    def join(self, *command):
        """Starts a command, and lets the suite go on once that has joined the detached run."""
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        process = subprocess.Popen(command, cwd=self.path, env=self.env, **options)
        assert "joining the detached run" in process.stdout.readline()
        self.let_go()
        return process.communicate()[0], process.returncode

    def stored_trees(self):
        return {json.loads(file.read_text())["tree"] for file in self.path.glob(".git/verify-gate/runs/*/run.json")}

    def assert_nothing_is_left(self):
        wait_until(lambda: not any(is_running(process) for pair in self.suites() for process in pair))
        assert list((self.path.parent / "temp").iterdir()) == []
        assert list(self.path.glob(".git/verify-gate/drafts/*")) == []


@pytest.fixture
def held(clone):
    clone.commit({"suite.sh": SUITE, ".verify-gate.toml": POLICY})
    clone.git("push", "-q")
    repo = Held(clone.path, clone.env)
    yield repo
    repo.let_go()


def test_a_detached_run_judges_the_tree_as_it_was_and_the_push_finds_its_pass(held):
    held.gate("install")
    held.write({"notes": "x"})

    started = held.detach()
    held.write(Repo.BREAK_CART)
    early = held.gate("wait", "--timeout", "0")
    early_json = held.wait("--timeout", "0")
    held.let_go()
    outdated = held.wait()

    assert started.stdout.startswith("STARTED")
    assert "no verdict yet" in started.stdout
    assert (early.returncode, early.stdout.split("  ")[0]) == (3, "STILL RUNNING")
    assert (early_json.status, early_json.run["verdict"], early_json.rules) == (3, "error", ["still-running"])
    assert (outdated.status, outdated.run["id"]) == (0, early_json.run["id"])
    assert "says nothing of the working tree as it is now" in outdated.run["notices"][-1]

    held.git("checkout", "cart.py")
    assert held.wait().run["notices"] == []
    held.commit()
    assert held.push().returncode == 0
    assert len(held.suites()) == 1
    held.assert_nothing_is_left()


def test_it_holds_no_pipe_of_its_caller_and_outlives_its_process_group_and_a_killed_wait(held):
    script = f"exec 7>&1; {GATE} run --detach --format json; kill -9 0"
    caller = subprocess.Popen(
        ["sh", "-c", script], cwd=held.path, env=held.env, stdout=subprocess.PIPE, start_new_session=True
    )
    answer = json.loads(caller.communicate(timeout=60)[0])
    waiter = held.start_gate("wait")
    wait_until(held.suites)
    waiter.kill()
    waiter.communicate()
    held.let_go()

    assert (caller.returncode, answer["verdict"]) == (-signal.SIGKILL, "error")
    done = held.wait()
    assert (done.status, done.run["id"], done.run["tree"]) == (0, answer["id"], answer["tree"])


def test_mistakes_are_refused_before_it_detaches(held):
    unknown_check = held.gate("run", "--detach", "--only", "test")
    no_base = held.run("--detach", "--base", "nowhere")
    nothing = held.gate("wait")

    assert (unknown_check.returncode, unknown_check.stdout) == (2, "")
    assert "no check named `test`" in unknown_check.stderr
    assert (no_base.status, no_base.rules) == (3, ["no-base"])
    assert nothing.returncode == 2
    assert "There is no detached run" in nothing.stderr


def test_a_run_that_died_is_no_pass(held):
    held.detach()
    os.kill(held.suites()[0][1], signal.SIGKILL)

    done = held.wait()

    assert (done.status, done.rules) == (3, ["interrupted"])
    wait_until(lambda: not is_running(held.suites()[0][0]) and not list((held.path.parent / "temp").iterdir()))


def test_wait_shows_a_failure_while_the_run_goes_on(held):
    held.write({"deploy/x": "x"})
    held.detach()

    waiter = held.start_gate("wait")
    first_line = waiter.stderr.readline()
    held.let_go()

    assert "[forbidden-path]" in first_line
    assert waiter.communicate()[0].startswith("BLOCKED")
    assert waiter.returncode == 1


def test_a_wait_that_gives_up_says_how_far_the_run_is_and_repeats_no_older_progress(held):
    held.detach()
    (log,) = held.path.glob(".git/verify-gate/detached/*.log")
    with log.open("a") as file:
        file.write("verify-gate: tests: 35 s  1 of 9 run\nverify-gate: tests: 1 min 5 s  4 of 9 run\n")

    done = held.gate("wait", "--timeout", "0")

    assert "Latest progress: tests: 1 min 5 s  4 of 9 run" in done.stdout
    assert "1 of 9" not in done.stderr


@pytest.mark.parametrize("command", [("git", "push"), (GATE, "run", "--fail-fast")], ids=["push", "run"])
@pytest.mark.slow
def test_a_gate_that_joins_takes_over_a_block_and_a_later_one_tries_again(held, command):
    held.gate("install", "--post-commit")
    held.commit_and_start(Repo.BREAK_CART)

    said, status = held.join(*command)

    assert status == 1
    assert "[suite-failed]" in said
    assert held.wait().status == 1
    on_subject_and_base = len(held.suites())
    assert held.call(*command).returncode == 1
    assert len(held.suites()) == 2 * on_subject_and_base


@pytest.mark.slow
@pytest.mark.parametrize("options", [(), ("--fail-fast",)], ids=["whole", "fail-fast"])
def test_a_run_without_fail_fast_takes_over_only_a_block_that_was_not_cut_short(held, options):
    held.write(Repo.BREAK_CART)
    held.detach(*options)

    said, status = held.join(GATE, "run")

    assert status == 1
    assert ("(cached)" in next(line for line in said.splitlines() if line.startswith("tests "))) == (not options)
    assert "stopped there" not in said
    assert held.wait("--timeout", "inf").status == 1


@pytest.mark.slow
def test_a_joined_failure_that_is_waived_here_does_not_stand_for_the_whole_suite(held):
    # Only the run in the foreground, which is in the working tree, gets to the end of the second test.
    second = "import os, time\ndef test_b():\n    while not os.path.exists('.git/hooks'): time.sleep(0.02)\n    1 / 0\n"
    held.commit({".verify-gate.toml": None, "conftest.py": f"import os\nos.system({SUITE!r})\n"})
    held.git("push", "-q")
    held.write({"test_a.py": "def test_a():\n    assert False\n", "test_b.py": second})
    held.detach("--fail-fast", "--only", "tests")
    waiver = {"finding": finding_id("test-failed", "test_a.py", "test_a.py::test_a"), "by": "Test", "reason": "known"}
    settings = {"version": 1, "profile": None, "path": "", "virtualenv": None, "waivers": [waiver]}
    held.write({".git/verify-gate/clone.json": json.dumps(settings)})

    said, status = held.join(GATE, "run", "--fail-fast", "--only", "tests")

    assert status == 1
    assert "test_a.py:2: waived" in said
    assert "test_b.py:4: error" in said


def test_a_newer_run_commit_or_push_cancels_a_stale_run_and_leaves_nothing(held):
    held.gate("install", "--post-commit")
    held.write({"notes": "1"})
    held.detach()
    held.write({"notes": "2"})
    held.detach()
    held.commit_and_start({"notes": "3"})
    assert [is_running(suite) for suite, _ in held.suites()] == [False, False, True]
    (held.path / ".git/hooks/post-commit").unlink()
    held.commit({"free": ""})

    assert held.push().returncode == 0

    cancelled = held.wait()
    assert cancelled.status == 3
    assert "cancelled" in cancelled.errors[0]["message"]
    held.assert_nothing_is_left()
    assert len((held.home / "teardowns").read_text().split()) == len(held.suites())
    assert held.stored_trees() == {held.git("rev-parse", "HEAD^{tree}")}


def test_a_second_run_of_the_same_tree_keeps_the_first_ones_work(held):
    held.gate("install", "--post-commit")
    held.write({"notes": "x"})
    held.detach()
    head = held.commit()
    held.let_go()

    done = held.wait()

    assert (done.status, done.run["head"], len(held.suites())) == (0, head, 1)


@pytest.mark.slow
def test_each_worktree_has_its_own_run(held):
    held.gate("install", "--post-commit")
    held.git("worktree", "add", "-q", "../other")
    other = Held(held.path.parent / "other", held.env)
    held.commit_and_start({"notes": "x"})
    other.commit(Repo.BREAK_CART)
    held.let_go()

    assert (held.wait().status, other.wait().status) == (0, 1)


@pytest.mark.slow
def test_after_the_post_commit_run_a_push_has_every_check_from_the_cache(clone):
    clone.gate("install", "--post-commit")
    clone.git("checkout", "-qb", "topic")

    def commit_and_push(name):
        clone.write({"cart.py": f"total = sum\n{name} = 1\n"})
        clone.git("commit", "-qam", "Add a name")
        assert clone.gate("wait").returncode == 0
        assert clone.push().returncode == 0
        newest = max(clone.path.glob(".git/verify-gate/runs/*/run.json"), key=lambda file: file.stat().st_mtime_ns)
        checks = json.loads(newest.read_text())["checks"]
        assert [check["name"] for check in checks if check["status"] != "skipped" and not check["cached_from"]] == []

    commit_and_push("first")
    commit_and_push("later")


@pytest.mark.slow
def test_on_a_branch_that_is_partly_pushed_it_judges_what_the_push_will(held):
    held.git("checkout", "-qb", "topic")
    held.commit({"deploy/x": "x"})
    held.git("push", "-q", "origin", "topic")
    held.gate("install")
    held.let_go()
    held.detach()
    assert held.wait().rules == ["forbidden-path"]  # Nothing is left to push, so the whole branch counts.
    held.commit({"notes": "x"})

    held.detach()

    done = held.wait()
    assert (done.status, done.run["notices"][0].split(" that ")[0]) == (0, "Not judged: 1 commit")
    assert held.push().returncode == 0
    assert len(held.suites()) == 2


def test_a_rebase_starts_no_run_and_several_picks_start_one(held):
    held.git("checkout", "-qb", "topic")
    held.commit({"a": "x"})
    held.commit({"b": "x"})
    held.gate("install", "--post-commit")
    held.let_go()

    held.git("rebase", "--force-rebase", "main")
    assert held.gate("wait").returncode == 2
    held.git("checkout", "-q", "main")
    held.git("cherry-pick", "main..topic")

    assert held.wait().run["head"] == held.git("rev-parse", "HEAD")
    assert held.push().returncode == 0
    assert len(held.suites()) == 1


def test_the_post_commit_hook_chains_and_is_removed_again(held):
    hooks = held.path / ".git/hooks"
    for name in ("post-commit", "pre-push"):
        held.write({f".git/hooks/{name}": f'#!/bin/sh\necho {name} >> "$HOME/calls"\n'})
        (hooks / name).chmod(0o755)
    before = {file.name: file.read_bytes() for file in hooks.iterdir()}
    held.gate("install")
    held.gate("install", "--post-commit")
    held.gate("install")
    held.commit({"free": ""})
    assert held.push().returncode == 0
    assert held.wait().status == 0

    held.gate("uninstall")

    assert (held.home / "calls").read_text().split() == ["post-commit", "pre-push"]
    assert {file.name: file.read_bytes() for file in hooks.iterdir()} == before
    assert not hooks.with_name("hooks.chained").exists()


def test_a_commit_goes_through_whatever_the_state_of_the_gate_and_wait_says_what_is_wrong(held):
    held.gate("install", "--post-commit")
    held.write({".git/verify-gate/clone.json": "{"})
    held.commit({"notes": "x"})

    done = held.gate("wait")

    assert done.returncode == 2
    assert "clone.json is damaged" in done.stderr


def test_a_hook_manager_keeps_its_post_commit_hook_and_install_says_what_to_add(held):
    held.commit({"lefthook.yml": "pre-commit:\n  commands: {}\n"})

    done = held.gate("install", "--post-commit")

    assert "post-commit hook is not installed" in done.stdout
    assert "verify-gate hook post-commit" in done.stdout
    assert not (held.path / ".git/hooks/post-commit").exists()
