"""Splits a task's text into prose and blocks of code, whether or not its author marked them."""

import textwrap
from typing import NamedTuple

from gate.core.regex import regex

_FENCE = regex(r"[ \t]*(`{3,}|~{3,}|\{\{\{)[ \t]*(?:#!)?([\w+-]*)[^`]*$")
_INDENTED = regex(r"(?: {4}|\t)(?![ \t]*(?:[-*] |\d+\. ))")
_UNMARKED_CODE = regex(
    r"[ \t]{0,8}(?:>>>|In ?\[\d*\]:|\$ \w|> (?:const |let |await |[\w.$]+\(.*\);?$)|Traceback \(most recent"
    r"|import [\w.]+(?: as \w+)?$|from [\w.]+ import [\w*(]|import .{1,200} from ['\"]|(?:const|let) \S.{0,200} = "
    r"|assert[ .(].*[=(])"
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
    first, *rest = ("\n" + text).split("\n<!--")
    parts = [first, *(part.partition("-->")[2] if "-->" in part else f"\n<!--{part}" for part in rest)]
    return "\n".join(line.rstrip() for line in "".join(parts).split("\n"))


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
    is_wordy = len(words) > 2 and all(word.rstrip(",").isalpha() for word in words[:3]) and line[0].isupper()
    return is_wordy or line.lower().startswith(("expected", "actual", "should ", "it should ", "but "))


def _looks_like_code(line: str) -> bool:
    first = line.split()[0]
    is_statement = first in ("def", "class") or line.split()[1:2] == ["="] or ("(" in first[1:] and line.endswith(")"))
    return bool(is_statement or line.startswith("\t") or _PROMPT.match(line) or _UNMARKED_CODE.match(line))
