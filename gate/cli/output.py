"""Printing a run or a warning, and asking a person."""

import io
import os
import sys
from dataclasses import replace
from pathlib import Path

from gate.core.run import Run
from gate.repo.policy.profile import agent_variable
from gate.results.reports import render, text
from gate.results.reports.wording import printable
from gate.system.environment import in_ci


def print_run(run: Run, format_name: str = "text", *, everything: bool = False, is_on_server: bool = False) -> None:
    if format_name != "text":
        sys.stdout.write(render(run, format_name))
    else:
        colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        shown = replace(run, artifacts=run.artifacts and short_path(Path(run.artifacts)))
        # Whoever reads a CI log or a server's refusal cannot open that machine's archive. A replay is in no archive.
        is_archived_here = bool(run.artifacts) and not (in_ci() or is_on_server or run.replay_of)
        sys.stdout.write(text.render(shown, colour=colour, everything=everything, is_archived_here=is_archived_here))
    sys.stdout.flush()


def warn(message: str) -> None:
    print(printable(f"verify-gate: {message}"), file=sys.stderr)


def short_path(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def why_not_a_person() -> str | None:
    if variable := agent_variable():
        return f"{variable} is set, which marks an agent's shell"
    if in_ci():
        return "this is CI"
    return None if sys.stdin.isatty() and sys.stdout.isatty() else "there is no terminal"


def ask(question: str) -> str:
    """After Ctrl-D, every further question gets its default too."""
    try:
        return input(f"{question} ").strip()
    except EOFError:
        sys.stdin = io.StringIO()
        print()
        return ""


def confirm(question: str, *, default: bool = False) -> bool:
    answer = ask(f"{question} {'[Y/n]' if default else '[y/N]'}").lower()
    return answer in ("y", "yes") if answer else default
