"""Collects steps in order, within a fixed amount of memory, and joins each tool's answer to its call."""

import hashlib
from collections import OrderedDict, deque
from collections.abc import Callable, Sequence
from dataclasses import replace

from gate.core.nested import dig
from gate.core.text import strip_ansi
from gate.core.trajectory import Loss, Step, StepKind, Trajectory
from gate.core.words import ends
from gate.critic.transcripts.records import Record, as_record, as_text, parse
from gate.critic.transcripts.tools import Call, call_failed, describe_call

# Exit codes and test summaries sit at either end of an answer, so the middle can go.
OUTPUT_CHARACTERS = 4_000
TEXT_CHARACTERS = 40_000
# Past this much, steps are dropped from the middle of the session.
KEPT_CHARACTERS = 8_000_000
_FIRST_STEPS = 20
_STEP_OVERHEAD = 400
_REMEMBERED = 50_000
_MOST_LOSSES = 100


class Builder:
    def __init__(self, redact: Callable[[str], str] | None = None, *, cuts_nothing: bool = False) -> None:
        """`redact` sees each text before it is shortened, since a secret cut in two would not be recognised.

        `cuts_nothing` is for a person who reads the steps. It lifts the bound on memory.
        """
        self.folder = ""
        self.shows_passing_runs = True
        self._redact = redact
        self._cuts_nothing = cuts_nothing
        self._losses: deque[Loss] = deque(maxlen=_MOST_LOSSES)
        self._first: dict[int, Step] = {}
        self._latest: OrderedDict[int, Step] = OrderedDict()
        self._count = 0
        self._size = 0
        self._thought = ""
        self._waiting: OrderedDict[str, range] = OrderedDict()
        self._seen: OrderedDict[int, int] = OrderedDict()

    def build(self, format_name: str) -> Trajectory:
        steps = (*self._first.values(), *self._latest.values())
        losses = tuple(self._losses)
        return Trajectory(format_name, steps, self._clean(self.folder), self.shows_passing_runs, losses=losses)

    def lose(self, where: str, *, is_at_end: bool = False, after_step: int | None = None) -> None:
        self._losses.append(Loss(where, self._count if after_step is None else after_step, is_at_end))

    def say(self, kind: StepKind, text: str) -> None:
        if text.strip():
            self.add(Call(kind, text))

    def think(self, text: str) -> None:
        if text.strip():
            self._thought = self._shortened(f"{self._thought}\n{self._clean(text)}".strip(), TEXT_CHARACTERS)

    def call(self, call_id: object, name: object, arguments: object) -> None:
        fields = _fields(arguments)
        if name == "think":
            self.think(as_text(fields.get("thought")))
        self.expect(call_id, describe_call(as_text(name), fields), ascii((name, fields)))

    def expect(self, call_id: object, calls: Sequence[Call], identity: str = "") -> None:
        """Add calls that one answer will settle."""
        first = self._count + 1
        for call in calls:
            # A command's other arguments, such as its description, vary between tries that are otherwise the same.
            same = call.text if call.kind == "command" else f"{identity}{call.text}" if identity else ascii(call)
            self.add(call, hashlib.sha256(same.encode(errors="replace")).hexdigest()[:16])
        self._waiting[as_text(call_id) or f"#{first}"] = range(first, self._count + 1)
        if len(self._waiting) > _REMEMBERED:
            self._waiting.popitem(last=False)

    def add(self, call: Call, fingerprint: str = "", output: str | None = None, failed: bool | None = None) -> None:
        text, target, removed, added = map(self._clean, call[1:])
        output = output and self._clean(output)
        self._count += 1
        self._put(
            Step(self._count, call.kind, text, fingerprint, output, failed, target, removed, added, self._thought)
        )
        self._thought = ""

    def answer(self, call_id: object, output: str, flagged: bool | None = None, exit_code: object = None) -> None:
        """An answer with no id belongs to the oldest call that still waits."""
        for number in self._waiting.pop(as_text(call_id) or next(iter(self._waiting), ""), ()):
            if step := self._home(number).get(number):
                # What answers a submission is the whole patch.
                text = self._clean(_unwrap(output), TEXT_CHARACTERS if step.kind == "finish" else OUTPUT_CHARACTERS)
                has_code = isinstance(exit_code, int) and exit_code != -1
                failed = exit_code != 0 if has_code else call_failed(step.kind, text, flagged)
                self._put(replace(step, output=text, failed=failed))

    def end_turn(self) -> None:
        """Calls still unanswered stay so, and cannot take the answers of the next turn."""
        self._waiting.clear()

    def is_new(self, key: str) -> bool:
        """False for a record that the transcript has given before."""
        if hash(key) in self._seen:
            return False
        self._seen[hash(key)] = self._count
        if len(self._seen) > _REMEMBERED:
            self._seen.popitem(last=False)
        return True

    def rewind(self, key: str) -> None:
        """Take back everything since `is_new` first saw this key."""
        if hash(key) in self._seen:
            count = self._seen[hash(key)]
            while self._seen.popitem()[0] != hash(key):
                pass
            for number in range(count + 1, self._count + 1):
                self._size -= _size(self._home(number).pop(number, None))
            self._count = count
            self.end_turn()

    def skip_to(self, number: int) -> None:
        self._count = max(self._count, number - 1)

    def _home(self, number: int) -> dict[int, Step]:
        return self._first if number <= _FIRST_STEPS else self._latest

    def _put(self, step: Step) -> None:
        home = self._home(step.number)
        self._size += _size(step) - _size(home.get(step.number))
        home[step.number] = step
        while self._size > KEPT_CHARACTERS and len(self._latest) > 1 and not self._cuts_nothing:
            self._size -= _size(self._latest.popitem(last=False)[1])

    def _clean(self, text: str, limit: int = TEXT_CHARACTERS) -> str:
        text = strip_ansi(text.replace("\r\n", "\n"))
        return self._shortened(self._redact(text) if self._redact and text else text, limit)

    def _shortened(self, text: str, limit: int) -> str:
        return text if self._cuts_nothing else ends(text, limit)


def _size(step: Step | None) -> int:
    if step is None:
        return 0
    texts = (step.text, step.output or "", step.target, step.removed, step.added, step.thought)
    return _STEP_OVERHEAD + sum(map(len, texts))


def _fields(arguments: object) -> Record:
    if isinstance(arguments, str):
        return as_record(parse(arguments)) or {"keystrokes": arguments}
    return as_record(arguments)


def _unwrap(output: str) -> str:
    """Turn a command's answer that is wrapped in JSON back into lines."""
    fields = as_record(parse(output)) if output.startswith("{") else {}
    code = fields.get("returncode", fields.get("exit_code", dig(fields, "metadata", "exit_code")))
    if not isinstance(code, int):
        return output
    names = ("output", "output_head", "output_tail", "stdout", "stderr", "exception_info")
    return "\n".join([f"Exit code {code}", *filter(None, (as_text(fields.get(name)) for name in names))])
