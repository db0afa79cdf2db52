"""The options by which `loop`, `iterate` and `archive eval` choose and limit an agent."""

import shlex
from typing import Any

from gate.agents.conversation import Agent
from gate.agents.presets import preset_for
from gate.cli.options import SectionOption, option, option_group
from gate.core.errors import UsageError
from gate.core.policy_parser import parse_policy


class AgentOptions:
    def __init__(
        self, agent: str | None, command: str | None, model: str | None, agent_args: str, **limits: float | None
    ) -> None:
        self.names_an_agent = bool(agent or command)
        self._name = agent
        self._command = command
        self._model = model
        self._arguments = agent_args
        self._limits = limits

    def agent(self) -> Agent:
        try:
            arguments = tuple(shlex.split(self._arguments))
        except ValueError as error:
            raise UsageError(f"--agent-args cannot be read: {error}.", "Close its quotes.") from None
        return Agent(self._name or "command", preset_for(self._name, self._command), self._model, arguments)

    def loop_overrides(self) -> dict[str, Any]:
        """What replaces the policy's `[loop]` settings. It is checked as those are."""
        given = {name: value for name, value in self._limits.items() if value is not None}
        parse_policy({"loop": given}, "the options")
        return given


def _limit(setting: str, kind: type[float], meaning: str) -> SectionOption:
    return option(f"--{setting.replace('_', '-')}", type=kind, metavar="N", help=f"{meaning} (default: loop.{setting})")


agent_options = option_group(
    "agent_options",
    AgentOptions,
    option("--agent", metavar="NAME", help="aider, claude-code, codex, mini-swe-agent, opencode or openhands"),
    option(
        "--command", help="any other agent; `{prompt}`, `{prompt_file}`, `{transcript}` and `{model}` are filled in"
    ),
    option("--model", help="in the agent's own spelling"),
    option("--agent-args", metavar="ARGS", default="", help="further arguments for it, as --agent-args='...'"),
    _limit("attempts", int, "stop after this many that do not pass"),
    _limit("max_minutes", float, "a time limit for the agent"),
    _limit("max_cost", float, "a limit in dollars"),
    _limit("max_tokens", int, "a limit on the tokens in and out"),
    _limit("refine_below", float, "follow up a pass whose critic score is under this"),
    _limit("issue_above", float, "or that has an issue whose probability is over this"),
    _limit("refinements", int, "at most this many follow-ups"),
    title="The agent",
)
