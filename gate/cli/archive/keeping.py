"""`archive label`, `verify` and `prune`."""

from typing import Literal

import click

from gate.cli.archive.options import ID_HELP, pass_archive
from gate.cli.commands import Command
from gate.core.label import JUDGEMENTS, Judgement
from gate.core.words import count
from gate.repo.current import policy_in_force
from gate.results.archive import pruning
from gate.results.archive.index import Filter, moment
from gate.results.archive.manifest import damage_in
from gate.results.archive.store import Archive
from gate.results.reports.wording import printable
from gate.system.git import Repository


@click.command(cls=Command, epilog=f"{ID_HELP} `missed` is a wrong pass, and `none` takes the label back.")
@click.argument("run_id", metavar="ID")
@click.argument("judgement", type=click.Choice((*JUDGEMENTS, "none")))
@click.option("--cause", default="", help="a few words by which to group runs")
@click.option("--note", default="")
@pass_archive
def label(
    repo: Repository, archive: Archive, run_id: str, judgement: Judgement | Literal["none"], cause: str, note: str
) -> int:
    from gate.results.archive.labelling import label_run

    run = archive.find(run_id)
    given = None if judgement == "none" else judgement
    edits = {"judgement": given, "cause": cause, "note": note}
    # A new judgement must not erase what somebody wrote. Taking the label back removes all of it.
    for name in ("cause", "note"):
        if given and click.get_current_context().get_parameter_source(name) is click.core.ParameterSource.DEFAULT:
            del edits[name]
    label_run(repo, archive, run, edits)
    print(f"{run.id} ({run.verdict}): {given or 'no label'}")
    return 0


@click.command(cls=Command)
@click.argument("ids", metavar="[ID]...", nargs=-1)
@pass_archive
def verify(_: Repository, archive: Archive, ids: tuple[str, ...]) -> int:
    full_ids = list(map(archive.full_id, ids)) or sorted(archive.ids())
    damaged = 0
    for run_id in full_ids:
        if damage := damage_in(archive.runs_dir / run_id):
            damaged += 1
            print(printable(f"{run_id}: {'; '.join(damage)}"))
    print(f"{count(len(full_ids), 'run')} checked, {damaged:,} damaged.")
    return 1 if damaged else 0


@click.command(cls=Command)
@click.option("--before", metavar="WHEN", help="instead, every unlabelled run before a date, or an age such as 90d")
@click.option("--dry-run", is_flag=True, help="only say which")
@pass_archive
def prune(repo: Repository, archive: Archive, before: str | None, dry_run: bool) -> int:
    if before is None:
        ids = pruning.prune(repo.state_dir, policy_in_force(repo, None).archive, dry_run=dry_run)
    else:
        ids = [summary["id"] for summary in archive.unlabelled(Filter(until=moment(before)))]
        if not dry_run:
            pruning.remove_runs(repo.state_dir, ids)
    if dry_run:
        print(*ids, f"Would delete {count(len(ids), 'run')}.", sep="\n")
    else:
        print(f"Deleted {count(len(ids), 'run')}.")
    return 0
