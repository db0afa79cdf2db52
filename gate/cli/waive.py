"""`verify-gate waive`."""

from pathlib import Path

import click

from gate.cli.commands import Command
from gate.cli.output import ask, confirm, why_not_a_person
from gate.core.errors import UsageError
from gate.core.findings import Finding
from gate.core.run import Run
from gate.core.words import count
from gate.repo.policy import waivers
from gate.repo.policy.clone import read_settings
from gate.results.archive.index import Filter
from gate.results.archive.store import Archive
from gate.results.reports.text import headline
from gate.results.reports.wording import printable
from gate.system.git import Repository


@click.command(cls=Command, epilog="WHICH is a finding's id, rule or path. With none, it asks about each.")
@click.argument("findings", metavar="[WHICH]...", nargs=-1)
@click.option("--reason", help="why (default: ask)")
@click.option("--run", "run_id", metavar="ID", help="the run that holds the findings (default: the last blocked one)")
@click.option("--list", "lists", is_flag=True, help="list this clone's waivers")
@click.option("--revoke", metavar="ID", help="take a waiver back")
def waive(findings: tuple[str, ...], reason: str | None, run_id: str | None, lists: bool, revoke: str | None) -> int:
    repo = Repository.find(Path.cwd())
    if lists:
        for waiver in read_settings(repo).waivers:
            print(printable(f"{waiver.finding}  {waiver.granted}  {waiver.rule}  {waiver.path}  {waiver.describe()}"))
    elif revoke:
        if not (revoked := waivers.revoke(repo, revoke)):
            raise UsageError(f"No waiver has the id `{revoke}`.", "See `verify-gate waive --list`.")
        print(f"Revoked {count(revoked, 'waiver')}.")
    else:
        _waive(repo, findings, run_id, reason)
    return 0


def _waive(repo: Repository, wanted: tuple[str, ...], run_id: str | None, reason: str | None) -> None:
    if obstacle := why_not_a_person():
        raise UsageError(f"Only a person at a terminal can waive a finding, and {obstacle}.", "Ask a person to decide.")
    candidates = _candidates(_run(Archive(repo.state_dir), run_id), wanted)
    if len(candidates) > 1 and not reason:
        print(f"Answer y or n for each of {len(candidates)} findings. One reason for all is asked at the end.")
    chosen = []
    for finding in candidates:
        print(headline(finding))
        if confirm("Waive this finding?"):
            chosen.append(finding)
    if chosen and not (reason := (reason or "").strip() or ask("Reason:")):
        raise UsageError("A waiver needs a reason, so none was recorded.", "Run it again and give one.")
    for finding in chosen:
        waivers.grant(repo, finding.id, finding.rule, finding.path, reason or "")
    print(f"Waived {count(len(chosen), 'finding')}, for this exact content and in this clone only.")


def _run(archive: Archive, run_id: str | None) -> Run:
    if run_id:
        return archive.find(run_id)
    if blocked := archive.summaries(Filter("blocked"), limit=1):
        return archive.load(blocked[0]["id"])
    raise UsageError("No run has been blocked, so there is nothing to waive.", "Run `verify-gate run` first.")


def _candidates(run: Run, wanted: tuple[str, ...]) -> list[Finding]:
    def matches(finding: Finding, name: str) -> bool:
        return name in (finding.rule, finding.path) or finding.id.startswith(name)

    blocking = [finding for finding in run.findings if finding.blocks]
    for name in wanted:
        if not any(matches(finding, name) for finding in blocking):
            raise UsageError(f"Run {run.id} has no blocking finding `{name}`.", "Run `verify-gate waive` to see them.")
    return [finding for finding in blocking if not wanted or any(matches(finding, name) for name in wanted)]
