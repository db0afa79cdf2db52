"""`archive replay` and `eval`."""

import json
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import click

from gate.agents.evaluation import Rejudged, Retried, rejudge, retry
from gate.agents.loop.driver import Job
from gate.cli.archive.options import ID_HELP, filter_options, pass_archive
from gate.cli.attempts import show_attempt
from gate.cli.commands import Command
from gate.cli.options import format_option, option, option_group
from gate.cli.options.agent import AgentOptions, agent_options
from gate.cli.options.values import ABSOLUTE_PATH, PROFILE, split_names
from gate.cli.output import print_run
from gate.core.errors import CannotVerify
from gate.core.rules import Profile
from gate.core.run import EXIT_STATUS
from gate.core.words import count
from gate.engine.replay import replay as replay_run
from gate.engine.verify import Options
from gate.results.archive.index import Filter
from gate.results.archive.store import Archive
from gate.results.reports import FORMATS
from gate.results.reports.wording import printable
from gate.system.git import Repository


def _engine_options(
    config: Path | None, profile: Profile | None, only: tuple[str, ...], skip: tuple[str, ...]
) -> Options:
    return Options(only=split_names(*only), skip=split_names(*skip), config=config, profile=profile)


_gate_options = option_group(
    "options",
    _engine_options,
    option("--config", metavar="FILE", type=ABSOLUTE_PATH, help="another policy"),
    option("--profile", type=PROFILE, help="default: the run's"),
    option("--only", metavar="a,b", multiple=True, help="run just these checks"),
    option("--skip", metavar="a,b", multiple=True, help="leave out these checks"),
)


@click.command(cls=Command, epilog=ID_HELP)
@click.argument("run_id", metavar="ID")
@format_option(FORMATS)
@_gate_options
@pass_archive
def replay(repo: Repository, archive: Archive, run_id: str, format_name: str, options: Options) -> int:
    run = replay_run(repo, archive, archive.find(run_id), options)
    print_run(run, format_name)
    return EXIT_STATUS[run.verdict]


@click.command(cls=Command)
@format_option()
@filter_options(by_agent="--by-agent", by_model="--by-model")
@agent_options
@_gate_options
@pass_archive
def evaluate(
    repo: Repository, archive: Archive, format_name: str, chosen: Filter, agent_options: AgentOptions, options: Options
) -> int:
    if not agent_options.names_an_agent:
        return _report_on_policy(rejudge(repo, archive, chosen, options), format_name)
    job = Job("", agent_options.agent(), None, options.config, agent_options.loop_overrides())
    return _report_on_agent(retry(repo, archive, chosen, job, show_attempt), format_name)


def _report_on_policy(replays: Iterable[Rejudged], format_name: str) -> int:
    results = []
    for each in replays:
        results.append(each)
        if format_name == "text" and (each.change != "right" or each.rules_before != each.rules_now):
            print(printable(_describe_replay(each)), flush=True)
    if not results:
        raise CannotVerify("No labelled run matches.", "Label some with `verify-gate archive label` or `serve`.")
    tally = Counter(each.change for each in results)
    if format_name == "json":
        runs = [each.to_json() for each in results]
        print(json.dumps({"schema": 1, "tally": tally, "runs": runs}, indent=2))
    else:
        print(f"{count(len(results), 'run')}: {', '.join(f'{number} {name}' for name, number in tally.items())}")
    if tally["broken"]:
        return EXIT_STATUS["blocked"]
    return EXIT_STATUS["error" if tally["not replayed"] else "passed"]


def _describe_replay(result: Rejudged) -> str:
    before = f"{result.before} [{', '.join(result.rules_before)}]".removesuffix(" []")
    now = f"{result.now} [{', '.join(result.rules_now)}]".removesuffix(" []")
    line = f"{result.id}  {result.change}: {before} -> {now}, labelled {result.label}."
    if result.problem:
        line += f" {result.problem.splitlines()[0]}"
    if result.altered:
        line += " Fakes stood for its secrets, which can change a test's outcome."
    return line


def _report_on_agent(retries: Iterable[Retried], format_name: str) -> int:
    results = []
    for each in retries:
        results.append(each)
        if format_name == "text":
            print(printable(_describe_retry(each)), flush=True)
    if not results:
        raise CannotVerify("No matching run has a task.", "`loop`, the agents' hooks and `run --task` record one.")
    judged = [each for each in results if each.ending != "error"]
    rates = {
        "before": _pass_rate([each.attempts_before for each in judged]),
        "now": _pass_rate([each.attempts_now for each in judged]),
    }
    if format_name == "json":
        print(json.dumps({"schema": 1, **rates, "tasks": [each.to_json() for each in results]}, indent=2))
    else:
        for side, rate in rates.items():
            print(f"{side}: {rate['passed']} of {rate['tasks']} passed, {rate['first_attempt']} at the first attempt")
    return EXIT_STATUS["passed" if len(judged) == len(results) else "error"]


def _describe_retry(result: Retried) -> str:
    def passed(attempts: int | None) -> str:
        return f"passed at attempt {attempts}" if attempts else "not passed"

    why = "" if result.attempts_now else f" ({result.reason.splitlines()[0]})"
    return f"{result.id}  {passed(result.attempts_before)} -> {passed(result.attempts_now)}{why}: {result.task[:60]}"


def _pass_rate(attempts: list[int | None]) -> dict[str, int]:
    """From the attempt at which each task passed, if it did."""
    return {"tasks": len(attempts), "passed": sum(map(bool, attempts)), "first_attempt": attempts.count(1)}
