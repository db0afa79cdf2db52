"""Untrusted text in Markdown. It can mention nobody, link and load nothing, and cannot end the block around it."""

import re

from gate.core.regex import regex
from gate.results.reports.wording import printable

_CODE_SPAN = regex(r"(?<!`)`([^`\n]+)`(?!`)")
# What a forge would turn into a notification, a cross-reference or a link.
_ACTIVE_WORD = regex(r"@|[#!]\d|://|www\.|\bGH-\d|^/\w", re.I)
_SYNTAX = regex(r"[\\`*_\[\]~|$#!]")


def code(text: str) -> str:
    text = printable(text)
    ticks = "`" * (_longest_backticks(text) + 1)
    padding = " " if "`" in text else ""
    return f"{ticks}{padding}{text}{padding}{ticks}" if text else ""


def cell(markdown: str) -> str:
    """One line of Markdown, such as `code` or `prose` gives, for a table."""
    return re.sub(r"(\\*)\|", lambda bar: bar[0] if len(bar[1]) % 2 else f"{bar[1]}\\|", " ".join(markdown.split()))


def fenced(text: str, language: str = "text") -> str:
    text = "\n".join(map(printable, text.replace("\r\n", "\n").split("\n")))
    fence = "`" * max(3, _longest_backticks(text) + 1)
    return f"{fence}{language}\n{text}\n{fence}"


def prose(text: str) -> str:
    """Sentences that keep their `code spans` and their paragraphs, and no other markup."""
    paragraphs = (" ".join(part.split()) for part in re.split(r"\n\s*\n", text))
    return "\n\n".join(_paragraph(part) for part in paragraphs if part)


def folded(summary: str, markdown: str) -> str:
    """`summary` is HTML, where Markdown's escapes do not hold, so it keeps only harmless characters."""
    summary = re.sub(r"[^\w ,.:;()'/+=-]|://|www\.|GH-", " ", summary, flags=re.I)
    return f"<details><summary>{summary}</summary>\n\n{markdown}\n\n</details>"


def _paragraph(text: str) -> str:
    parts = _CODE_SPAN.split(text)
    pieces = [code(part) if index % 2 else re.sub(r"\S+", _word, part) for index, part in enumerate(parts)]
    shown = ""
    for piece in pieces:  # Two spans that touch would read as one run of backticks.
        shown += f" {piece}" if shown.endswith("`") and piece.startswith("`") else piece
    return re.sub(r"^([-+=:])", r"\\\1", shown)


def _word(found: re.Match[str]) -> str:
    if _ACTIVE_WORD.search(found[0]):
        return code(found[0])
    escaped = _SYNTAX.sub(r"\\\g<0>", printable(found[0]))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _longest_backticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
