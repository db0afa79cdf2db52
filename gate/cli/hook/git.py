"""What the git hooks and pre-commit call."""

import os
import sys
import time
from pathlib import Path

from gate.cli.output import print_run
from gate.core.errors import CannotVerify, UsageError
from gate.core.run import EXIT_STATUS, Run
from gate.engine.verify import Options, unverifiable, verify
from gate.repo.changes import pending_commit
from gate.repo.policy.clone import read_settings, restore_path
from gate.repo.pushes import Destination, RefUpdate, own_destination, parse_updates, pushed_change, remote_destination
from gate.results.reports.wording import printable
from gate.system.git import Repository

_WITHOUT_RUNNING_CODE = Options(only=("paths", "secrets"))
_IDLE_LINK_SECONDS = 120


def verify_for(hook: str, arguments: tuple[str, ...]) -> int:
    repo = Repository.find(Path.cwd())
    if hook == "pre-commit":
        run = verify(repo, lambda temp: pending_commit(repo, temp), _WITHOUT_RUNNING_CODE)
        print_run(run)
        return EXIT_STATUS[run.verdict]
    if hook == "pre-receive":
        return _verify_refs(repo, _read_updates(receiving=True), own_destination(repo), _WITHOUT_RUNNING_CODE)
    if hook == "pre-push":
        if len(arguments) != 2:
            raise UsageError("The pre-push hook needs git's arguments.", 'Pass "$@" on to it.')
        (remote, url), updates = arguments, _read_updates(receiving=False)
    else:
        remote, updates = os.environ.get("PRE_COMMIT_REMOTE_NAME", "origin"), [_update_from_pre_commit(repo)]
        url = os.environ.get("PRE_COMMIT_REMOTE_URL", remote)
    restore_path(read_settings(repo))
    clock = time.monotonic()
    status = _verify_refs(repo, updates, remote_destination(repo, remote, url), Options())
    if status == 0 and time.monotonic() - clock > _IDLE_LINK_SECONDS:
        print(
            "verify-gate: a server may drop a connection that was idle this long. If the push fails, push again: "
            "the pass is cached. Next time use `verify-gate run` first, or HTTPS."
        )
    return status


def _read_updates(*, receiving: bool) -> list[RefUpdate]:
    return parse_updates(os.fsdecode(sys.stdin.buffer.read()), receiving=receiving)


def _update_from_pre_commit(repo: Repository) -> RefUpdate:
    """pre-commit keeps git's list to itself, and describes one ref in variables."""
    env = os.environ.get
    ref = env("PRE_COMMIT_REMOTE_BRANCH", "refs/heads/unnamed")
    name = env("PRE_COMMIT_TO_REF") or env("PRE_COMMIT_LOCAL_BRANCH") or "HEAD"
    new = repo.resolve(name, "object")
    if new is None:
        raise CannotVerify(f"pre-commit says that `{name}` is pushed, which is no commit.", "Push by branch name.")
    tracking = f"refs/remotes/{env('PRE_COMMIT_REMOTE_NAME', 'origin')}/{ref.removeprefix('refs/heads/')}"
    return RefUpdate(ref, repo.resolve(tracking), new)


def _verify_refs(repo: Repository, updates: list[RefUpdate], destination: Destination, options: Options) -> int:
    verdicts = set()
    for update in updates:
        if update.new is None:
            print(printable(f"verify-gate: {update.ref} is being deleted, so nothing leaves."))
        elif run := _verify_ref(repo, update, destination, options):
            print_run(run)
            verdicts.add(run.verdict)
        else:
            print(printable(f"verify-gate: {update.ref} names a commit that is already there, so nothing leaves."))
    return next((EXIT_STATUS[verdict] for verdict in ("blocked", "error") if verdict in verdicts), 0)


def _verify_ref(repo: Repository, update: RefUpdate, destination: Destination, options: Options) -> Run | None:
    try:
        change = pushed_change(repo, update, destination)
    except CannotVerify as error:
        return unverifiable(error, update.ref)
    brings_no_code = not (change.commits or change.files or update.old)
    if brings_no_code and not change.tags:
        return None
    if brings_no_code or update.ref.startswith("refs/notes/"):
        options = Options(only=("secrets",))
    return verify(repo, lambda _: change, options)
