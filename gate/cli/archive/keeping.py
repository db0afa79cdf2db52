"""`archive label`, `verify` and `prune`."""

import argparse

from gate.core.words import count
from gate.repo.current import policy_in_force
from gate.results.archive.index import Filter, moment
from gate.results.archive.manifest import damage_in
from gate.results.archive.pruning import prune, remove_runs
from gate.results.archive.store import Archive
from gate.results.reports.wording import printable
from gate.system.git import Repository


def label_runs(args: argparse.Namespace, repo: Repository, archive: Archive) -> int:
    from gate.results.archive.labelling import label_run

    run = archive.find(args.id)
    label_run(repo, archive, run, None if args.judgement == "none" else args.judgement, args.cause, args.note)
    print(f"{run.id} ({run.verdict}): {'no label' if args.judgement == 'none' else args.judgement}")
    return 0


def verify_runs(args: argparse.Namespace, _: Repository, archive: Archive) -> int:
    ids, damaged = list(map(archive.full_id, args.ids)) or sorted(archive.ids()), 0
    for run_id in ids:
        if damage := damage_in(archive.runs_dir / run_id):
            damaged += 1
            print(printable(f"{run_id}: {'; '.join(damage)}"))
    print(f"{count(len(ids), 'run')} checked, {damaged:,} damaged.")
    return 1 if damaged else 0


def prune_runs(args: argparse.Namespace, repo: Repository, archive: Archive) -> int:
    if args.before is None:
        ids = prune(repo.state_dir, policy_in_force(repo, None).archive, dry_run=args.dry_run)
    else:
        ids = [summary["id"] for summary in archive.summaries(Filter(label="none", until=moment(args.before)))]
        remove_runs(repo.state_dir, [] if args.dry_run else ids)
    print(
        *(ids if args.dry_run else ()),
        f"{'Would delete' if args.dry_run else 'Deleted'} {count(len(ids), 'run')}.",
        sep="\n",
    )
    return 0
