"""`verify-gate iterate install-skill`."""

from pathlib import Path

import click

from gate.cli.commands import Command
from gate.cli.output import short_path
from gate.core.errors import UsageError
from gate.system.files import write_atomically
from gate.system.git import Repository
from gate.system.templates import template


@click.command(cls=Command)
@click.option("--agent", metavar="NAME", help="claude-code has a folder of its own")
@click.option("--user", is_flag=True, help="in your home folder, not in this repository")
@click.option("--force", is_flag=True, help="replace another skill of that name")
def install_skill(agent: str | None, user: bool, force: bool) -> int:
    """Install the /iterate skill, in .agents/skills/ or where the agent looks."""
    top = Path.home() if user else Repository.find(Path.cwd()).root
    file = top / (".claude" if agent in ("claude", "claude-code") else ".agents") / "skills/iterate/SKILL.md"
    skill = template("skills/iterate/SKILL.md").encode()
    if file.exists() and file.read_bytes() != skill and not force:
        raise UsageError(f"{short_path(file)} exists, with other content.", "Add --force to replace it.")
    write_atomically(file, skill)
    print(f"Wrote {short_path(file)}. Tell the agent `/iterate`.")
    return 0
