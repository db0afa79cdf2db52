"""`verify-gate doctor`."""

import os
import shutil
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import date
from pathlib import Path

import click

from gate import __version__
from gate.agents.hooks.dialects import DIALECTS
from gate.agents.hooks.dry_call import require_answers
from gate.agents.hooks.settings import are_current, has_hooks
from gate.agents.versions import TESTED, installed_version, tested_version
from gate.checks.behaviour.sides import NO_SANDBOX
from gate.checks.context import RunContext
from gate.cli.commands import Command
from gate.cli.options.values import PATH
from gate.core.change import Change
from gate.core.errors import CannotVerify, GateError, UsageError
from gate.core.findings import CheckResult
from gate.core.policy import FORBIDDEN_PATHS, Policy
from gate.core.words import count, some_of
from gate.engine.trial import TRIAL_SECONDS, trial_context, try_suites
from gate.projects.health import describe_suite, require_installed, require_program
from gate.repo import installation
from gate.repo.base import find_base
from gate.repo.changes import uncommitted_change
from gate.repo.current import policy_in_force
from gate.repo.policy.effective import EffectivePolicy, effective_policy
from gate.repo.snapshot import scratch_space
from gate.repo.workspace import why_not_in_place
from gate.results.reports.wording import printable
from gate.system.environment import withheld_secrets
from gate.system.git import Repository
from gate.system.llm.catalogue import DEFAULT_MODEL, retirement


@click.command(
    cls=Command,
    epilog=f"It tries each suite for up to {TRIAL_SECONDS} s. Exit status: 0 if ready, else as `run`.",
)
@click.option("--base", "base_name", metavar="REF", help="as for `run`")
@click.option("--config", metavar="FILE", type=PATH, help="as for `run`")
@click.option("--no-trial", is_flag=True, help="install nothing, and run none of the project's code")
def doctor(base_name: str | None, config: Path | None, no_trial: bool) -> int:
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
        _describe_policy(checkup, change, effective)
        _describe_models(checkup, effective.policy)
        _examine_agent_hooks(checkup, repo)
        _describe_agents(checkup)
        with trial_context(repo, change, effective, temp) as context:
            for name, command in effective.policy.commands.items():
                with checkup.of(name):
                    require_program(command.run, context.commands.project())
                    checkup.say(name, command.run)
            with checkup.of("tests"):
                _examine_tests(checkup, context, has_trial=not no_trial)
        for file in effective.edited_policies:
            file.policy()
    return checkup.status


class _Checkup:
    def __init__(self) -> None:
        self.status = 0

    def say(self, topic: str, fact: str, state: str = "ok") -> None:
        first, *others = fact.splitlines() or [""]
        print(printable(f"{state:8} {topic:10} {first}"))
        for line in others:
            print(printable(f"{'':19} {line}"))

    def report(self, topic: str, error: GateError) -> None:
        self.status = min(self.status or error.exit_status, error.exit_status)
        self.say(topic, error.cause, "PROBLEM")
        self.say("next:", error.next_step, "")

    @contextmanager
    def of(self, topic: str) -> Iterator[None]:
        try:
            yield
        except GateError as error:
            self.report(topic, error)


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


def _describe_models(checkup: _Checkup, policy: Policy) -> None:
    critic_model = policy.critic.model if policy.critic.backend == "llm" else None
    models = {
        "review, qa": os.environ.get("LLM_MODEL", "").strip() or DEFAULT_MODEL,
        "critic": critic_model,
        "integrity": policy.integrity.model,
    }
    for user, model in models.items():
        if model and (warning := retirement(model, date.today())):
            checkup.say("model", f"{user}: {warning}", "warning")


def _examine_agent_hooks(checkup: _Checkup, repo: Repository) -> None:
    for agent, dialect in DIALECTS.items():
        if not has_hooks(repo.root, agent):
            continue
        try:
            policy = policy_in_force(repo, None)  # The one that `install` goes by, whatever --config says.
            is_current = are_current(repo.root, agent, policy)
        except UsageError as error:  # An agent may accept what the gate does not, such as comments.
            checkup.say("hook", f"{dialect.file} was not checked: {error.cause}", "note")
            continue
        if not is_current:
            # It is not started: the file is the project's, and could name any command.
            advice = f"run `verify-gate install --agent {agent}`"
            checkup.say("hook", f"{dialect.file} is outdated for this gate or this policy: {advice}", "warning")
            continue
        with checkup.of("hook"):
            require_answers(repo.root, agent, policy)
            checkup.say("hook", f"{dialect.file} starts the gate")


def _describe_agents(checkup: _Checkup) -> None:
    agents = [agent for agent, tested in TESTED.items() if shutil.which(tested.program)]
    with ThreadPoolExecutor(len(TESTED)) as pool:
        versions = list(pool.map(installed_version, agents))
    for agent, version in zip(agents, versions, strict=True):
        if version is None:
            checkup.say("agent", f"{agent} did not say its version", "note")
        elif version > (tested := tested_version(agent, version)):
            checkup.say("agent", f"{agent} {version} is newer than {tested}, which this gate was tested with", "note")
        else:
            checkup.say("agent", f"{agent} {version}")


def _examine_tests(checkup: _Checkup, context: RunContext, *, has_trial: bool) -> None:
    policy, commands = context.policy.tests, context.commands
    if not policy.enabled:
        checkup.say("tests", "the policy declares none", "note")
        return
    for stage, texts in (("setup", policy.setup), ("teardown", policy.teardown)):
        for text in texts:
            require_program(text, commands.project())
            checkup.say(stage, text)

    all_can_start = False
    with checkup.of("tests"):
        for suite in context.suites.suites:
            project = context.suites.project(suite, context.change.tree) if has_trial else commands.project(suite)
            for topic, fact in describe_suite(project, suite):
                checkup.say(topic, context.redactor.text(fact))
            if not has_trial:
                require_installed(project, suite)
        all_can_start = True
    if has_trial and all_can_start:
        _report_trial(checkup, try_suites(context))
    _describe_surroundings(checkup, context)


def _report_trial(checkup: _Checkup, trial: CheckResult) -> None:
    obstacles = [finding for finding in trial.findings if finding.is_obstacle]
    failures = [finding.message.partition("\n")[0] for finding in trial.findings if finding.blocks]
    for obstacle in obstacles:
        checkup.report("trial", CannotVerify(obstacle.message, obstacle.next_step))
    if failures:
        checkup.say("trial", f"a push would be blocked: {some_of(failures, 3)}. See `verify-gate run`.", "note")
    elif not obstacles:
        checkup.say("trial", trial.summary)


def _describe_surroundings(checkup: _Checkup, context: RunContext) -> None:
    commands, project = context.commands, context.commands.project()
    reason = commands.why_scratch
    if reason is None:
        reason = why_not_in_place(
            context.repo, context.change, commands.ignored, context.temp, project.read_from_above()
        )
    checkup.say("where", f"a scratch checkout, as {reason}" if reason else "in place")
    if commands.ignored.borrowed:
        checkup.say("borrowed", some_of(commands.ignored.borrowed))
    if context.policy.behaviour.enabled:
        sandbox = context.behaviour.sides.sandbox
        checkup.say(
            "behaviour", f"runs examples in {sandbox.name}" if sandbox else NO_SANDBOX, "ok" if sandbox else "note"
        )
    if withheld := withheld_secrets(project.variables):
        checkup.say("withheld", f"{', '.join(withheld)} (see `tests.pass_env`)", "note")
