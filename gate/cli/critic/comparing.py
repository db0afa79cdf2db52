"""`critic compare`, and `critic rank --runs`: attempts in the order that the gate's evidence gives."""

import json
import sys
from functools import partial
from pathlib import Path
from typing import Any

import click

from gate.checks.rivals.votes import Probe
from gate.cli.commands import Command
from gate.cli.options import format_option
from gate.cli.options.task_file import TASK_FILE_HELP, task_from
from gate.cli.options.values import ABSOLUTE_PATH, BASE_HELP, PATH
from gate.core.change import Change
from gate.core.errors import UsageError
from gate.core.run import EXIT_STATUS, Origin, Run
from gate.engine.ranking import Placed, Ranking, in_order, rank_attempts
from gate.engine.rating import rating_of
from gate.engine.verify import Options, verify
from gate.repo.base import find_base
from gate.repo.changes import commit_change, tree_of
from gate.results.archive.store import Archive
from gate.results.reports.wording import printable
from gate.system.git import Repository

_DIFFERENCES_SHOWN = 8


@click.command(cls=Command, epilog="Each REF is a commit or a branch. The exit status is that of the best one's run.")
@click.argument("refs", metavar="REF...", nargs=-1, required=True)
@click.option("--base", metavar="REF", help=BASE_HELP)
@click.option("--task", help="what they were all asked; its example is run on each")
@click.option("--task-file", metavar="FILE", type=PATH, help=TASK_FILE_HELP)
@click.option("--config", metavar="FILE", type=ABSOLUTE_PATH, help="the policy (default: the base's)")
@format_option()
def compare(
    refs: tuple[str, ...],
    base: str | None,
    task: str | None,
    task_file: Path | None,
    config: Path | None,
    format_name: str,
) -> int:
    refs = tuple(dict.fromkeys(refs))
    if len(refs) < 2:
        raise UsageError("There is nothing to compare one attempt with.", "Name two or more, or use `verify-gate run`.")
    repo = Repository.find(Path.cwd())
    commits = {ref: _commit(repo, ref) for ref in refs}
    base_commit = find_base(repo, base)
    options = Options(config=config, profile="agent", origin=Origin(task=task_from(task, task_file)))

    def change_of(run: Run, _: Path) -> Change:
        return commit_change(repo, str(run.head), base_commit)

    ranking = rank_attempts(repo, _verify_each(repo, commits, base_commit, options), change_of, options)
    if format_name == "json":
        print(json.dumps(_as_json(ranking, refs), indent=2))
    else:
        sys.stdout.write("".join(f"{printable(line)}\n" for line in _as_text(ranking, refs)))
    return EXIT_STATUS[ranking.places[0].run.verdict]


def rank_archived(names: tuple[str, ...], format_name: str) -> int:
    """Nothing runs. They are rated afresh, so that runs of different releases have the same weights."""
    archive = Archive(Repository.find(Path.cwd()).state_dir)
    ids = list(dict.fromkeys(map(archive.full_id, names)))
    runs = list(map(archive.load, ids))
    ratings = [rating_of(run, archive.runs_dir / run_id) for run, run_id in zip(runs, ids, strict=True)]
    for place in in_order(runs, ratings):
        lines = [json.dumps(place.to_json())] if format_name == "json" else map(printable, _told(place, place.run.id))
        print(*lines, sep="\n")
    return 0


def _commit(repo: Repository, ref: str) -> str:
    commit = repo.resolve(ref)
    if commit is None:
        raise UsageError(f"`{ref}` is not a commit in this clone.", "Fetch it, or correct the name.")
    return commit


def _verify_each(repo: Repository, commits: dict[str, str], base: str | None, options: Options) -> list[Run]:
    """The cache spares an attempt the suite where another has passed with the same files. This spares a blocked one.

    Two histories of one tree can differ in a secret, so a pass is never simply copied.
    """
    blocked: dict[str, Run] = {}
    runs = []
    for ref, commit in commits.items():
        print(printable(f"Gating {ref}"), file=sys.stderr)
        tree = tree_of(repo, commit)
        run = blocked.get(tree) or verify(repo, partial(_change, repo, commit, base), options)
        if any(check.name in ("tests", "behaviour") and check.status == "failed" for check in run.checks):
            blocked[tree] = run
        runs.append(run)
    return runs


def _change(repo: Repository, commit: str, base: str | None, _: Path) -> Change:
    return commit_change(repo, commit, base)


def _as_json(ranking: Ranking, refs: tuple[str, ...]) -> dict[str, Any]:
    def of_probe(probe: Probe) -> dict[str, Any]:
        author = None if probe.author is None else refs[probe.author]
        answers = dict(zip(refs, probe.answers, strict=True))
        return {"kind": probe.kind, "name": probe.name, "author": author, "answers": answers}

    return {
        "schema": 1,
        "attempts": [{"ref": refs[place.attempt], **place.to_json()} for place in ranking.places],
        "probes": list(map(of_probe, ranking.probes)),
        "notices": ranking.notices,
    }


def _as_text(ranking: Ranking, refs: tuple[str, ...]) -> list[str]:
    lines = [line for place in ranking.places for line in _told(place, refs[place.attempt])]
    differences = [probe for probe in ranking.probes if len(set(probe.answers)) > 1]
    for probe in differences[:_DIFFERENCES_SHOWN]:
        kind = "input" if probe.kind == "nearby" else probe.kind
        whose = "" if probe.author is None else f" of {refs[probe.author]}"
        lines.append(f"They differ on the {kind} `{' '.join(probe.name.split())}`{whose}:")
        lines.append("  " + ", ".join(f"{ref}: {answer}" for ref, answer in zip(refs, probe.answers, strict=True)))
    return [*lines, *(f"note: {' '.join(notice.split())}" for notice in ranking.notices)]


def _told(place: Placed, name: str) -> list[str]:
    _, rank, run, rating = place
    score = f"{rating.score:.3f}" if rating else "none"
    verdict: str = "no change" if rating is None and run.verdict == "passed" else run.verdict
    if run.verdict != "passed":
        rules = [finding.rule for check in run.checks for finding in check.findings if finding.severity == "error"]
        verdict += f" [{', '.join(dict.fromkeys(rules))}]"
    lines = [f"{rank}.  {score}  {name}  {verdict}" + ("" if name == run.id else f", run {run.id}")]
    if rating and rating.transcript is not None:
        lines.append(f"  {rating.log_odds - rating.evidence:+.2f}  The transcript scores {rating.transcript:.2f}.")
    return lines + [f"  {term.effect:+.2f}  {term.message}" for term in (rating.reasons if rating else ())]
