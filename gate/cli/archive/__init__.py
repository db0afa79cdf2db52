"""`verify-gate archive`. Each action is a function of the module that is named for it, loaded only when used."""

import argparse
import sys
from importlib import import_module
from pathlib import Path

from gate.cli.agent_options import add_agent_options
from gate.cli.archive.filters import add_filters
from gate.core.label import JUDGEMENTS
from gate.results.archive.store import Archive
from gate.results.reports.wording import printable
from gate.system.git import Repository

_RUN_FORMATS = ("text", "json", "markdown", "sarif", "github")
_ID = "the id, its start or its end, or `last`"


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")

    def action(name: str, module: str, summary: str, *formats: str) -> argparse.ArgumentParser:
        chosen = actions.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        chosen.set_defaults(module=module)
        if formats:
            chosen.add_argument("--format", choices=formats, default=formats[0])
        return chosen

    listing = add_filters(action("list", "reading", "stored runs, newest first", "text", "json"))
    listing.add_argument("--limit", type=int, metavar="N", help="0 for all (default: 50 as text, all as JSON)")
    action("show", "reading", "one run in full", *_RUN_FORMATS).add_argument("id", nargs="?", default="last", help=_ID)
    stats = add_filters(action("stats", "reading", "block rates, false alarms, attempts until green", "text", "json"))
    stats.add_argument("--by", choices=("day", "week", "month"), default="week")
    add = action("label", "keeping", "say whether the gate was right").add_argument
    add("id", help=_ID)
    add("judgement", choices=(*JUDGEMENTS, "none"), help="`missed` is a wrong pass; `none` takes the label back")
    add("--cause", default="", help="a few words by which to group runs")
    add("--note", default="")
    action("verify", "keeping", "check the stored files' hashes").add_argument("ids", nargs="*", metavar="ID")
    add = action("prune", "keeping", "delete passed runs beyond the policy's age and size").add_argument
    add("--before", metavar="WHEN", help="instead, every unlabelled run before a date, or an age such as 90d")
    add("--dry-run", action="store_true")
    replay = action("replay", "judging", "judge a stored run again; exits as `run` does", *_RUN_FORMATS)
    replay.add_argument("id", help=_ID)
    evaluation = action("eval", "judging", "replay every labelled run, or give the tasks to an agent", "text", "json")
    add_filters(evaluation, by_agent="--by-agent", by_model="--by-model")
    add_agent_options(evaluation)
    for add in (replay.add_argument, evaluation.add_argument):
        add("--config", metavar="FILE", type=lambda text: Path(text).absolute(), help="another policy")
        add("--profile", choices=("agent", "person"), help="default: the run's")
        for name in ("--only", "--skip"):
            add(name, metavar="a,b", type=lambda text: text.replace(",", " ").split(), action="extend", default=[])
    add = add_filters(action("export", "sharing", "write runs out", "jsonl", "swe-bench", "csv", "html")).add_argument
    add("ids", nargs="*", metavar="ID", help="default: all that the filters choose")
    add("--output", "-o", metavar="FILE", type=Path, help="default: standard output")
    add("--no-files", action="store_true", help="JSON Lines without the evidence: enough to share labels")
    importing = action("import", "sharing", "take in CI artifacts or an export", "text", "json")
    importing.add_argument("paths", nargs="+", metavar="PATH", type=Path, help="a folder, a zip or a JSON Lines file")
    add = action("pull", "sharing", "fetch every new run from GitHub Actions", "text", "json").add_argument
    add("--repo", metavar="OWNER/NAME", help="default: the first remote's")
    add("--forks", action="store_true", help="also runs of pull requests from forks, whose code a replay would run")
    add = action("serve", "serving", "a local page for reviewing and labelling").add_argument
    add("--port", type=int, default=0, help="default: any free one")


def execute(args: argparse.Namespace) -> int:
    repo = Repository.find(Path.cwd())
    archive = Archive(repo.state_dir)
    status: int = getattr(import_module(f"{__name__}.{args.module}"), f"{args.action}_runs")(args, repo, archive)
    for problem in archive.unreadable:
        print(printable(f"verify-gate: {problem}"), file=sys.stderr)
    return status
