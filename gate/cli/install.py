"""`verify-gate install`."""

import os
from pathlib import Path

import click

from gate.agents.hooks.dialects import DIALECTS, agent_with_hooks
from gate.agents.hooks.dry_call import require_answers
from gate.agents.hooks.settings import install_hooks
from gate.cli import offers
from gate.cli.commands import Command
from gate.cli.output import confirm, short_path, warn, why_not_a_person
from gate.core.errors import UsageError
from gate.core.policy import POLICY_FILE
from gate.repo import installation
from gate.repo.current import policy_in_force
from gate.repo.git_hook import Hook
from gate.repo.policy.clone import editing_settings, read_settings
from gate.repo.policy.files import PolicyFile
from gate.system.environment import in_ci
from gate.system.git import Repository


@click.command(cls=Command, epilog="It installs pre-push in a clone, and pre-receive in a bare repository.")
@click.option("--agent", metavar="NAME", help=f"that agent's own hooks instead: {', '.join(DIALECTS)}")
@click.option("--post-commit", is_flag=True, help="also verify each commit in the background, ahead of its push")
def install(agent: str | None, post_commit: bool) -> int:
    repo = Repository.find(Path.cwd())
    if agent is not None and post_commit:
        raise UsageError("--post-commit is not allowed with --agent.", "Install them one after the other.")
    if agent is not None:
        return _install_for(repo, agent_with_hooks(agent))
    _install_git_hooks(repo, post_commit=post_commit)
    is_person = None
    if Hook(repo).name == "pre-push" and why_not_a_person() is None:
        print("With the `person` profile, forbidden paths only warn. Any sign of an agent switches back to `agent`.")
        is_person = confirm("Use the `person` profile in this clone?", default=read_settings(repo).profile == "person")
    with editing_settings(repo) as settings:
        settings.path, settings.virtualenv = os.environ.get("PATH", ""), os.environ.get("VIRTUAL_ENV")
        if is_person is not None:
            settings.profile = "person" if is_person else None
    if not repo.is_bare:
        _offer_downloads(repo)
    if in_ci():
        print("In CI, prefer `verify-gate run` as a step: this hook would also run on an action's own push.")
    print(f"Profile: {settings.profile or 'agent, unless the policy says otherwise'}. Next: verify-gate doctor")
    return 0


def _install_git_hooks(repo: Repository, *, post_commit: bool) -> None:
    if post_commit and repo.is_bare:
        raise UsageError("Nobody commits in a bare repository.", "Drop --post-commit, or install in a clone.")
    is_wanted = post_commit or installation.has_post_commit(repo)  # One that is there may name an old interpreter.
    for line in installation.install(repo):
        print(line)
    if is_wanted:
        print(*installation.install_post_commit(repo), sep="\n")


def _offer_downloads(repo: Repository) -> None:
    try:
        file = offers.existing_policy(repo) or PolicyFile(POLICY_FILE, None)
        # Adopting the answer adopts the whole file, so it must hold no edit that nobody has agreed to.
        on_base = PolicyFile(file.path, repo.read_file(offers.likely_base(repo), file.path))
        adopted = [waiver.finding for waiver in read_settings(repo).waivers]
        is_agreed = file.settings_digest() == on_base.settings_digest() or file.waiver_id() in adopted
        edited = offers.offer_downloads(repo, file, may_ask=is_agreed)
    except UsageError as error:  # The hook is installed all the same.
        warn(f"{error.cause} {error.next_step}")
        return
    if edited != file:
        offers.adopt(repo, edited, "install")
        print(f"Wrote that to {edited.path}, and adopted it in this clone. Commit it.")


def _install_for(repo: Repository, agent: str) -> int:
    policy = policy_in_force(repo, None)
    file = install_hooks(repo.root, agent, policy)
    installation.record_interpreter(repo)
    require_answers(repo.root, agent, policy)
    print(f"Installed the hooks for {agent}: {short_path(file)}")
    print("Each hook answered a dry call.")
    print("You can commit that file. A teammate needs verify-gate on PATH, or runs this command once.")
    if advice := DIALECTS[agent].advice:
        print(advice)
    return 0
