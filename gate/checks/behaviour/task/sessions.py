"""Takes a block apart into what was typed and what came out: consoles, notebooks, shells and tracebacks."""

import textwrap
from dataclasses import dataclass, field

from gate.core.regex import regex

_PROMPT = regex(r"[ \t]*(?:>>> ?|In ?\[[\d ]*\]: ?|\(Pdb\) )")
# Node's prompt. It is also how pytest marks a line, and how mail quotes one.
_SHORT_PROMPT = regex(r"> ")
_SHELL_PROMPT = regex(r"(?:\(\S{1,40}\) )?(?:\S{1,40}@\S{1,80}[$#]|[$%]) (?=\S)")
_GOES_ON = regex(r"[ \t]*(?:\.{3,6}:|\.\.\.)(?: |$)")
_RESULT = regex(r"[ \t]*Out ?\[\d*\]: ?")
_TRACEBACK = regex(
    r"(?m)^.{0,80}Traceback \(most recent call last\)|^[ \t]*File \"[^\n]{1,300}\", line \d|^[ \t]+at \S"
)
_ERROR = regex(
    r"(?m)^(?:E +|Uncaught |[ \t]{0,8})(?:\w{1,40}\.){0,8}"
    r"((?:[A-Z]\w{0,60})?(?:Error|Exception|Exit|Interrupt))(?: \[\w+\])?(?::[ \t]*(.*))?$"
)
# At the end of a traceback any class can stand.
_LAST_LINE = regex(r"(?m)^(?:\w{1,40}\.){0,8}([A-Z][a-z]+[A-Z]\w{0,60})(?::[ \t]*(.*))?$")


@dataclass
class Exchange:
    typed: list[str]
    shown: list[str] = field(default_factory=list)
    is_shell: bool = False

    @property
    def code(self) -> str:
        return textwrap.dedent("\n".join(self.typed))

    @property
    def output(self) -> str:
        return textwrap.dedent("\n".join(self.shown)).strip("\n")


def read_session(text: str) -> list[Exchange]:
    """Nothing, if the block has no prompts."""
    lines = text.split("\n")
    prompt = _SHORT_PROMPT if _is_short_session(lines) else _PROMPT
    exchanges: list[Exchange] = []
    for line in lines:
        last = exchanges[-1] if exchanges else None
        if found := prompt.match(line):
            _add_typed(exchanges, line[found.end() :])
        elif found := _SHELL_PROMPT.match(line):
            exchanges.append(Exchange([line[found.end() :]], is_shell=True))
        elif last and not last.shown and (found := _GOES_ON.match(line)):
            last.typed.append(line[found.end() :])
        elif last and not last.shown and _is_open(last):
            last.typed.append(line)
        elif last:
            found = _RESULT.match(line)
            last.shown.append(" " * found.end() + line[found.end() :] if found else line)
    return exchanges


def _is_short_session(lines: list[str]) -> bool:
    begins_so = any(_SHORT_PROMPT.match(line) for line in lines[:4])
    return begins_so and not any(_PROMPT.match(line) or line.startswith("E  ") for line in lines)


def _add_typed(exchanges: list[Exchange], line: str) -> None:
    """Some authors put the prompt before every line of a statement."""
    last = exchanges[-1] if exchanges else None
    is_in_body = last and line.startswith("  ") and last.typed[0].endswith(":")
    if last and not last.shown and not last.is_shell and (is_in_body or _is_open(last)):
        last.typed.append(line)
    else:
        exchanges.append(Exchange([line]))


def _is_open(exchange: Exchange) -> bool:
    """Whether the statement goes on in the next line. It errs where a string holds a bracket."""
    if len(exchange.typed) > 40:
        return False
    text = "".join(exchange.typed)
    if exchange.is_shell:
        return text.endswith("\\") or text.count('"') % 2 == 1
    is_unbalanced = sum(map(text.count, "([{")) > sum(map(text.count, ")]}"))
    return text.endswith("\\") or (is_unbalanced and not (len(exchange.typed) == 1 and text.endswith(")")))


def split_off_output(text: str) -> tuple[str, str]:
    """For a block with no prompts: the code, and the traceback or the result that was pasted below it."""
    lines = text.split("\n")
    for number, line in enumerate(lines):
        if result := _RESULT.match(line):
            return "\n".join(lines[:number]), "\n".join([line[result.end() :], *lines[number + 1 :]]).strip()
        if _TRACEBACK.match(line) or _ERROR.match(line) or line.startswith("-" * 20):
            return "\n".join(lines[:number]), "\n".join(lines[number:])
    return text, ""


def is_traceback(output: str) -> bool:
    return bool(_TRACEBACK.search(output))


def error_in(output: str) -> tuple[str, str] | None:
    """The name and the message of the error that an output ends in."""
    errors = _ERROR.findall(output) or (_LAST_LINE.findall(output) if _TRACEBACK.search(output) else [])
    return errors[-1] if errors else None
