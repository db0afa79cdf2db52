"""The post-commit hook: verifies the new commit in the background, as its push will."""

import os
from datetime import UTC, datetime
from pathlib import Path

from gate import __version__
from gate.core.change import Change
from gate.core.run import Run
from gate.results.archive.evidence import new_run_id
from gate.results.detached.worker import Worker
from gate.system.environment import in_ci
from gate.system.git import Repository


def start_for_commit() -> int:
    _drop_variables_of_the_commit()
    repo = Repository.find(Path.cwd())
    ref = repo.ask("symbolic-ref", "--quiet", "HEAD")
    # A rebase makes its commits on a detached HEAD. In CI no pass is reused.
    if ref is None or repo.is_bare or in_ci() or _are_more_commits_coming(repo):
        return 0
    head, tree = repo.text("rev-parse", "HEAD", "HEAD^{tree}").split()
    started = datetime.now(UTC).isoformat(timespec="microseconds")
    worker = Worker(repo)
    worker.detach(Run(new_run_id(), started, __version__, (), subject="commit", tree=tree, head=head), status=0)

    # The commit does not wait for these to load.
    from gate.cli.detaching import verify_detached
    from gate.engine.verify import Options
    from gate.repo.next_push import next_push
    from gate.repo.policy.clone import read_settings, restore_path

    def find_change(_: Path) -> Change:
        restore_path(read_settings(repo))
        return next_push(repo, ref, head)

    return verify_detached(repo, find_change, Options(fail_fast=True), already_detached=worker)


def _drop_variables_of_the_commit() -> None:
    """A pass holds only for the variables that the suite saw, and the push will not have these."""
    for name in ("GIT_INDEX_FILE", "GIT_REFLOG_ACTION"):
        os.environ.pop(name, None)
    for part in ("NAME", "EMAIL", "DATE"):
        # Git exports the author and not the committer. Whoever sets an identity in their shell sets both.
        if f"GIT_COMMITTER_{part}" not in os.environ:
            os.environ.pop(f"GIT_AUTHOR_{part}", None)


def _are_more_commits_coming(repo: Repository) -> bool:
    """In a cherry-pick or revert of several commits, git's list of steps begins with the one just made."""
    try:
        return len(repo.git_path("sequencer/todo").read_bytes().splitlines()) > 1
    except FileNotFoundError:
        return False
