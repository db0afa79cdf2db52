"""Which tree is judged, against which base."""

import json

import pytest

from gate.system.git import LOCAL_VARIABLES
from tests.support.repo import Repo


@pytest.mark.slow
def test_the_working_tree_with_untracked_files_is_the_subject_and_nothing_is_touched(project):
    project.write({"staged.txt": "1"})
    project.git("add", "staged.txt")
    project.write({"staged.txt": "2", "test_new.py": "def test_new():\n    assert 1 == 2\n"})
    index, objects = (project.path / ".git/index").read_bytes(), project.git("count-objects")

    outcome = project.run()

    assert (outcome.status, outcome.run["verdict"], outcome.rules) == (1, "blocked", ["test-failed"])
    assert ((project.path / ".git/index").read_bytes(), project.git("count-objects")) == (index, objects)
    project.git("add", "-A")
    assert outcome.run["tree"] == project.git("write-tree")
    assert outcome.run["base"] == project.git("rev-parse", "HEAD")


@pytest.mark.slow
def test_head_staged_and_working_tree_are_each_judged_on_their_own_code(project):
    project.write(Repo.BREAK_CART)
    project.git("add", "-A")
    project.write({"cart.py": "total = sum  # mended, but not staged\n"})

    assert [project.run(*args).status for args in (["--head", "HEAD"], ["--staged"], [])] == [0, 1, 0]
    assert project.git("status", "--porcelain") == "MM cart.py"
    assert project.git("stash", "list") == ""


def test_staged_honours_the_index_that_git_hands_a_hook(project):
    other = {"GIT_INDEX_FILE": ".git/other-index"}
    project.write({"deploy/x": "x"})
    project.git("add", "-A", env=other)

    assert project.run("--staged", "--only", "paths").status == 0
    assert project.run("--staged", "--only", "paths", env=other).rules == ["forbidden-path"]


def test_the_default_base_is_the_remotes_branch_even_with_no_local_main(clone):
    base = clone.git("rev-parse", "HEAD")
    clone.git("checkout", "-qb", "work")
    clone.git("branch", "-D", "main")
    clone.commit({"deploy/x": "x"})

    outcome = clone.run("--only", "paths")

    assert (outcome.run["base"], outcome.rules) == (base, ["forbidden-path"])


def test_what_the_base_gained_meanwhile_is_not_the_changes_doing(project):
    project.git("branch", "work")
    project.commit({"deploy/x": "x"})
    project.git("checkout", "-q", "work")
    project.commit({"notes": "x"})
    assert project.run("--only", "paths", "--base", "main").status == 0

    project.git("merge", "--no-commit", "main")
    assert project.run("--only", "paths", "--base", "main").status == 0


@pytest.mark.parametrize("args", [["--base", "nowhere"], ["--base=--all"], ["--base", ""], []])
def test_a_base_that_cannot_be_found_is_not_an_empty_change(project, args):
    project.add_origin()

    outcome = project.run(*args)

    assert (outcome.status, outcome.run["verdict"], outcome.rules) == (3, "error", ["no-base"])


def test_a_shallow_clone_without_the_merge_base_cannot_be_verified(clone):
    clone.git("checkout", "-qb", "work")
    clone.commit({"a": "1"})
    clone.commit({"a": "2"})
    clone.git("push", "-q", "origin", "work")
    shallow = Repo(clone.path.parent / "shallow", clone.env)
    clone.git("clone", "-q", "--depth=1", "--no-single-branch", "-b", "work", clone.origin.path.as_uri(), shallow.path)

    outcome = shallow.run()

    assert (outcome.status, outcome.rules) == (3, ["no-base"])
    assert "--unshallow" in outcome.errors[0]["next_step"]


def test_the_ci_events_base_comes_first(clone, tmp_path):
    clone.git("checkout", "-qb", "release")
    release = clone.commit({"deploy/x": "x"})
    clone.commit({"notes": "x"})
    event = tmp_path / "event.json"
    event.write_text(json.dumps({"pull_request": {"base": {"sha": release, "ref": "release"}}}))

    for env in ({"GITHUB_EVENT_PATH": str(event)}, {"CI_MERGE_REQUEST_TARGET_BRANCH_SHA": release}):
        outcome = clone.run("--only", "paths", env=env)
        assert (outcome.status, outcome.run["base"]) == (0, release)
    assert clone.run("--only", "paths", env={"GITHUB_BASE_REF": "never-fetched"}).rules == ["no-base"]


def test_an_empty_change_says_so(project):
    assert project.run("--only", "paths").run["empty"] is True
    assert "the change is empty" in project.gate("run", "--only", "paths").stdout


def test_a_repository_before_its_first_commit_is_judged_whole(repo):
    repo.write(Repo.CART | {"deploy/x": "x"})

    outcome = repo.run()

    assert (outcome.rules, outcome.checks["tests"]["status"]) == (["forbidden-path"], "passed")


def test_a_failing_git_is_never_a_pass(clone):
    clone.commit({"notes": "x"})
    assert clone.run(env={"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"}).rules == ["git-failed"]

    tree = clone.git("rev-parse", "HEAD^{tree}")
    (clone.path / ".git/objects" / tree[:2] / tree[2:]).unlink()
    outcome = clone.run("--head", "HEAD")
    assert (outcome.status, outcome.rules) == (3, ["git-failed"])


def test_a_replace_ref_cannot_stand_in_for_the_commit(clone):
    honest = clone.commit({"notes": "x"})
    clone.git("reset", "-q", "--hard", "HEAD~")
    clone.git("replace", clone.commit({"deploy/x": "x"}), honest)

    assert clone.run("--only", "paths", "--head", "HEAD").status == 1


def test_we_know_every_variable_that_ties_git_to_a_repository(repo):
    assert set(repo.git("rev-parse", "--local-env-vars").split()) <= LOCAL_VARIABLES


@pytest.mark.parametrize(
    ("args", "hint"),
    [
        (["run", "--only", "test"], "Did you mean `tests`?"),
        (["run", "--only", "paths", "--skip", "paths"], "no check to run"),
        (["run", "--head", "HEAD", "--staged"], "not allowed with"),
        (["run", "--config", "absent.toml"], "absent.toml"),
        (["rnu"], "Did you mean `run`?"),
    ],
)
def test_misuse_has_its_own_status(project, args, hint):
    done = project.gate(*args)

    assert (done.returncode, done.stdout) == (2, "")
    assert hint in done.stderr


def test_outside_a_repository_the_error_says_so(repo, tmp_path):
    done = repo.gate("run", cwd=tmp_path / "home")

    assert done.returncode == 2
    assert "not in a git repository" in done.stderr
