"""`archive replay` and `eval`."""

import argparse
import json
from collections import Counter
from dataclasses import asdict

from gate.agents.evaluation import rejudge, retry
from gate.agents.loop.driver import Job
from gate.cli.agent_options import chosen_agent, loop_overrides, show_attempt
from gate.cli.archive.filters import chosen_filter
from gate.cli.output import print_run
from gate.core.errors import CannotVerify
from gate.core.run import EXIT_STATUS
from gate.core.words import count
from gate.engine.replay import replay
from gate.engine.verify import Options
from gate.results.archive.store import Archive
from gate.results.reports.wording import printable
from gate.system.git import Repository


def replay_runs(args: argparse.Namespace, repo: Repository, archive: Archive) -> int:
    run = replay(repo, archive, archive.find(args.id), _options(args))
    print_run(run, args.format)
    return EXIT_STATUS[run.verdict]


def eval_runs(args: argparse.Namespace, repo: Repository, archive: Archive) -> int:
    return _of_an_agent(args, repo, archive) if args.agent or args.command else _of_a_policy(args, repo, archive)


def _options(args: argparse.Namespace) -> Options:
    return Options(tuple(args.only), tuple(args.skip), config=args.config, profile=args.profile)


def _of_a_policy(args: argparse.Namespace, repo: Repository, archive: Archive) -> int:
    results = []
    for each in rejudge(repo, archive, chosen_filter(args), _options(args)):
        results.append(each)
        if args.format == "text" and (each.change != "right" or each.rules_before != each.rules_now):
            sides = ((each.before, each.rules_before), (each.now, each.rules_now))
            before, now = (f"{verdict} [{', '.join(rules)}]".removesuffix(" []") for verdict, rules in sides)
            why = f" {each.problem.splitlines()[0]}" if each.problem else ""
            why += " Fakes stood for its secrets, which can change a test's outcome." * each.altered
            print(printable(f"{each.id}  {each.change}: {before} -> {now}, labelled {each.label}.{why}"), flush=True)
    if not results:
        raise CannotVerify("No labelled run matches.", "Label some with `verify-gate archive label` or `serve`.")
    tally = Counter(each.change for each in results)
    if args.format == "json":
        runs = [asdict(each) | {"change": each.change} for each in results]
        print(json.dumps({"schema": 1, "tally": tally, "runs": runs}, indent=2))
    else:
        print(f"{count(len(results), 'run')}: {', '.join(f'{number} {name}' for name, number in tally.items())}")
    return 1 if tally["broken"] else 3 if tally["not replayed"] else 0


def _of_an_agent(args: argparse.Namespace, repo: Repository, archive: Archive) -> int:
    job, results = Job("", chosen_agent(args), None, args.config, loop_overrides(args)), []
    for each in retry(repo, archive, chosen_filter(args), job, show_attempt):
        results.append(each)
        if args.format == "text":
            before, now = (
                f"passed at attempt {n}" if n else "not passed" for n in (each.attempts_before, each.attempts_now)
            )
            why = "" if each.attempts_now else f" ({each.reason.splitlines()[0]})"
            print(printable(f"{each.id}  {before} -> {now}{why}: {each.task[:60]}"), flush=True)
    if not results:
        raise CannotVerify("No matching run has a task.", "`loop`, the agents' hooks and `run --task` record one.")
    judged = [each for each in results if each.ending != "error"]
    rates = {
        side: {"tasks": len(tries), "passed": sum(map(bool, tries)), "first_attempt": tries.count(1)}
        for side in ("before", "now")
        for tries in [[getattr(each, f"attempts_{side}") for each in judged]]
    }
    if args.format == "json":
        print(json.dumps({"schema": 1, **rates, "tasks": list(map(asdict, results))}, indent=2))
    else:
        for side, rate in rates.items():
            print(f"{side}: {rate['passed']} of {rate['tasks']} passed, {rate['first_attempt']} at the first attempt")
    return 0 if len(judged) == len(results) else 3
