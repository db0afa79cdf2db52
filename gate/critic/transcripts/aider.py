"""Aider's chat history, in Markdown. Edits are blocks in a reply; Aider's own notes say what became of them."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from pathlib import Path

from gate.core.regex import regex
from gate.critic.transcripts.builder import Builder
from gate.critic.transcripts.records import Record, as_text, open_text
from gate.critic.transcripts.tools import Call

OPENING = "# aider chat started at"
_LINE_CHARACTERS = 100_000
_HEAD_LINES, _TAIL_LINES = 400, 400
_BLOCK = regex(
    r"^(?:(?P<path>[^\s`]+)[ \t]*\n)?(?:```.*\n)?(?:(?P<inner>[^\s`]+)[ \t]*\n)?<{5,9} SEARCH[ \t]*\n"
    r"(?P<old>(?:(?!={5,9}[ \t]*$|<{5,9} SEARCH).*\n)*+)={5,9}[ \t]*\n"
    r"(?P<new>(?:(?!>{5,9} REPLACE|<{5,9} SEARCH).*\n)*+)>{5,9} REPLACE.*(?:\n```)?",
    re.MULTILINE,
)
_LONG_NOTE = regex(r"> # \d+ SEARCH/REPLACE blocks? failed to match!\n")
_EVENT = regex(
    r"^(?:Applied edit to (?P<applied>.+)|(?:Running|Test Script:) (?P<command>.+)"
    r"|(?P<refused>The LLM did not conform to the edit format)|Attempt to fix (?P<failed>test|lint) errors\?"
    r"|(?P<gave_up>Only \d+ reflections allowed)|(?P<shown>.+)\nAdd (?:these )?files? to the chat\?)",
    re.MULTILINE,
)


def recognises(record: Record) -> bool:
    return record.get("aider") == "start"


def chat_records(path: Path) -> Iterator[Record]:
    """Each run of lines by one speaker."""
    with open_text(path) as file:
        lines = _attributed(iter(lambda: file.readline(_LINE_CHARACTERS), ""))
        for speaker, group in groupby(lines, key=lambda line: line[0]):
            texts = (text for _, text in group)
            head = [text for _, text in zip(range(_HEAD_LINES), texts, strict=False)]
            yield {"aider": speaker, "text": "\n".join(chain(head, deque(texts, _TAIL_LINES)))}


def _attributed(lines: Iterator[str]) -> Iterator[tuple[str, str]]:
    speaker, in_fence, in_long_note = "model", False, False
    for raw in lines:
        line = raw.rstrip()
        # Aider ends its own lines with two spaces, which also tells them from a model's inside an unclosed fence.
        may_be_marked = not in_fence or raw.endswith("  \n")
        if line.startswith(OPENING):
            speaker, in_fence, in_long_note = "start", False, False
        elif in_long_note or (speaker == "note" and _LONG_NOTE.match(raw)):
            # Only the first line of such a note is marked.
            in_long_note = not raw.endswith("  \n")
        elif may_be_marked and (line.startswith("#### ") or line == "####"):
            speaker, line, in_fence = "user", line[5:], False
        elif may_be_marked and (line.startswith("> ") or line == ">"):
            speaker, line, in_fence = "note", line[2:], False
        elif line:
            speaker, in_fence = "model", in_fence != line.startswith("```")
        elif speaker == "user":
            speaker = "nobody"  # Two inputs in a row are not one message.
        elif not in_fence:
            continue
        yield speaker, line


def read(records: Iterable[Record], builder: Builder) -> None:
    builder.shows_passing_runs = False
    proposed: list[Call] = []
    for record in records:
        speaker, text = record.get("aider"), as_text(record.get("text"))
        if speaker == "user" and text.startswith(("/run ", "/test ", "!")):
            builder.add(Call("command", text.removeprefix("!") if text[0] == "!" else text.partition(" ")[2]))
        elif speaker == "user" and not re.match(r"/(?!ask|code|architect)[a-z-]+(?:\s|$)", text):
            builder.say("request", text)
        elif speaker == "model":
            proposed = _proposals(text)
            builder.say("message", _BLOCK.sub("", text))
        elif speaker == "note":
            _add_notes(builder, text, proposed)


def _proposals(reply: str) -> list[Call]:
    calls, path = [], ""
    for block in _BLOCK.finditer(reply):
        path = block["inner"] or block["path"] or path
        calls.append(Call("edit", path, removed=block["old"], added=block["new"]))
    return calls


def _add_notes(builder: Builder, notes: str, proposed: list[Call]) -> None:
    events = list(_EVENT.finditer(notes))
    told_until = 0
    for event, following in zip(events, [*events[1:], None], strict=False):
        output = notes[event.end() : following.start() if following else None].strip()
        if path := event["applied"]:
            blocks = [call for call in proposed if path.endswith(call.text)]
            removed, added = "".join(call.removed for call in blocks), "".join(call.added for call in blocks)
            builder.expect(None, [Call("edit", path, removed=removed, added=added)])
            builder.answer(None, "Applied")
        elif event["refused"]:
            builder.expect(None, proposed[:1] or [Call("edit", "")])
            builder.answer(None, output, True)
        elif command := event["command"]:
            failed = bool(following and following["failed"])
            builder.expect(None, [Call("command", command.rstrip(";"))])
            builder.answer(None, output, failed or None)
            if failed:
                told_until = event.end() + len(output) + 3
        elif event["failed"] and event.start() > told_until + 1:  # Aider ran its check without naming the command.
            call = Call("command", "run_tests") if event["failed"] == "test" else Call("tool", "lint")
            builder.expect(None, [call])
            builder.answer(None, notes[: event.start()], True)
        elif event["gave_up"]:
            builder.add(Call("tool", "retry"), "retry", event["gave_up"], failed=True)
        elif event["shown"]:
            builder.add(Call("tool", "read", event["shown"]), output="", failed=False)
