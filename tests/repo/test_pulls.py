"""Fetching a pull request."""

from gate.repo.pulls import pull_change
from gate.system.git import Repository, create_bare
from tests.support.repo import Repo


def test_a_commit_never_arrives_without_its_files(github, tmp_path):
    """Git writes loose objects one by one, the commit first. Another job could then take it for fetched."""
    pull = github.open_pull(Repo.BREAK_CART)
    create_bare(tmp_path / "shared.git", pull.head)
    clone = Repository.bare_at(tmp_path / "shared.git")

    change = pull_change(clone, github.client(), pull)

    assert [file.path for file in change.files] == ["cart.py"]
    assert "count: 0" in clone.text("count-objects", "--verbose").splitlines()
