"""`verify-gate calibrate`."""

import sys
from pathlib import Path

import click

from gate.cli import offers
from gate.cli.commands import Command
from gate.cli.options import format_option
from gate.cli.options.values import ABSOLUTE_PATH, PROFILE, positive, split_names
from gate.core.policy import Policy
from gate.core.rules import Profile
from gate.core.run import EXIT_STATUS
from gate.engine.calibration import judge_commit, recent_commits
from gate.engine.verify import Options
from gate.repo.policy.files import read_from_disk
from gate.results.crashes import environment_redactor
from gate.results.reports.calibration import Judged, as_json, as_text
from gate.system.git import Repository


@click.command(
    cls=Command,
    epilog="It runs the tests of each commit, with no sandbox. Ctrl-C stops it, and reports what it has so far.",
)
@click.option("--commits", "most", metavar="N", type=positive(int), default=30, help="how many (default: 30)")
@click.option("--head", metavar="REF", default="HEAD", help="the newest of them (default: HEAD)")
@click.option("--only", metavar="a,b", multiple=True, help="run just these checks")
@click.option("--skip", metavar="a,b", multiple=True, help="leave out these checks")
@click.option("--config", metavar="FILE", type=ABSOLUTE_PATH, help="the policy (default: the working tree's)")
@click.option("--profile", type=PROFILE, help="judge them as this profile's work")
@format_option()
def calibrate(
    most: int,
    head: str,
    only: tuple[str, ...],
    skip: tuple[str, ...],
    config: Path | None,
    profile: Profile | None,
    format_name: str,
) -> int:
    repo = Repository.find(Path.cwd())
    file = read_from_disk(config, str(config)) if config else offers.existing_policy(repo)
    policy = (file and file.policy()) or Policy()
    commits = recent_commits(repo, head, most)
    options = Options(only=split_names(*only), skip=split_names(*skip), profile=profile)

    redact = environment_redactor()
    history = []
    is_complete = True
    try:
        for commit in commits:
            run = judge_commit(repo, commit, policy, options)
            history.append(Judged(commit.id, redact(commit.subject), run))
            print(f"{len(history)} of {len(commits)}: {commit.id[:7]} {run.verdict}", file=sys.stderr)
    except KeyboardInterrupt:
        is_complete = False
        print(f"Interrupted after {len(history)} of {len(commits)} commits.", file=sys.stderr)

    sys.stdout.write(as_json(history) if format_name == "json" else as_text(history))
    has_a_verdict = any(judged.run.verdict != "error" for judged in history)
    return 0 if is_complete and has_a_verdict else EXIT_STATUS["error"]
