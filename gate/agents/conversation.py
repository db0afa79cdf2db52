"""One agent, kept across its turns."""

import os
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from gate.agents import IN_LOOP
from gate.agents.output import TurnAccount
from gate.agents.presets import Preset, Turn
from gate.core.errors import UsageError
from gate.core.text import decode
from gate.core.transcript import Transcript
from gate.forges.tokens import TOKEN_VARIABLE
from gate.results.archive.logs import Log
from gate.secrets.redaction import Redactor
from gate.system.files import lock
from gate.system.git import LOCAL_VARIABLES
from gate.system.processes import Supervisor

_LONGEST_LINE = 8 << 20


@dataclass(frozen=True)
class Agent:
    name: str
    preset: Preset
    model: str | None = None
    extra: tuple[str, ...] = ()


@dataclass(frozen=True)
class AgentReply:
    account: TurnAccount
    """Redacted, and of this turn alone."""
    was_cut_short: bool
    """By our time limit, or by a limit of its own."""
    transcript: Transcript | None


class Conversation:
    def __init__(self, agent: Agent, checkout: Path, folder: Path, redactor: Redactor) -> None:
        self._agent = agent
        self._checkout = checkout
        self._folder = folder
        self._redactor = redactor
        self._total = TurnAccount()

    @property
    def remembers(self) -> bool:
        """Whether the next turn resumes this conversation."""
        return self._total.session is not None

    def ask(self, prompt: str, log_file: Path, seconds: float, budget: float | None) -> AgentReply:
        preset, account = self._agent.preset, TurnAccount()
        turn = Turn(prompt, self._folder, self._total.session, self._agent.model, self._agent.extra, budget)
        self._folder.mkdir(parents=True, exist_ok=True)
        turn.prompt_file.write_text(prompt, encoding="utf-8", errors="replace")
        status, excerpt = self._run(turn, account, log_file, seconds)
        preset.finish(turn, account)
        if status and not account.error and not account.hit_its_limit:
            account.error = f"It exited with status {status}.\n{excerpt}"
        account.session = account.session or turn.session
        path = preset.transcript(turn, account)
        own = replace(
            account, last_words=self._redactor.text(account.last_words), error=self._redactor.text(account.error)
        )
        # A total that fell was not carried over, and is this turn's alone.
        if account.tokens_are_cumulative and account.input_tokens >= self._total.input_tokens:
            own.input_tokens -= self._total.input_tokens
            own.output_tokens = max(0, own.output_tokens - self._total.output_tokens)
        if account.cost_is_cumulative and account.cost >= self._total.cost:
            own.cost -= self._total.cost
        self._total = account
        transcript = Transcript(path, account.session, was_found=True) if path and path.exists() else None
        return AgentReply(own, status is None or account.hit_its_limit, transcript)

    def _run(self, turn: Turn, account: TurnAccount, log_file: Path, seconds: float) -> tuple[int | None, str]:
        preset = self._agent.preset
        command = preset.command(turn)
        # Found from where the user stands, since an attempt may run in another folder.
        program = shutil.which(command[0])
        if program is None:
            raise UsageError(f"The agent's program, `{command[0]}`, was not found.", "Install it, or put it on PATH.")
        env = {name: value for name, value in os.environ.items() if name not in (*LOCAL_VARIABLES, TOKEN_VARIABLE)}
        env |= preset.env(turn) | {IN_LOOP: "1"}
        pending = bytearray()

        def receive(chunk: bytes) -> None:
            log.write(chunk)
            *lines, rest = chunk.split(b"\n")
            for line in lines:
                preset.read_line(decode(pending + line).rstrip("\r"), account)
                pending.clear()
            if len(pending) < _LONGEST_LINE:
                pending.extend(rest)

        log_file.parent.mkdir(parents=True, exist_ok=True)
        with log_file.open("wb") as file, lock(self._folder / "lock", 0) as held:
            log = Log(lambda data: (file.write(data), None)[1], self._redactor)
            try:
                with Supervisor(receive, self._folder, held) as supervisor:
                    command[0] = os.path.abspath(program)
                    status = supervisor.run(command, self._checkout, env, seconds, label=self._agent.name)
                receive(b"\n")
            finally:
                log.close()
        return status, log.excerpt(self._agent.name)
