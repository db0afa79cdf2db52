"""Splits a task's text into prose and blocks of code, whether or not its author marked them."""

import textwrap
from collections.abc import Iterator
from typing import NamedTuple

from gate.core.regex import regex

_FENCE = regex(r"[ \t]*(`{3,}|~{3,}|\{\{\{)[ \t]*(?:#!)?([\w+-]*)[^`]*$")
_INDENTED = regex(r"(?: {4}|\t)(?![ \t]*(?:[-*] |\d+\. ))")
_UNMARKED_CODE = regex(
    r"[ \t]{0,8}(?:>>>|In ?\[\d*\]:|\$ \w|> (?:const |let |await |[\w.$]+\(.*\);?$)|Traceback \(most recent"
    r"|import [\w.]+(?: as \w+)?$|from [\w.]+ import [\w*(]|import .{1,200} from ['\"]|(?:const|let) \S.{0,200} = "
    r"|assert[ .(].*[=(]|\w+(?:, ?\w+){0,20} ?= ?[\w.]+\(.*\)$)"
)
_PROMPT = regex(r"[ \t]*(?:>>>|In ?\[\d*\]:|Out ?\[\d*\]:)")


class Block(NamedTuple):
    text: str
    fence: str = ""
    """The language that its fence names."""
    lead: str = ""
    """The prose between the block before and this one."""
    trail: str = ""
    """The prose between this block and the next."""


class Document(NamedTuple):
    opening: str
    """The prose before the first block."""
    blocks: list[Block]

    @property
    def prose(self) -> str:
        return "\n\n".join([self.opening, *(block.trail for block in self.blocks)])


def read_document(text: str) -> Document:
    lines = _clean(text).split("\n")
    found: list[tuple[str, str]] = []
    prose: list[list[str]] = [[]]
    at = 0
    while at < len(lines):
        fence = _FENCE.match(lines[at])
        if fence:
            end = _closing_fence(lines, at, "}}}" if fence[1] == "{{{" else fence[1])
            inside, after = [*lines[at + 1 : end], *_before_fence(lines[end : end + 1])], end + 1
        else:
            after = _unfenced_end(lines, at)
            inside = lines[at:after]
        if after == at:
            prose[-1].append(lines[at])
            at += 1
            continue
        found.append((textwrap.dedent("\n".join(inside)).strip("\n"), fence[2].lower() if fence else ""))
        prose.append([])
        at = after
    texts = ["\n".join(part).strip() for part in prose]
    return Document(texts[0], [Block(*block, texts[n], texts[n + 1]) for n, block in enumerate(found)])


def _clean(text: str) -> str:
    """Without the comments of an issue's template, and the characters that editors and browsers slip in."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
    text = text.translate(dict.fromkeys(map(ord, "\ufeff\u200b\0"))).encode(errors="replace").decode()
    if "> ```" in text:
        text = f"\n{text}".replace("\n> ", "\n").replace("\n>\n", "\n\n")
    first, *rest = ("\n" + text).split("\n<!--")
    parts = [first, *(part.partition("-->")[2] if "-->" in part else f"\n<!--{part}" for part in rest)]
    return "\n".join(_unquoted([line.rstrip() for line in "".join(parts).split("\n")]))


def _unquoted(lines: list[str]) -> Iterator[str]:
    """Some authors put each line of a program between backticks, or all of it between one pair."""
    is_in_code = False
    for line in lines:
        inner = line.strip("`")
        is_quoted = inner != line and bool(inner) and "`" not in inner and not _FENCE.match(line)
        is_in_code = bool(line) and (is_in_code or bool(_UNMARKED_CODE.match(inner)))
        yield inner if is_quoted and is_in_code else line


def _closing_fence(lines: list[str], start: int, mark: str) -> int:
    """A fence that is never closed runs to the end."""
    return next((at for at in range(start + 1, len(lines)) if lines[at].endswith(mark)), len(lines))


def _before_fence(closing: list[str]) -> list[str]:
    """Some authors close the fence on the last line of code."""
    return [line.rstrip("`~") for line in closing if line.strip(" \t`~}")]


def _unfenced_end(lines: list[str], start: int) -> int:
    """`start` itself, if no block begins there."""
    line, previous = lines[start], lines[start - 1] if start else ""
    is_indented = bool(_INDENTED.match(line)) and (not previous or previous.endswith(":"))
    if not is_indented and not _UNMARKED_CODE.match(line):
        return start
    end = start + 1
    for at in range(start + 1, len(lines)):
        if not lines[at]:
            continue
        if is_indented:
            belongs = bool(_INDENTED.match(lines[at]))
        else:
            belongs = (at == end and not _is_sentence(lines[at])) or _looks_like_code(lines[at])
        if not belongs or _FENCE.match(lines[at]):
            break
        end = at + 1
    return end


def _is_sentence(line: str) -> bool:
    words = line.split()
    begins_with_words = len(words) > 2 and all(word.rstrip(",").isalpha() for word in words[:2]) and line[0].isupper()
    is_wordy = begins_with_words or (line[0].isalpha() and " `" in line and ":" not in words[0])
    return is_wordy or line.lower().startswith(("expected", "actual", "should ", "it should ", "but "))


def _looks_like_code(line: str) -> bool:
    first = line.split()[0]
    is_statement = first in ("def", "class") or line.split()[1:2] == ["="] or ("(" in first[1:] and line.endswith(")"))
    return bool(is_statement or line.startswith("\t") or _PROMPT.match(line) or _UNMARKED_CODE.match(line))
