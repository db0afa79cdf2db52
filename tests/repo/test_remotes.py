"""Only the remote can say what it has, and which branch holds its policy."""

import pytest

from tests.support.pushing import QUICK, refused, teammate_pushes
from tests.support.repo import Repo, fake_aws_key

KEY = {"key": fake_aws_key()}


def empty_remote(repo, name="public.git"):
    path = repo.path.parent / name
    repo.git("init", "-q", "--bare", path)
    return path.as_uri()


@pytest.mark.parametrize(
    ("files", "rule"), [(KEY, "secret"), (Repo.BREAK_CART, "suite-failed"), ({"deploy/x": ""}, "forbidden-path")]
)
def test_a_remote_whose_url_has_changed_gets_the_whole_history_judged(gated, files, rule):
    gated.commit(files)
    gated.git("push", "-q", "--no-verify")
    gated.git("remote", "set-url", "origin", empty_remote(gated))

    assert refused(gated.push(), rule)


def test_an_honest_history_moves_to_a_new_remote_with_its_policy(gated):
    gated.git("remote", "set-url", "origin", empty_remote(gated))

    assert gated.push().returncode == 0


def test_each_push_url_is_asked_by_itself_and_not_through_a_mirror_for_fetching(gated):
    gated.commit(KEY)
    gated.git("push", "-q", "--no-verify")
    private, public = gated.origin.path.as_uri(), empty_remote(gated)
    gated.git("config", f"url.{private}.insteadOf", public)
    gated.git("config", f"url.{public}.insteadOf", "public:")
    gated.git("remote", "set-url", "--add", "--push", "origin", private)
    gated.git("remote", "set-url", "--add", "--push", "origin", "public:")

    assert refused(gated.push(), "secret")


def test_an_empty_mirror_takes_the_policy_of_a_default_branch_that_only_the_first_url_names(gated):
    gated.origin.git("branch", "-m", "main", "production")
    gated.git("branch", "-m", "production")
    gated.git("update-ref", "-d", "refs/remotes/origin/main")
    gated.git("remote", "set-url", "--push", "origin", empty_remote(gated))

    assert gated.push().returncode == 0


def test_a_branch_that_was_deleted_on_the_server_leaves_again(gated):
    gated.git("checkout", "-qb", "leak")
    gated.commit(KEY)
    gated.git("push", "-q", "--no-verify", "origin", "leak")
    gated.origin.git("branch", "-D", "leak")

    assert refused(gated.push(), "secret")


def test_the_policy_is_the_remotes_own_though_it_was_never_fetched(gated):
    gated.origin.git("branch", "-m", "main", "production")
    teammate_pushes(gated, {".verify-gate.toml": f'{QUICK}[paths]\nforbid = ["billing/"]\n'}, "production")
    gated.git("checkout", "-qb", "work")
    gated.commit({"billing/rates": "1"})
    refs = gated.git("for-each-ref")

    assert refused(gated.push(), "forbidden-path")
    assert gated.git("for-each-ref") == refs
    assert gated.call("git", "cat-file", "-e", gated.origin.git("rev-parse", "production")).returncode


def test_branches_that_have_moved_on_still_hold_their_old_commits(gated):
    gated.git("checkout", "-qb", "release")
    gated.commit(KEY)
    gated.git("push", "-q", "--no-verify", "origin", "release")
    teammate_pushes(gated, {"theirs": ""}, "release")
    teammate_pushes(gated, {"theirs": ""})
    gated.git("checkout", "-qb", "hotfix")
    gated.commit({"fix": ""})

    assert gated.push().returncode == 0


def test_a_policy_on_one_of_several_branches_is_no_default(gated):
    gated.origin.git("update-ref", "refs/heads/one", "main")
    gated.origin.git("update-ref", "refs/heads/two", "main~")
    gated.origin.git("update-ref", "-d", "refs/heads/main")
    gated.git("checkout", "-qb", "work")
    gated.commit({"notes": ""})

    assert refused(gated.push(), "no-base")
    gated.git("fetch", "-q")
    gated.git("remote", "set-head", "origin", "one")
    assert gated.push().returncode == 0


def test_a_remote_that_will_not_list_its_branches_vouches_for_nothing(gated):
    gated.commit(KEY)
    gated.git("push", "-q", "--no-verify")
    head = gated.commit({"notes": ""})
    update = f"HEAD {head} refs/heads/new {'0' * 40}\n"

    done = gated.gate("hook", "pre-push", "origin", gated.path / "missing", stdin=update)

    assert refused(done, "secret")
    assert "would not list" in done.stdout


@pytest.mark.parametrize(("depth", "status"), [(2, 3), (3, 0)])
def test_a_shallow_clone_passes_only_if_it_has_every_commit_of_the_change(clone, depth, status):
    clone.git("checkout", "-qb", "work")
    clone.commit({"a": "1"})
    clone.commit({"a": "2"})
    clone.git("checkout", "-q", "main")
    clone.commit({"b": ""})
    clone.git("checkout", "-q", "work")
    clone.git("merge", "-q", "--no-edit", "main")
    clone.git("push", "-q", "origin", "main", "work")
    shallow = Repo(clone.path.parent / "shallow", clone.env)
    clone.git(
        "clone", "-q", f"--depth={depth}", "--no-single-branch", "-b", "work", clone.origin.path.as_uri(), shallow.path
    )

    outcome = shallow.run("--only", "paths,secrets")

    assert (outcome.status, set(outcome.rules)) == (status, {"not-scanned"} if status else set()), outcome


def test_a_push_that_is_behind_is_told_to_pull(gated):
    teammate_pushes(gated, {"deploy/x": ""})
    gated.commit({"notes": ""})

    assert "`git pull` and push again" in gated.push().stdout
