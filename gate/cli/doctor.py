"""`verify-gate doctor`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from gate import __version__
from gate.cli.commands import Command
from gate.cli.options.values import PATH
from gate.core.change import Change
from gate.core.errors import GateError
from gate.core.policy import FORBIDDEN_PATHS, TestsPolicy
from gate.core.words import count, some_of
from gate.projects import ECOSYSTEMS
from gate.projects.discovery import find_suites
from gate.projects.health import examine_suite, require_program
from gate.projects.project import Machine, Project
from gate.repo import installation
from gate.repo.base import find_base
from gate.repo.changes import uncommitted_change
from gate.repo.ignored import ignored_files
from gate.repo.policy.effective import EffectivePolicy, effective_policy
from gate.repo.snapshot import scratch_space
from gate.repo.workspace import why_not_in_place
from gate.results.reports.wording import printable
from gate.system.environment import withheld_secrets
from gate.system.git import Repository


@click.command(cls=Command, epilog="It runs none of the project's code. Exit status: 0 if ready, else as `run`.")
@click.option("--base", "base_name", metavar="REF", help="as for `run`")
@click.option("--config", metavar="FILE", type=PATH, help="as for `run`")
def doctor(base_name: str | None, config: Path | None) -> int:
    repo = Repository.find(Path.cwd())
    checkup = _Checkup()
    checkup.say("gate", f"{__version__} on {sys.executable}, with {repo.text('version')}")
    with checkup.of("hook"):
        for fact, state in installation.examine(repo):
            checkup.say("hook", fact, state)
    if repo.is_bare:
        return checkup.status
    base = repo.resolve("HEAD")  # Stands in for a missing base, so that the rest can still be looked at.
    with checkup.of("base"):
        base = find_base(repo, base_name)
        checkup.say("base", base[:7] if base else "none, before the first commit")
    with scratch_space(repo) as temp, checkup.of("policy"):
        change = uncommitted_change(repo, base, temp, staged=False)
        effective = effective_policy(repo, change, config, None, has_trajectory=False)
        policy = effective.policy
        _describe_policy(checkup, change, effective)
        ignored = ignored_files(repo, policy.tests.borrow)
        machine = Machine(ECOSYSTEMS, repo, change.tree, policy.tests, ignored, effective.clone.virtualenv)
        project = Project(machine)
        for name, command in policy.commands.items():
            with checkup.of(name):
                require_program(command.run, project)
                checkup.say(name, command.run)
        for suite in find_suites(repo, change.tree, policy.tests) if policy.tests.enabled else []:
            with checkup.of("tests"):
                for topic, fact in examine_suite(machine, suite):
                    checkup.say(topic, fact)
        with checkup.of("tests"):
            _examine_surroundings(checkup, repo, change, policy.tests, project, temp)
        for file in effective.edited_policies:
            file.policy()
    return checkup.status


class _Checkup:
    def __init__(self) -> None:
        self.status = 0

    def say(self, topic: str, fact: str, state: str = "ok") -> None:
        print(printable(f"{state:8} {topic:10} {fact}"))

    @contextmanager
    def of(self, topic: str) -> Iterator[None]:
        try:
            yield
        except GateError as error:
            self.status = min(self.status or error.exit_status, error.exit_status)
            self.say(topic, error.cause, "PROBLEM")
            self.say("next:", error.next_step, "")


def _describe_policy(checkup: _Checkup, change: Change, effective: EffectivePolicy) -> None:
    policy = effective.policy
    checkup.say("change", f"{count(len(change.files), 'path')}, {count(len(change.commits), 'commit')}")
    checkup.say("policy", effective.source)
    for notice in effective.notices:
        checkup.say("policy", notice, "note")
    checkup.say("profile", f"{effective.profile} ({effective.profile_reason})")
    allowed = f"; allowed: {', '.join(policy.paths.allow)}" if policy.paths.allow else ""
    checkup.say("paths", f"{', '.join((*FORBIDDEN_PATHS, *policy.paths.forbid))}, .env files, the policy{allowed}")
    checkup.say("secrets", "the added lines of every commit that leaves")


def _examine_surroundings(
    checkup: _Checkup, repo: Repository, change: Change, policy: TestsPolicy, project: Project, temp: Path
) -> None:
    if not policy.enabled:
        checkup.say("tests", "the policy declares none", "note")
        return
    for stage, commands in (("setup", policy.setup), ("teardown", policy.teardown)):
        for command in commands:
            require_program(command, project)
            checkup.say(stage, command)
    reason = why_not_in_place(repo, change, project.machine.ignored, temp, project.read_from_above())
    checkup.say("where", f"a scratch checkout, as {reason}" if reason else "in place")
    if project.machine.ignored.borrowed:
        checkup.say("borrowed", some_of(project.machine.ignored.borrowed))
    if withheld := withheld_secrets(project.variables):
        checkup.say("withheld", f"{', '.join(withheld)} (see `tests.pass_env`)", "note")
