"""`verify-gate iterate install-skill`."""

import argparse
from pathlib import Path

from gate.cli.output import short_path
from gate.core.errors import UsageError
from gate.system.files import write_atomically
from gate.system.git import Repository
from gate.system.templates import template


def configure(parser: argparse.ArgumentParser) -> None:
    parser.description = "Install the /iterate skill, in .agents/skills/ or where the agent looks."
    parser.add_argument("--agent", metavar="NAME", help="claude-code has a folder of its own")
    parser.add_argument("--user", action="store_true", help="in your home folder, not in this repository")
    parser.add_argument("--force", action="store_true", help="replace another skill of that name")


def execute(args: argparse.Namespace) -> int:
    top = Path.home() if args.user else Repository.find(Path.cwd()).root
    file = top / (".claude" if args.agent in ("claude", "claude-code") else ".agents") / "skills/iterate/SKILL.md"
    skill = template("skills/iterate/SKILL.md").encode()
    if file.exists() and file.read_bytes() != skill and not args.force:
        raise UsageError(f"{short_path(file)} exists, with other content.", "Add --force to replace it.")
    write_atomically(file, skill)
    print(f"Wrote {short_path(file)}. Tell the agent `/iterate`.")
    return 0
