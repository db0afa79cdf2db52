"""Many new files are packed ahead of `git add`. Git must accept the packs, and still decide the tree."""

import os

import pytest

from gate.repo.packing import pack_files
from tests.support.repo import Repo, fake_aws_key

MANY = {f"many/{number % 7}/{number}.txt": f"line {number}\n" * number for number in range(600)}
# Git sorts a folder as if its name ended in a slash.
AWKWARD = {"d/a/x": "same", "d/a.b": "same", "d/a0": "", "d/ü\n": "x", "d/run": "#!/bin/sh\n", "d/big": "x" * (3 << 20)}


@pytest.mark.parametrize("algorithm", ["sha1", "sha256"])
def test_git_finds_the_packs_sound_and_has_only_the_top_tree_left_to_write(tmp_path, algorithm):
    repo = Repo.create(tmp_path / "first")
    repo.git("init", "-q", f"--object-format={algorithm}", tmp_path / "project")
    repo.path = tmp_path / "project"
    files = MANY | AWKWARD | {f"d/large{number}": str(number) * (3 << 20) for number in range(3)}
    repo.write(files)
    (repo.path / "d/run").chmod(0o755)

    pack_files(repo.path, [*map(os.fsencode, files), b"gone"], repo.path / ".git/objects", algorithm)

    repo.git("add", "--all")
    repo.git("write-tree")
    assert repo.git("count-objects").startswith("1 objects")
    repo.git("verify-pack", *repo.path.glob(".git/objects/pack/*.idx"))
    repo.git("fsck", "--strict")


def test_the_tree_of_many_new_files_is_the_one_that_git_would_commit(project):
    # The filter also keeps git busy, with d/huge packed, for long enough that the gate takes over.
    project.git("config", "filter.upper.clean", "sleep 0.2; tr a-z A-Z")
    attributes = "*.upper filter=upper\n*.crlf text\n"
    converted = {".gitattributes": attributes, "d/x.upper": "shout", "d/x.crlf": "a\r\nb\r\n"}
    project.write(MANY | AWKWARD | converted | {"many/0/key": fake_aws_key(), "d/huge": "y" * (5 << 20)})
    (project.path / "d/link").symlink_to("a.b")
    objects = project.git("count-objects", "--verbose")

    outcome = project.run("--only", "secrets")

    assert [(finding["rule"], finding["path"]) for finding in outcome.errors] == [("secret", "many/0/key")]
    assert project.git("count-objects", "--verbose") == objects
    assert fake_aws_key().encode() not in project.stored_bytes()
    project.git("add", "--all")
    assert outcome.run["tree"] == project.git("write-tree")


@pytest.mark.slow
def test_a_secret_among_many_files_is_put_down_to_its_commit_also_once_it_is_deleted(project):
    commit = project.commit(MANY | {"many/0/key": fake_aws_key()})
    committed = project.run("--only", "secrets", "--base", "HEAD~")
    project.write({"many/0/key": None})
    deleted = project.run("--only", "secrets", "--base", "HEAD~")

    for outcome in (committed, deleted):
        (finding,) = outcome.errors
        assert (finding["path"], commit[:7] in finding["message"]) == ("many/0/key", True)
