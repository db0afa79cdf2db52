"""The options by which `loop` and `archive eval` choose and limit an agent."""

import argparse
import shlex
import sys
from typing import TYPE_CHECKING, Any

from gate.core.errors import UsageError

if TYPE_CHECKING:
    from gate.agents.conversation import Agent
    from gate.agents.loop.outcome import Attempt

_SETTINGS = {
    "attempts": (int, "stop after this many that do not pass"),
    "max_minutes": (float, "a time limit for the agent"),
    "max_cost": (float, "a limit in dollars"),
    "max_tokens": (int, "a limit on the tokens in and out"),
    "refine_below": (float, "follow up a pass whose critic score is under this"),
    "issue_above": (float, "or that has an issue whose probability is over this"),
    "refinements": (int, "at most this many follow-ups"),
}


def add_agent_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--agent", metavar="NAME", help="aider, claude-code, codex, mini-swe-agent, opencode or openhands")
    add("--command", help="any other agent; `{prompt}`, `{prompt_file}`, `{transcript}` and `{model}` are filled in")
    add("--model", help="in the agent's own spelling")
    add("--agent-args", metavar="ARGS", default="", help="further arguments for it, as --agent-args='...'")
    for name, (kind, meaning) in _SETTINGS.items():
        add(f"--{name.replace('_', '-')}", type=kind, metavar="N", help=f"{meaning} (default: loop.{name})")


def chosen_agent(args: argparse.Namespace) -> "Agent":
    from gate.agents.conversation import Agent
    from gate.agents.presets import preset_for

    try:
        extra = tuple(shlex.split(args.agent_args))
    except ValueError as error:
        raise UsageError(f"--agent-args cannot be read: {error}.", "Close its quotes.") from None
    return Agent(args.agent or "command", preset_for(args.agent, args.command), args.model, extra)


def loop_overrides(args: argparse.Namespace) -> dict[str, Any]:
    from gate.core.policy_parser import parse_policy

    given = {name: getattr(args, name) for name in _SETTINGS if getattr(args, name) is not None}
    parse_policy({"loop": given}, "the options")
    return given


def show_attempt(attempt: "Attempt") -> None:
    facts = [f"{attempt.verdict}{' [' + ', '.join(attempt.rules) + ']' if attempt.rules else ''}"]
    if attempt.score is not None:
        facts.append(f"critic {attempt.score:.0%}")
    if attempt.input_tokens or attempt.output_tokens:
        facts.append(f"{attempt.input_tokens:,} tokens in, {attempt.output_tokens:,} out")
    facts += [*([] if attempt.cost is None else [f"${attempt.cost:.4f}"]), f"{attempt.seconds:.0f} s"]
    which = f"{attempt.candidate}." if attempt.candidate > 1 else ""
    print(f"{attempt.kind} {which}{attempt.number}: {', '.join(facts)}", file=sys.stderr, flush=True)
