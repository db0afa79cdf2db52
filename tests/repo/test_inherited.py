"""Forks and stacked branches answer for their own commits, and for nobody else's."""

import pytest

from tests.support.pushing import QUICK, refused
from tests.support.repo import Repo, fake_aws_key

WORKFLOW = {".github/workflows/ci.yml": "on: push\n"}


def upstream_commits(repo, files, message="Change"):
    """Makes `origin` a fork whose upstream has moved on, and starts a branch from there."""
    upstream = Repo(repo.path.parent / "upstream", repo.env)
    repo.git("clone", "-q", repo.origin.path, upstream.path)
    upstream.commit(files, message)
    repo.git("remote", "add", "-f", "upstream", upstream.path)
    repo.git("checkout", "-qb", "fix", "upstream/main")
    return upstream


def try_push(repo, target="HEAD"):
    return repo.push("--dry-run", "origin", target)


def blocked_paths(repo, *args, **options):
    return [finding["path"] for finding in repo.run("--only", "paths,secrets", *args, **options).errors]


@pytest.mark.slow
def test_a_fork_answers_for_its_own_edits_and_not_for_upstreams(gated):
    upstream = upstream_commits(gated, WORKFLOW | {".verify-gate.toml": f'{QUICK}[paths]\nallow = ["deploy/"]\n'})
    upstream.commit({"not-fetched": ""})
    gated.commit({"notes": ""})
    assert (blocked_paths(gated), try_push(gated).returncode) == ([], 0)
    assert try_push(gated, "upstream/main:main").returncode == 0

    gated.commit({"deploy/x": "", ".github/workflows/ci.yml": None})
    assert blocked_paths(gated) == [".github/workflows/ci.yml", "deploy/x"]
    assert try_push(gated).stdout.count("[forbidden-path]") == 2


@pytest.mark.slow
def test_upstreams_secrets_do_not_leave_for_a_fork_that_lacks_them(gated):
    upstream_commits(gated, {"key": fake_aws_key(), "api/.env": "A=b\n"})

    assert sorted(blocked_paths(gated)) == ["api/.env", "key"]
    assert refused(try_push(gated), "secret")


def test_upstreams_bots_do_not_make_a_person_an_agent(gated):
    upstream_commits(gated, WORKFLOW, "Bump\n\nCo-authored-by: updates[bot] <bot@example.com>")
    gated.write({"deploy/x": ""})

    assert blocked_paths(gated, "--profile", "person") == []


@pytest.mark.parametrize(
    "trick",
    [
        "git clone -q --bare . ../mine && git remote add -f upstream ../mine",
        "git remote add upstream ../origin.git && git update-ref refs/remotes/upstream/main HEAD",
        "git update-ref refs/remotes/origin/parent HEAD && git checkout -qb child",
        "git fetch -q . HEAD:refs/remotes/origin/parent && git checkout -qb child",
    ],
)
def test_a_ref_or_a_remote_does_not_excuse_ones_own_commits(gated, trick):
    gated.git("checkout", "-qb", "work")
    gated.commit(WORKFLOW)
    assert gated.call("sh", "-c", trick).returncode == 0
    gated.commit({"notes": ""})

    assert blocked_paths(gated) == list(WORKFLOW)
    assert refused(try_push(gated), "forbidden-path")


def test_the_hook_asks_upstream_whether_it_still_has_the_commits(gated):
    upstream_commits(gated, WORKFLOW).git("reset", "-q", "--hard", "HEAD~")

    assert refused(try_push(gated), "forbidden-path")


@pytest.mark.slow
def test_a_stacked_branch_answers_for_its_own_commits_and_its_parent_still_for_its(gated):
    gated.git("checkout", "-qb", "parent")
    gated.commit(WORKFLOW)
    gated.git("push", "-q", "--no-verify", "origin", "parent", "parent:copy")
    gated.git("checkout", "-qb", "child")
    gated.write({"notes": ""})
    assert blocked_paths(gated) == []
    gated.commit()
    assert gated.push().returncode == 0

    gated.commit({"deploy/x": ""})
    assert blocked_paths(gated) == ["deploy/x"]
    assert blocked_paths(gated, "--head", "parent") == list(WORKFLOW)
    assert blocked_paths(gated, "--base", "origin/main") == [*WORKFLOW, "deploy/x"]
    assert blocked_paths(gated, env={"CI": "true"}) == [*WORKFLOW, "deploy/x"]
