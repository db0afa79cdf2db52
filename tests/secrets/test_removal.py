"""The command in a finding's next step is run, and must leave no trace of the key in what would be pushed."""

import re

import pytest

from tests.support.secrets import KEY, LINE, github_token, scan

CLEAN = "KEY = input()\n"


def follow(repo, text):
    done = repo.call("sh", "-c", re.search(r"`(git [^`]+)`", text)[1], env={"GIT_EDITOR": "false"})
    assert done.returncode == 0, done.stderr


def in_the_last_commit(repo):
    repo.commit({"work.py": "x = 1\n"})
    repo.commit({"a.py": LINE})


def in_an_earlier_commit(repo):
    repo.commit({"a.py": LINE})
    repo.commit({"work.py": "x = 1\n"})


def deleted_later(repo):
    repo.commit({"work.py": "x = 1\n", "gone.py": LINE})
    repo.commit({"gone.py": None})


def in_messages(repo):
    repo.commit({"work.py": "x = 1\n"}, f"Use {KEY}")
    repo.commit({"a.py": LINE}, f"And {github_token()}")


def in_the_last_message(repo):
    repo.commit({"work.py": "x = 1\n"}, f"Use {KEY}")


def before_a_merge_of_the_base(repo):
    repo.commit({"a.py": LINE, "work.py": "x = 1\n"})
    repo.git("checkout", "-q", "main")
    repo.commit({"theirs.py": "y = 2\n"})
    repo.git("checkout", "-q", "topic")
    repo.git("merge", "-q", "-m", "Merge", "main")


def on_a_side_branch(repo):
    repo.git("checkout", "-qb", "side")
    repo.commit({"a.py": LINE})
    repo.git("checkout", "-q", "topic")
    repo.commit({"work.py": "x = 1\n"})
    repo.git("merge", "-q", "-m", "Merge", "side")


@pytest.mark.parametrize(
    "leak",
    [
        in_the_last_commit,
        in_an_earlier_commit,
        deleted_later,
        in_messages,
        in_the_last_message,
        before_a_merge_of_the_base,
        on_a_side_branch,
    ],
)
@pytest.mark.slow
def test_command_removes_the_key_and_keeps_the_work(project, leak):
    project.git("checkout", "-qb", "topic")
    leak(project)
    (step,) = {finding["next_step"] for finding in scan(project, "main").errors}

    project.write({"a.py": CLEAN} if (project.path / "a.py").exists() else {})
    follow(project, step)

    history = project.git("log", "--patch", "-m", "HEAD")
    assert KEY not in history
    assert github_token() not in history
    assert project.git("show", "HEAD:work.py") == "x = 1"
    assert project.git("merge-base", "main", "HEAD") == project.git("rev-parse", "main")
    assert scan(project, "main").status == 0


def test_first_push_of_a_repository(repo):
    repo.commit({".verify-gate.toml": "", "a.py": LINE})
    repo.commit({"work.py": "x = 1\n"})
    repo.add_origin()
    update = f"refs/heads/main {repo.git('rev-parse', 'HEAD')} refs/heads/main {'0' * 40}\n"
    assert repo.gate("install").returncode == 0
    done = repo.call(".git/hooks/pre-push", "origin", repo.origin.path.as_uri(), stdin=update)

    repo.write({"a.py": CLEAN})
    follow(repo, (done.stdout + done.stderr).partition("Rotate it")[2])

    assert KEY not in repo.git("log", "--patch")
    assert repo.git("ls-files").split() == [".verify-gate.toml", "a.py", "work.py"]


def test_commit_that_a_remote_has_is_said_to_be_out(clone):
    clone.git("checkout", "-qb", "topic")
    clone.commit({"a.py": LINE})
    clone.git("push", "-q", "origin", "topic")
    clone.git("checkout", "-q", "main")
    (finding,) = scan(clone, "main", "--head", "topic").errors
    assert "on the branch at" in finding["next_step"]
    assert "only rotating" in finding["next_step"]
