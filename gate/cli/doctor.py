"""`verify-gate doctor`."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import click

from gate import __version__
from gate.cli.commands import Command
from gate.cli.options.values import PATH
from gate.core.change import Change
from gate.core.errors import CannotVerify, GateError
from gate.core.policy import FORBIDDEN_PATHS, SuitePolicy, TestsPolicy
from gate.core.words import count, some_of
from gate.projects.project import Project
from gate.projects.python.detect import choose_runner
from gate.projects.suites import plan_suites
from gate.projects.toolchains import toolchain_of
from gate.projects.toolchains.discovery import NativeSuite
from gate.projects.toolchains.site import Site
from gate.repo.base import find_base
from gate.repo.changes import uncommitted_change
from gate.repo.git_hook import Hook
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
        _examine_hook(checkup, Hook(repo))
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
        environment_of = partial(Project, repo, policy.tests, ignored=ignored, installed_in=effective.clone.virtualenv)
        project = environment_of(policy.tests.top_suite())
        for name, command in policy.commands.items():
            with checkup.of(name):
                checkup.say(name, _startable(command.run, project))
        for suite in plan_suites(repo, change.tree, policy.tests) if policy.tests.enabled else []:
            with checkup.of("tests"):
                _examine_suite(checkup, repo, change, suite, environment_of(suite))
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


def _examine_hook(checkup: _Checkup, hook: Hook) -> None:
    if hook.is_switched_off():
        raise CannotVerify("Git's hooks are switched off by core.hooksPath.", "Unset it, then `verify-gate install`.")
    if (file := hook.installed_file()) is None:
        checkup.say("hook", f"{hook.name} is not installed: run `verify-gate install`", "note")
    elif fault := hook.fault():
        raise CannotVerify(f"{file} does not work: {fault}", "Run `verify-gate install` again.")
    else:
        checkup.say("hook", f"{file} starts the gate")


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


def _examine_suite(checkup: _Checkup, repo: Repository, change: Change, suite: SuitePolicy, project: Project) -> None:
    if isinstance(suite, NativeSuite):
        display = choose_runner(repo, change.tree, suite, None).display
        toolchain_of(suite).require(Site(suite, repo, change.tree, repo.root, project.variables, Path(os.devnull)))
        checkup.say("tests", f"{display} (from {suite.manifest})")
        return
    if python := project.interpreter:
        checkup.say("python", f"{python.executable} ({python.version}; chosen by: {python.found_by})")
    runner = choose_runner(repo, change.tree, suite, python)
    command = _startable(suite.command, project, suite.folder) if suite.command else runner.display
    checkup.say("tests", f"{command} (in {suite.folder})" if suite.prefix else command)


def _examine_surroundings(
    checkup: _Checkup, repo: Repository, change: Change, policy: TestsPolicy, project: Project, temp: Path
) -> None:
    if not policy.enabled:
        checkup.say("tests", "the policy declares none", "note")
        return
    for stage, commands in (("setup", policy.setup), ("teardown", policy.teardown)):
        for command in commands:
            checkup.say(stage, _startable(command, project))
    reason = why_not_in_place(repo, change, project.ignored, temp)
    checkup.say("where", f"a scratch checkout, as {reason}" if reason else "in place")
    if project.ignored.borrowed:
        checkup.say("borrowed", some_of(project.ignored.borrowed))
    if withheld := withheld_secrets(project.variables):
        checkup.say("withheld", f"{', '.join(withheld)} (see `tests.pass_env`)", "note")


def _startable(command: str, project: Project, folder: str = ".") -> str:
    """The command, unless it plainly begins with a program that is missing."""
    program = command.split()[0] if command.strip() else ""
    if re.fullmatch(r"[\w./-]+", program):
        look_up = ["/bin/sh", "-c", 'command -v "$0"', program]
        if subprocess.run(
            look_up, cwd=project.checkouts[0] / folder, env=project.variables, capture_output=True
        ).returncode:
            raise CannotVerify(f"`{program}` is not installed, and `{command}` needs it.", "Install it.")
    return command
