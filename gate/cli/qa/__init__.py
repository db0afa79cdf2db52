"""`verify-gate qa`."""

from pathlib import Path

import click

from gate.cli.commands import Group, Subcommand
from gate.cli.options.forge import TargetOptions, forge_options, target_options
from gate.cli.options.model import model_options
from gate.cli.options.values import PATH
from gate.cli.qa.options import output_options, sandbox_options
from gate.cli.qa.output import QaOutput, print_result
from gate.pull_requests.qa.request import QaRequest, run_qa
from gate.pull_requests.qa.sandbox_choice import SandboxChoice
from gate.pull_requests.shared.model_choice import ModelChoice
from gate.pull_requests.shared.targets import ForgeAddress
from gate.system.git import Repository

_ON_AN_EARLIER_RUN = {
    "replay": Subcommand("gate.cli.qa.records:replay", "run an earlier run's scenarios again, with no model"),
    "save": Subcommand("gate.cli.qa.records:save", "keep the model's good scenarios as a file"),
}


@click.group(cls=Group, subcommands=_ON_AN_EARLIER_RUN, invoke_without_command=True)
@target_options("try this commit, not the working tree", "try this pull request, and report there")
@click.option("--description", help="what the change is meant to do; an example in it is run")
@click.option("--trust", is_flag=True, help="a maintainer asked for this run, so its author need not be known")
@click.option("--no-post", is_flag=True, help="leave the pull request's comment as it is")
@click.option("--accept-scenarios", is_flag=True, help="let the change's edits to the scenarios govern this run")
@click.option("--skills", metavar="DIR", type=PATH, help="a git checkout of shared skills")
@click.option("--evidence-url", metavar="URL", help="where the record will be found, for a link in the comment")
@output_options
@sandbox_options
@model_options
@forge_options
@click.pass_context
def qa(
    context: click.Context,
    target_options: TargetOptions,
    description: str | None,
    trust: bool,
    no_post: bool,
    accept_scenarios: bool,
    skills: Path | None,
    evidence_url: str | None,
    output: QaOutput,
    sandbox: SandboxChoice,
    model: ModelChoice,
    forge: ForgeAddress,
) -> int:
    if context.invoked_subcommand:
        # Options may also come before `replay`. They are then its defaults, and it keeps to these limits.
        context.default_map = {"replay": context.params}
        context.obj = model
        return 0
    request = QaRequest(
        target=target_options.target(forge),
        model=model,
        sandbox=sandbox,
        is_trusted=trust,
        accepts_scenarios=accept_scenarios,
        description=description,
        shared_skills=skills,
        posts=not no_post,
        evidence_url=evidence_url,
        copy_to=output.copy_to,
    )
    return print_result(run_qa(Repository.find(Path.cwd()), request), output.format_name)
