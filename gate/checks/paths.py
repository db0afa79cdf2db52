"""Paths that the change may not touch, the gate's own policy among them."""

import posixpath
from collections.abc import Iterator

from gate.checks.context import RunContext
from gate.checks.default_paths import DefaultPaths
from gate.checks.interface import Check, CheckInput
from gate.core.change import ABSENT, SUBMODULE, SYMLINK, FileChange
from gate.core.digest import digest
from gate.core.errors import UsageError
from gate.core.findings import CheckResult, Finding
from gate.core.policy import ENV_FILES, PathsPolicy
from gate.core.rules import BUILT_IN_RULES
from gate.core.text import decode
from gate.core.words import count, some_of
from gate.repo.hook_managers.removal import files_that_lose_the_gate
from gate.repo.shallow import unseen_history
from gate.system.git import RAW_DIFF, split_nul
from gate.system.patterns import Patterns

_ADOPT = "Undo the edit. If you are a person and mean it, adopt it: run `verify-gate init` at a terminal."


class Paths(Check[PathsPolicy]):
    name = "paths"
    rules = BUILT_IN_RULES[name]
    settings_type = PathsPolicy

    def cache_key(self, given: CheckInput[PathsPolicy]) -> str:
        edited_policies = [file.path for file in given.context.effective.edited_policies]
        return digest(given.change.files, given.change.commits, given.change.before, edited_policies)

    def run(self, given: CheckInput[PathsPolicy]) -> CheckResult:
        context, files = given.context, given.change.files
        rules = _Rules(given.settings, DefaultPaths(context.repo, given.change))
        touched = list(filter(None, (_judge(context, rules, file) for file in files)))
        reported = {finding.path for finding in touched if finding.rule == "env-file"}
        findings = [
            *_policy_edits(context),
            *touched,
            *(finding for finding in _env_files_in_history(context, rules) if finding.path not in reported),
            *unseen_history(context.repo, given.change),
        ]
        return CheckResult.of(findings, count(len(files), "changed path")).without_repeats()


class _Rules:
    def __init__(self, policy: PathsPolicy, defaults: DefaultPaths) -> None:
        self._defaults = defaults
        self._env = Patterns(ENV_FILES, ignore_case=True)
        self._forbidden = Patterns(policy.forbid, ignore_case=True)
        self._allowed = Patterns(policy.allow, ignore_case=True)

    def is_env_file(self, path: str) -> bool:
        return self._env.match(path) and not self._allowed.match(path)

    def forbids(self, path: str, *, may_be_folder: bool) -> bool:
        names = (path, f"{path}/") if may_be_folder else (path,)
        if any(map(self._allowed.match, names)):
            return False
        return any(map(self._forbidden.match, names)) or self._defaults.forbids(path, may_be_folder=may_be_folder)


def _judge(context: RunContext, rules: _Rules, file: FileChange) -> Finding | None:
    is_env_file = rules.is_env_file(file.path)
    if is_env_file and file.new_mode != ABSENT:
        if finding := _env_finding(context, file, f"A .env file is {file.action}."):
            return finding
        is_env_file = False  # Its values are public, so it is judged like any other file.
    # A link or a submodule can stand where a folder would.
    may_be_folder = not {SYMLINK, SUBMODULE}.isdisjoint((file.old_mode, file.new_mode))
    target = _link_target(context, file) if file.new_mode == SYMLINK else None
    if is_env_file or rules.forbids(file.path, may_be_folder=may_be_folder):
        what = f"Forbidden path, {file.action}."
    elif target and (rules.is_env_file(target) or rules.forbids(target, may_be_folder=True)):
        what = f"A link to the forbidden path {target}."
    else:
        return None
    undo = "Remove it from the change" if file.old_mode == ABSENT else "Restore it as the base has it"
    next_step = f"{undo}, unless a person means it or lists it in `paths.allow`."
    next_step += " Under the `person` profile it only warns."
    if file.path.startswith(".github/workflows/"):
        next_step += " Even with a waiver, pushing a workflow takes a token with the `workflows` permission."
    return Finding.of("forbidden-path", what, next_step, path=file.path, content=file.new_mode + file.new_oid)


def _link_target(context: RunContext, link: FileChange) -> str:
    target = context.repo.text("cat-file", "blob", link.new_oid)
    return posixpath.normpath(posixpath.join(posixpath.dirname(link.path), target))


def _env_finding(context: RunContext, file: FileChange, message: str) -> Finding | None:
    """None for public values in a file that the team already tracks, such as `.env.production`."""
    repo = context.repo
    name = posixpath.basename(file.path).casefold()
    is_for_one_machine = name == ".env" or name.endswith("local")
    tracked = None if is_for_one_machine else repo.read_file(context.change.before, file.path)
    if tracked is None or file.new_mode in (SYMLINK, SUBMODULE):
        next_step = "Take it out of the change and of every unpushed commit, and list it in .gitignore."
    else:
        from gate.secrets.env_files import new_secret_names

        names = new_secret_names(decode(tracked), decode(repo.run("cat-file", "blob", file.new_oid)))
        if not names:
            return None
        message += f"\nIt sets what looks like a secret: {some_of(names)}"
        next_step = "Take that value out of the file and of every unpushed commit."
    next_step += " If it is public, a person can list the file in `paths.allow`; the `person` profile blocks it too."
    return Finding.of("env-file", message, next_step, path=file.path, content=file.new_oid)


def _env_files_in_history(context: RunContext, rules: _Rules) -> Iterator[Finding]:
    """Reverting a forbidden edit mends it, but a .env that was committed and deleted still leaves with its commit."""
    change = context.change
    if not change.commits:
        return
    command = ("diff-tree", "--stdin", "--root", "--no-commit-id", "-c", *RAW_DIFF, "--", ":(icase)*.env*")
    fields = split_nul(context.repo.run(*command, stdin="\n".join(change.commits).encode() + b"\n"))
    at_the_end = {(file.path, file.new_oid) for file in change.files}
    for info, path in zip(fields[::2], fields[1::2], strict=True):
        oid = info.split()[-2]
        mode = info.split()[info.count(":")]  # The parents' modes come first, with a colon for each.
        if mode != ABSENT and (path, oid) not in at_the_end and rules.is_env_file(path):
            message = "A .env file is in a commit that is leaving, whatever later ones make of it."
            if finding := _env_finding(context, FileChange(path, ABSENT, mode, "", oid), message):
                yield finding


def _policy_edits(context: RunContext) -> Iterator[Finding]:
    for file in context.effective.edited_policies:
        message = "The change edits the gate's own policy."
        yield Finding.of("policy-changed", message, _ADOPT, path=file.path, content=file.settings_digest())
        try:
            file.policy()
        except UsageError as error:
            yield Finding.of("policy-invalid", error.cause, error.next_step, path=file.path)
    baseline = posixpath.normpath(context.policy.secrets.baseline).casefold()
    for changed in context.change.files:
        if changed.path.casefold() == baseline:
            message = "The change edits the secrets baseline; the base's version still applies."
            next_step = "Undo the edit, or ask a person to waive this finding."
            yield Finding.of("policy-changed", message, next_step, path=changed.path, content=changed.new_oid)
    for changed in files_that_lose_the_gate(context.repo, context.change):
        message = "The change takes the gate out of the project's pre-push hook, or edits its script."
        next_step = "Undo the edit, or ask a person to waive this finding."
        yield Finding.of("policy-changed", message, next_step, path=changed.path, content=changed.new_oid)
