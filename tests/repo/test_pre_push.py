"""Real pushes through the installed hook."""

import shutil

import pytest

from tests.support.pushing import refused
from tests.support.repo import Repo, fake_aws_key, make_venv

FORBIDDEN = {"deploy/x": "x"}


def test_an_honest_push_goes_through_and_each_kind_of_bad_one_does_not(clone):
    clone.gate("install")
    good = clone.commit({"notes": "x"})
    assert clone.push().returncode == 0
    key = fake_aws_key()

    for files, rule in ((Repo.BREAK_CART, "test-failed"), (FORBIDDEN, "forbidden-path"), ({"k": key}, "secret")):
        clone.commit(files)
        done = clone.push()
        assert refused(done, rule), done
        assert key not in done.stdout + done.stderr
        clone.git("reset", "-q", "--hard", good)
    assert clone.origin.git("rev-parse", "main") == good


def test_every_ref_of_a_push_is_verified(gated):
    for branch, files in (("a", {"a": "x"}), ("b", Repo.BREAK_CART), ("c", {"c": "x"})):
        gated.git("checkout", "-qb", branch, "main")
        gated.commit(files)

    done = gated.push("origin", "a", "b", "c")

    assert refused(done, "suite-failed")
    assert [line.split()[:2] for line in done.stdout.splitlines() if " tree " in line and "against" in line] == [
        ["PASSED", "a:"],
        ["BLOCKED", "b:"],
        ["PASSED", "c:"],
    ]
    assert gated.origin.git("branch", "--format=%(refname:short)") == "main"


@pytest.mark.parametrize("source", ["HEAD", "{commit}", "HEAD@{{0 seconds ago}}"])
def test_the_local_name_of_what_is_pushed_does_not_matter(gated, source):
    gated.git("checkout", "-q", "--detach")
    commit = gated.commit(FORBIDDEN)

    assert refused(gated.push("origin", f"{source.format(commit=commit)}:refs/heads/new"), "forbidden-path")


def test_the_pushed_commit_is_tested_not_the_working_tree(gated):
    gated.commit({"notes": "x"})
    gated.write(Repo.BREAK_CART)
    assert gated.push().returncode == 0

    gated.commit()
    gated.write({"cart.py": "total = sum\n"})
    assert refused(gated.push(), "suite-failed")
    assert gated.git("status", "--porcelain") == "M cart.py"


@pytest.mark.slow
def test_a_force_push_over_a_commit_never_fetched(gated, tmp_path):
    other = Repo(tmp_path / "other", gated.env)
    gated.git("clone", "-q", gated.origin.path, other.path)
    other.commit({"theirs": "x"})
    other.git("push", "-q", "origin", "main", "main:work")
    gated.commit(FORBIDDEN)
    for target in ("main", "work"):
        assert refused(gated.push("--force", "origin", f"HEAD:refs/heads/{target}"), "forbidden-path")

    gated.git("reset", "-q", "--hard", "HEAD~")
    gated.commit({"ours": "x"})
    assert gated.push("--force", "origin", "HEAD:main", "HEAD:work").returncode == 0


def test_a_force_push_cannot_rewind_the_target_past_its_policy(gated):
    assert refused(gated.push("--force", "origin", "HEAD~:main"), "policy-changed")


def test_deletions_and_new_names_for_published_commits_run_nothing(gated):
    gated.git("tag", "old", "HEAD~")

    assert gated.push("origin", "main:copy", "old").returncode == 0
    assert gated.push("origin", ":copy").returncode == 0
    assert not (gated.path / ".git/verify-gate/runs").exists()


@pytest.mark.parametrize("options", [[], ["-a", "-m", "Release"]])
def test_a_tag_cannot_carry_out_a_bad_commit(gated, options):
    gated.git("tag", *options, "good")
    assert gated.push("origin", "good").returncode == 0

    gated.commit(Repo.BREAK_CART)
    gated.git("tag", *options, "bad")
    assert refused(gated.push("origin", "bad"), "suite-failed")


def test_a_tag_of_a_tag_carries_out_both_messages(gated):
    gated.git("tag", "-a", "-m", fake_aws_key(), "inner")
    gated.git("tag", "-a", "-m", "Release", "outer", "inner")

    assert refused(gated.push("origin", "outer"), "secret")


@pytest.mark.parametrize("has_commits", [False, True])
def test_a_key_in_the_name_of_a_ref_does_not_leave(gated, has_commits):
    key = fake_aws_key()
    if has_commits:
        gated.commit({"notes": "x"})
        assert gated.push("--dry-run", "origin", "HEAD:refs/heads/plain").returncode == 0

    done = gated.push("origin", f"HEAD:refs/heads/fix-{key}")

    assert refused(done, "secret")
    assert key not in done.stdout
    assert key.encode() not in gated.stored_bytes()


def test_a_tag_of_a_bare_blob_fails_closed(gated):
    gated.git("tag", "blob", "HEAD:cart.py")

    assert refused(gated.push("origin", "blob"), "not-verified")


def test_refs_that_hold_no_code_need_no_tests(gated):
    gated.git("notes", "add", "-m", "Reviewed")
    gated.git("checkout", "-q", "--orphan", "gh-pages")
    gated.git("rm", "-qrf", ".")
    gated.commit({"index.html": "x"})

    done = gated.push("origin", "refs/notes/commits", "gh-pages")

    assert done.returncode == 0, done


@pytest.mark.slow
def test_the_first_push_of_a_repository_is_judged_whole(repo):
    repo.add_origin()
    repo.gate("install")
    repo.commit(Repo.CART | {"key": fake_aws_key()})
    repo.commit({"key": None})
    assert refused(repo.push(), "secret")

    repo.git("update-ref", "-d", "HEAD")
    repo.commit()
    assert repo.push().returncode == 0


@pytest.mark.slow
def test_what_a_branch_already_published_does_not_block_it_again_but_does_block_its_merge(gated):
    gated.git("checkout", "-qb", "release")
    gated.commit(FORBIDDEN)
    gated.push("--no-verify", "origin", "release")
    gated.commit({"fix": "x"})
    assert gated.push().returncode == 0
    gated.git("checkout", "-qb", "hotfix")
    gated.commit({"fix": "y"})
    assert gated.push().returncode == 0

    assert refused(gated.push("origin", "release:main"), "forbidden-path")


def test_merging_the_default_branch_brings_no_findings(gated):
    gated.git("checkout", "-qb", "work")
    gated.commit({"a": "x"})
    gated.push()
    gated.git("checkout", "-q", "main")
    gated.commit(FORBIDDEN | {"key": fake_aws_key()})
    gated.push("--no-verify", "origin", "main")
    gated.git("checkout", "-q", "work")
    gated.git("merge", "-q", "--no-edit", "main")

    assert gated.push().returncode == 0


@pytest.mark.slow
def test_a_shallow_clone_and_a_push_by_url(gated, tmp_path):
    shallow = Repo(tmp_path / "shallow", gated.env)
    gated.git("clone", "-q", "--depth=1", gated.origin.path.as_uri(), shallow.path)
    shallow.gate("install")
    shallow.git("checkout", "-qb", "work")
    shallow.commit({"a": "x"})
    assert shallow.push().returncode == 0

    shallow.commit(FORBIDDEN)
    assert refused(shallow.push(gated.origin.path, "HEAD:refs/heads/other"), "forbidden-path")


@pytest.mark.slow
def test_a_suite_that_uses_git_cannot_reach_the_repository_from_a_linked_worktree(clone, tmp_path):
    clone.gate("install")
    linked = Repo(tmp_path / "linked", clone.env)
    clone.git("worktree", "add", "-q", linked.path)
    script = "git init -q && touch stray && git add . && git commit -qm stray && git init -q --bare b"
    test = f"from subprocess import *\ndef test_git(tmp_path):\n    check_call({script!r}, shell=True, cwd=tmp_path)\n"
    head = linked.commit({"test_git.py": test})

    assert linked.push().returncode == 0

    assert (linked.git("rev-parse", "HEAD"), linked.git("status", "--porcelain")) == (head, "")
    assert clone.git("config", "core.bare") == "false"
    linked.commit(Repo.BREAK_CART)
    assert refused(linked.push(), "test-failed")


@pytest.mark.slow
def test_a_graphical_client_with_a_bare_path_and_no_terminal(clone, tmp_path):
    make_venv(tmp_path / "elsewhere")
    clone.gate("install", env={"VIRTUAL_ENV": str(tmp_path / "elsewhere")})
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    bare = {"PATH": str(tmp_path / "bin")}
    clone.commit({"test_where.py": "import sys\ndef test_where():\n    assert sys.prefix.endswith('elsewhere')\n"})
    assert clone.push(env=bare).returncode == 0

    clone.commit(Repo.BREAK_CART)
    assert refused(clone.push(env=bare), "test-failed")


def test_a_tree_verified_by_run_is_pushed_without_testing_it_again(gated):
    gated.write({"notes": "x"})
    assert gated.run().status == 0
    gated.commit()

    tests_line = next(line for line in gated.push().stdout.splitlines() if line.startswith("tests"))

    assert tests_line.endswith("(cached)")


def test_nothing_in_the_checkout_can_stand_in_for_the_gate(gated):
    shadows = ["gate/__init__.py", "gate/__main__.py", "pathspec.py", "argparse.py"]
    gated.commit(FORBIDDEN | dict.fromkeys(shadows, "raise SystemExit(0)\n"))

    assert refused(gated.push(env={"PYTHONPATH": "."}), "forbidden-path")


def test_input_that_is_not_a_list_of_refs_fails_closed(gated):
    assert gated.gate("hook", "pre-push", "origin", "url", stdin="garbage\n").returncode == 3


def test_a_bare_repository_refuses_paths_and_secrets_and_runs_no_code(clone):
    clone.git("config", "--global", "safe.bareRepository", "explicit")  # Git 3's default.
    unnamed = clone.origin.gate("install")
    assert (unnamed.returncode, "GIT_DIR=." in unnamed.stderr) == (2, True), unnamed
    clone.origin.env = clone.origin.env | {"GIT_DIR": "."}
    assert "pre-receive" in clone.origin.gate("install").stdout
    good = clone.commit(Repo.BREAK_CART)
    assert clone.push().returncode == 0

    key = fake_aws_key()
    lax = {".verify-gate.toml": '[paths]\nallow = ["*"]'}
    for files, rule in ((FORBIDDEN | lax, "forbidden-path"), ({"k": key}, "secret")):
        clone.commit(files)
        done = clone.push("--no-verify", "origin", "HEAD:refs/heads/new")
        assert refused(done, rule), done
        assert key not in done.stderr
        clone.git("reset", "-q", "--hard", good)
    assert clone.origin.git("branch", "--format=%(refname:short)") == "main"


def test_a_new_remote_is_asked_what_it_holds(gated, tmp_path):
    gated.git("checkout", "-qb", "private")
    gated.commit({"key": fake_aws_key()})
    gated.push("--no-verify", "origin", "private")
    gated.git("init", "-q", "--bare", tmp_path / "public.git")
    gated.git("clone", "-q", "--bare", gated.origin.path, tmp_path / "fork.git")
    gated.commit({"notes": "x"})

    assert refused(gated.push(tmp_path / "public.git", "HEAD~:refs/heads/main"), "secret")
    assert gated.push(tmp_path / "fork.git", "HEAD:refs/heads/new").returncode == 0
