"""`verify-gate run`."""

import argparse
from pathlib import Path

from gate.cli.output import print_run
from gate.core.change import Change
from gate.core.errors import CannotVerify
from gate.core.run import EXIT_STATUS, Origin
from gate.core.trajectory import AUTO
from gate.engine.verify import Options, unverifiable, verify
from gate.repo.base import find_base
from gate.repo.changes import commit_change, uncommitted_change
from gate.results.reports import FORMATS
from gate.system.git import Repository


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--base", metavar="REF", help="the target branch (default: the CI event's base, then the remote's default)")
    subject = parser.add_mutually_exclusive_group()
    subject.add_argument("--head", metavar="REF", help="verify this commit, not the working tree")
    subject.add_argument("--staged", action="store_true", help="verify the index, not the working tree")
    add("--only", metavar="a,b", type=_names, action="extend", default=[], help="run just these checks")
    add("--skip", metavar="a,b", type=_names, action="extend", default=[], help="leave out these checks")
    add("--trajectory", metavar="PATH", type=_trajectory, help="the agent's transcript, or `auto` to find it")
    add("--config", metavar="FILE", type=_path, help="the policy (default: the base's)")
    add("--artifacts", metavar="DIR", type=_path, help="also copy the evidence here")
    add("--profile", choices=("agent", "person"), help="whose change this is; any sign of an agent overrides `person`")
    for name, meaning in (("agent", "the agent"), ("model", "its model"), ("task", "what it was asked")):
        add(f"--{name}", help=f"{meaning}, for the archive")
    add("--no-cache", action="store_true", help="reuse no earlier pass")
    add("--format", choices=FORMATS, default="text")


def execute(args: argparse.Namespace) -> int:
    def find_change(temp: Path) -> Change:
        base = find_base(repo, args.base)
        if args.head is not None:
            return commit_change(repo, args.head, base)
        return uncommitted_change(repo, base, temp, staged=args.staged)

    options = Options(
        only=tuple(args.only),
        skip=tuple(args.skip),
        trajectory=args.trajectory,
        config=args.config,
        artifacts=args.artifacts,
        profile=args.profile,
        use_cache=not args.no_cache,
        origin=Origin(args.agent, args.model, args.task),
    )
    try:
        repo = Repository.find(Path.cwd())
    except CannotVerify as error:
        run = unverifiable(error)
    else:
        run = verify(repo, find_change, options)
    print_run(run, args.format)
    return EXIT_STATUS[run.verdict]


def _names(text: str) -> list[str]:
    if names := text.replace(",", " ").split():
        return names
    raise argparse.ArgumentTypeError("name at least one check")


def _trajectory(text: str) -> Path:
    return AUTO if text == "auto" else _path(text)


def _path(text: str) -> Path:
    if not text:
        raise argparse.ArgumentTypeError("the path is empty")
    return Path(text).absolute()
