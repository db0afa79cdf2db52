"""What the git hooks and pre-commit call."""

import os
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from gate.cli.output import print_run
from gate.core.errors import CannotVerify, UsageError
from gate.core.run import EXIT_STATUS, Run
from gate.engine.verify import Options, unverifiable, verify
from gate.repo.base import USUAL_DEFAULTS
from gate.repo.changes import pending_commit
from gate.repo.policy.clone import read_settings, restore_path
from gate.repo.pushes import Destination, RefUpdate, own_destination, parse_updates, pushed_change
from gate.repo.remotes import remote_destination, without_other_remotes
from gate.results.reports.wording import printable
from gate.system.environment import in_ci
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
    status = _verify_push(repo, remote, url, updates, lacks_old=hook != "pre-push")
    if status == 0 and time.monotonic() - clock > _IDLE_LINK_SECONDS:
        print(
            "verify-gate: a server may drop a connection that was idle this long. If the push fails, push again: "
            "the pass is cached. Next time use `verify-gate run` first, or HTTPS."
        )
    return status


def _verify_push(repo: Repository, remote: str, url: str, updates: list[RefUpdate], *, lacks_old: bool) -> int:
    if not any(update.new for update in updates):
        return _verify_refs(repo, updates, Destination(None, None, ()), Options())
    with ExitStack() as cleanup:
        try:
            destination = cleanup.enter_context(remote_destination(repo, remote, url, updates))
        except CannotVerify as error:
            print_run(unverifiable(error))
            return EXIT_STATUS["error"]
        if destination.refs is None:
            print("verify-gate: the remote would not list its branches, so all that may be leaving is judged.")
        if lacks_old:
            updates = [update._replace(old=(destination.refs or {}).get(update.ref)) for update in updates]
        return _verify_refs(repo, updates, destination, Options(fail_fast=not in_ci()), remote)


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
    return RefUpdate(ref, None, new)  # Only the remote can say what the ref is now.


def _verify_refs(
    repo: Repository, updates: list[RefUpdate], destination: Destination, options: Options, remote: str | None = None
) -> int:
    """`remote` is the sender's name for the destination. The receiver has none."""
    verdicts = set()
    for update in updates:
        if update.new is None:
            print(printable(f"verify-gate: {update.ref} is being deleted, so nothing leaves."))
        elif run := _verify_ref(repo, update, destination, options, remote):
            print_run(run, is_on_server=remote is None)
            verdicts.add(run.verdict)
            if run.verdict == "blocked" and update.ref == destination.default_ref and run.base:
                _explain_if_behind(repo, update, run.base)
        else:
            print(printable(f"verify-gate: {update.ref} names a commit that is already there, so nothing leaves."))
    return next((EXIT_STATUS[verdict] for verdict in ("blocked", "error") if verdict in verdicts), 0)


def _explain_if_behind(repo: Repository, update: RefUpdate, tip: str) -> None:
    """Git does not tell the hook whether a push is forced, so others' newer commits count as undone."""
    if update.old and update.new and repo.ask("merge-base", "--is-ancestor", tip, update.new) is None:
        advice = "which count as undone here. Unless you mean to force it, `git pull` and push again."
        print(printable(f"verify-gate: {update.ref} has commits that this push lacks, {advice}"))


def _verify_ref(
    repo: Repository, update: RefUpdate, destination: Destination, options: Options, remote: str | None
) -> Run | None:
    try:
        change = pushed_change(repo, update, destination)
        if remote is not None:
            change = without_other_remotes(repo, change, remote, destination)
    except CannotVerify as error:
        return unverifiable(error, update.ref)
    # A new name for a published commit changes nothing, unless it becomes the branch that a clone checks out.
    default_refs = (
        [destination.default_ref] if destination.default_ref else [f"refs/heads/{name}" for name in USUAL_DEFAULTS]
    )
    becomes_default = update.ref in default_refs
    brings_no_code = not (change.commits or change.files or update.old or becomes_default)
    if brings_no_code and not change.tags:
        from gate.secrets.scan import is_secret_in_name

        if not is_secret_in_name(update.ref):
            return None
    if brings_no_code or update.ref.startswith("refs/notes/"):
        options = Options(only=("secrets",))
    return verify(repo, lambda _: change, options)
