"""`verify-gate init`."""

from pathlib import Path

import click

from gate.cli import offers
from gate.cli.commands import Command
from gate.cli.output import confirm, why_not_a_person
from gate.core.errors import UsageError
from gate.core.policy import POLICY_FILE
from gate.projects.compose import compose_setup
from gate.projects.starter_policy import detect_test_command, detected_runners, starter_policy
from gate.pull_requests.shared.workflow_files import WORKFLOWS, write_workflow
from gate.repo.policy.files import PolicyFile
from gate.repo.snapshot import scratch_space, working_tree
from gate.system.files import write_atomically
from gate.system.git import Repository


@click.command(
    cls=Command,
    epilog="It never overwrites a policy. At a terminal it offers a few settings, and adopts it for your next push.",
)
@click.option(
    "--workflow",
    "workflows",
    type=click.Choice(WORKFLOWS),
    multiple=True,
    help="write this workflow instead; repeatable",
)
@click.option("--uses", metavar="OWNER/NAME@REF", help="where the actions are (default: where this gate came from)")
def init(workflows: tuple[str, ...], uses: str | None) -> int:
    repo = Repository.find(Path.cwd())
    if repo.is_bare:
        raise UsageError("There is no working tree here.", "Run `verify-gate init` in a clone, and push the policy.")
    if workflows:
        for name in workflows:
            print(write_workflow(repo.root, name, uses))
        return 0
    obstacle = why_not_a_person()
    if file := offers.existing_policy(repo):
        print(f"{file.path} holds a valid policy, and is left as it is.")
        if obstacle is None and not confirm("Adopt it, so that it governs your next push?"):
            return 0
    else:
        file = _write_policy(repo, may_ask=obstacle is None)
        print(f"Wrote {file.path}.")
    if obstacle:
        offers.offer_downloads(repo, file, may_ask=False)
        print(f"Not adopted, as {obstacle}: it governs once it is on the target branch, or a person adopts it.")
        return 0
    # Each step is adopted at once, so that Ctrl-C during the tests loses nothing.
    offers.adopt(repo, file, "init")
    file = offers.offer_downloads(repo, file, may_ask=True)
    offers.adopt(repo, file, "init")
    file = offers.offer_known_failures(repo, file)
    offers.adopt(repo, file, "init")
    print("Adopted in this clone. Next: commit it. `verify-gate install` gates your pushes.")
    return 0


def _write_policy(repo: Repository, *, may_ask: bool) -> PolicyFile:
    with scratch_space(repo) as temp:
        tree = working_tree(repo, temp)
        runner, setup = detected_runners(repo, tree), compose_setup(repo, tree)
    if setup:
        print(f"If the tests need the servers of your compose file, turn on the `setup` in the policy: {setup}")
    has_tests = True
    if may_ask and not runner and not detect_test_command(repo.root, runner):
        has_tests = not confirm("No tests were found. Declare that this repository has none?")
    content = starter_policy(repo.root, runner, has_tests=has_tests, setup=setup).encode()
    write_atomically(repo.root / POLICY_FILE, content)
    return PolicyFile(POLICY_FILE, content)
