"""Any agent that speaks the Agent Client Protocol, as the reviewer. It works in a redacted copy of the head."""

import asyncio
import json
import logging
import os
import re
import signal
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, cast

import acp
from acp.schema import AllowedOutcome, ClientCapabilities, DeniedOutcome, FileSystemCapabilities, TextContentBlock

from gate.core.change import SYMLINK
from gate.core.errors import CannotVerify, LimitReached
from gate.core.text import decode
from gate.pull_requests.review.subject import Subject
from gate.pull_requests.shared.agent import Refused, Tool
from gate.pull_requests.shared.limits import Limits
from gate.pull_requests.shared.linters import write_files
from gate.system import reaper
from gate.system.watchdog import Watchdog

_TRIES = 4
_MAX_ANSWER = 2_000_000
_READING = ("read", "search", "think")
# An agent would take these as its own settings, hooks or instructions, and the change may have written them.
_AGENT_FILES = re.compile(
    r"(^|/)(\.(?!github/workflows/)[^/]*(/|$)|(agents|claude|gemini)(\.\w+)?\.md$|opencode\.jsonc?$)", re.I
)
_NOT_FOR_AGENT = re.compile(r"VERIFY_GATE_.*|(GH|GITHUB|GITEA|FORGEJO)_.*|GIT_.*|ACTIONS_.*|INPUT_.*")


class AcpReviewer:
    def __init__(self, command: Sequence[str], subject: Subject, limits: Limits, max_cost: float) -> None:
        self._command, self._subject, self._limits, self._max_cost = command, subject, limits, max_cost
        self._folder = subject.temp / "acp"
        self._costs: list[float] = []
        self._lock = threading.Lock()
        self.name = f"{Path(command[0]).name} (ACP)"
        logging.getLogger().addHandler(logging.NullHandler())  # The library logs an agent's faults as tracebacks.
        entries = subject.repo.entries(subject.change.tree)
        paths = [path for path, entry in entries.items() if entry.mode != SYMLINK and not _AGENT_FILES.search(path)]
        subject.reader.preload(paths)
        texts = {path: subject.reader.lines(path) for path in paths}
        files = {path: "\n".join([*lines, ""]).encode(errors="replace") for path, lines in texts.items() if lines}
        write_files(self._folder, files)

    @property
    def cost(self) -> float:
        return sum(self._costs)

    @property
    def notice(self) -> str | None:
        return (
            None if self._costs else "The agent reports no cost in dollars, so only time and iterations were limited."
        )

    def ask(self, instructions: str, task: str, form: Tool) -> None:
        schema = json.dumps(form.declaration()["function"]["parameters"])
        ending = f"Change nothing and run nothing. End your reply with one JSON object for `{form.name}`: {schema}"
        client = _Client(self._subject, self._folder)
        prompt = self._subject.redact(f"{instructions}\n\n{task}\n\n{ending}")
        # Agents keep their state in one folder, and many cannot share it.
        with self._lock, tempfile.TemporaryFile(dir=self._subject.temp) as errors:
            try:
                asyncio.run(self._converse(client, prompt, form, errors))
            except TimeoutError:
                self._limits.seconds_left()
                raise CannotVerify(f"{self.name} did not answer.", "Run its command by hand.") from None
            except (OSError, ValueError, acp.RequestError) as error:
                cause = self._subject.redact(str(error)).partition("\n")[0][:300].rstrip(".")
                errors.seek(max(errors.seek(0, os.SEEK_END) - _MAX_ANSWER, 0))
                said = self._subject.redact(decode(errors.read())).strip().rpartition("\n")[2][:300]
                raise CannotVerify(
                    f"{self.name} failed: {cause}{f' ({said})' if said else ''}.",
                    "Check --acp, whose paths must be absolute, and that the agent is signed in.",
                ) from None
            finally:
                self._costs += [] if client.cost is None else [client.cost]

    async def _converse(self, client: "_Client", prompt: str, form: Tool, errors: IO[bytes]) -> None:
        self._check_budget(client)
        token = os.urandom(8).hex()
        # The watchdog starts first, or a kill just after the agent's start would leave the agent running.
        with Watchdog(reaper.command(token, self._folder)):
            await self._run_agent(client, prompt, form, errors, token)

    async def _run_agent(self, client: "_Client", prompt: str, form: Tool, errors: IO[bytes], token: str) -> None:
        pipe = asyncio.subprocess.PIPE
        env = {name: value for name, value in os.environ.items() if not _NOT_FOR_AGENT.fullmatch(name)}
        env.pop("GIT_DIR", None)  # The action names its own repository there, and the agent has a checkout.
        env |= {reaper.MARKER: token, "PWD": str(self._folder)}
        async with asyncio.timeout(self._limits.seconds_left()):
            # Not the library's own spawner, which would leave the agent's children running.
            process = await asyncio.create_subprocess_exec(
                *self._command,
                stdin=pipe,
                stdout=pipe,
                stderr=errors,
                cwd=self._folder,
                env=env,
                start_new_session=True,
                limit=50 << 20,
            )
            agent = acp.connect_to_agent(cast(acp.Client, client), process.stdin, process.stdout)
            try:
                reading = ClientCapabilities(fs=FileSystemCapabilities(read_text_file=True))
                await agent.initialize(protocol_version=acp.PROTOCOL_VERSION, client_capabilities=reading)
                session = await agent.new_session(cwd=str(self._folder), mcp_servers=[])
                for _ in range(_TRIES):
                    self._check_budget(client)
                    self._limits.count_iteration()
                    client.said = ""
                    turn = await agent.prompt(
                        session_id=session.session_id, prompt=[TextContentBlock(type="text", text=prompt)]
                    )
                    if turn.stop_reason != "end_turn":
                        cause = f"{self.name} stopped early: {turn.stop_reason}."
                        raise CannotVerify(cause, "Raise the agent's own limits, or try another model.")
                    try:
                        form.call(last_json_object(client.said))
                    except Refused as refusal:
                        prompt = self._subject.redact(f"Refused: {refusal}\nAnswer again, with the whole JSON object.")
                    else:
                        return
            finally:
                reaper.signal_group(process.pid, signal.SIGKILL)
                reaper.reap([], token)
                with suppress(Exception):  # It passes on whatever broke the connection.
                    await agent.close()
                await process.wait()
        raise CannotVerify(f"{self.name} gave no answer in the form asked for.", "Try another agent or model.")

    def _check_budget(self, client: "_Client") -> None:
        if self.cost + (client.cost or 0) >= self._max_cost:
            raise LimitReached(f"The budget of ${self._max_cost:g} is spent.", "Raise --max-budget.")


class _Client:
    """What the agent may ask of us: to read, and no more."""

    def __init__(self, subject: Subject, folder: Path) -> None:
        self._subject, self._folder = subject, folder
        self.said = ""
        self.cost: float | None = None

    async def session_update(self, update: Any, **_: Any) -> None:
        if update.session_update == "agent_message_chunk":
            self.said = (self.said + getattr(update.content, "text", ""))[-_MAX_ANSWER:]
        elif (cost := getattr(update, "cost", None)) and cost.currency == "USD":
            self.cost = cost.amount

    async def request_permission(self, options: list[Any], tool_call: Any, **_: Any) -> Any:
        places = [self._folder / place.path for place in tool_call.locations or []]
        is_inside = bool(places) and all(place.resolve().is_relative_to(self._folder) for place in places)
        wanted = "allow_once" if tool_call.kind in _READING and is_inside else "reject_once"
        chosen = next((option.option_id for option in options if option.kind == wanted), None)
        if chosen is None:
            return acp.RequestPermissionResponse(outcome=DeniedOutcome(outcome="cancelled"))
        return acp.RequestPermissionResponse(outcome=AllowedOutcome(outcome="selected", option_id=chosen))

    async def read_text_file(self, path: str, line: int | None = None, limit: int | None = None, **_: Any) -> Any:
        lines = self._subject.reader.lines(os.path.relpath(self._folder / path, self._folder))
        if lines is None:
            raise acp.RequestError.resource_not_found(path)
        return acp.ReadTextFileResponse(content="\n".join(lines[max((line or 1) - 1, 0) :][:limit]))


def last_json_object(text: str) -> object:
    """Agents talk around their answer, and quote code with braces."""
    found, decoder, end = None, json.JSONDecoder(strict=False), 0
    for opening in re.finditer(r'\{\s*["}]', text):
        if opening.start() >= end:
            with suppress(ValueError, RecursionError):
                found, end = decoder.raw_decode(text, opening.start())
    return found
