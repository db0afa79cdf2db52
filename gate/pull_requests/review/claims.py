"""A model's claims, held against the code: the file, the lines and the quote must be there."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from gate.pull_requests.review.remarks import MODEL, SEVERITIES, Remark, by_weight
from gate.pull_requests.review.subject import Subject
from gate.pull_requests.shared.agent import Refused, Tool, checked, number_parameter, text_parameter
from gate.pull_requests.shared.linters import parse
from gate.secrets.redaction import MARKER

MAX_CLAIMS = 30
_MAX_QUOTED_LINES = 30
_FIELDS = {
    "path": text_parameter("The file, as it is after the change."),
    "line": number_parameter("The first line of the quote."),
    "quote": text_parameter(
        "The lines at fault, copied exactly, with no numbers or signs. For a deletion, a line next to it."
    ),
    "category": text_parameter("The kind of fault.", "correctness", "security", "style"),
    "severity": text_parameter("error: must be fixed before merging. warning: a real but minor defect.", *SEVERITIES),
    "title": text_parameter("The fault, in one sentence."),
    "detail": text_parameter("The input or events that go wrong, what happens, and the fix. Plain text, and short."),
    "suggestion": text_parameter("Whole lines to stand in place of the quoted ones, if that alone is the fix."),
}
_OPTIONAL = ("suggestion", "detail")
_FILLER = frozenset(
    [
        "the",
        "and",
        "that",
        "this",
        "with",
        "for",
        "not",
        "are",
        "when",
        "from",
        "which",
        "will",
        "can",
        "its",
        "has",
        "into",
        "should",
    ]
)


class Submission:
    """Takes one reviewer's answer. A claim that does not match the code gets one chance to be corrected."""

    def __init__(self, subject: Subject) -> None:
        self._subject, self._is_warned = subject, False
        self.summary, self.claims, self.ungrounded = "", list[Remark](), 0

    def form(self) -> Tool:
        item = {
            "type": "object",
            "properties": _FIELDS,
            "required": [name for name in _FIELDS if name not in _OPTIONAL],
        }
        parameters = {
            "summary": text_parameter("What the change does, in one or two sentences."),
            "findings": {"type": "array", "items": item, "description": "Empty when you found nothing."},
        }
        return Tool("submit_review", "Ends your review.", parameters, self._take, is_final=True)

    def _take(self, summary: str, findings: list[Any]) -> str:
        claims, problems = [], []
        for number, finding in enumerate(findings, 1):
            try:
                claims.append(self._grounded(**checked(finding, _FIELDS, _OPTIONAL)))
            except Refused as refusal:
                problems.append(f"Finding {number}: {refusal}")
        if problems and not self._is_warned:
            self._is_warned = True
            raise Refused("\n".join([*problems[:MAX_CLAIMS], "Correct or drop these, and submit all findings again."]))
        self.summary, self.ungrounded = self._subject.redact(summary)[:1000], len(problems)
        self.claims = sorted(claims, key=by_weight)
        return "Taken."

    def _grounded(
        self,
        path: str,
        line: int,
        quote: str,
        category: Any,
        severity: Any,
        title: str,
        detail: str = "",
        suggestion: str | None = None,
    ) -> Remark:
        path, redact = posixpath.normpath(path), self._subject.redact
        lines = self._subject.reader.lines(path)
        if lines is None:
            raise Refused(f"there is no readable file {path} after the change. For a deleted file, quote a user of it.")
        span = locate(quote, lines, line)
        if span is None:
            raise Refused(f"the quote is not in {path}, or is there several times but not at line {line}.")
        if not title.strip():
            raise Refused("the title is empty.")
        return Remark(
            source=MODEL,
            rule=category,
            severity="note" if category == "style" else severity,
            category=category,
            path=path,
            line=span[-1],
            start_line=span[0] if len(span) > 1 else None,
            title=" ".join(redact(title).split())[:300],
            detail=redact(detail)[:2000],
            quote="\n".join(lines[span.start - 1 : span.stop - 1]),
            suggestion=None if suggestion is None else _usable(redact(suggestion), path, lines, span),
        )


def locate(quote: str, lines: list[str], near: int) -> range | None:
    """The quoted lines, whatever their spacing. A wrong number is corrected only where the quote leaves no doubt."""
    wanted = [" ".join(row.split()) for row in quote.split("\n") if row.strip()]
    if not 0 < len(wanted) <= _MAX_QUOTED_LINES:
        return None
    filled = [(number, " ".join(row.split())) for number, row in enumerate(lines, 1) if row.strip()]
    spans = [
        range(filled[at][0], filled[at + len(wanted) - 1][0] + 1)
        for at in range(len(filled) - len(wanted) + 1)
        if all(part in filled[at + offset][1] for offset, part in enumerate(wanted))
    ]
    at_place = [span for span in spans if near in span]
    close = [span for span in spans if abs(span.start - near) <= 3]
    is_telling = len("".join(wanted)) >= 8
    return (
        at_place[0] if at_place else next((each[0] for each in (close, spans) if is_telling and len(each) == 1), None)
    )


def _usable(suggestion: str, path: str, lines: list[str], span: range) -> str | None:
    """One click applies it, so it must change something, hide nothing, and leave Python that parses."""
    new = suggestion.replace("\r\n", "\n").removesuffix("\n")
    old = "\n".join(lines[span.start - 1 : span.stop - 1])
    if not new.strip() or new == old or len(new) > 3000 or MARKER.decode() in old + new:
        return None
    before, after = ("\n".join([*lines[: span.start - 1], text, *lines[span.stop - 1 :]]) for text in (old, new))
    breaks = (
        path.endswith(".py") and parse(before.encode(errors="replace")) and not parse(after.encode(errors="replace"))
    )
    return None if breaks else new


def merge(remarks: Iterable[Remark]) -> list[Remark]:
    """A model's remark joins any other that says the same of the same place. The weightier one stays."""
    kept: list[Remark] = []
    for remark in sorted(remarks, key=lambda each: (by_weight(each)[0], each.source == MODEL, by_weight(each))):
        twin = next((at for at, other in enumerate(kept) if _is_duplicate(remark, other)), None)
        if twin is None:
            kept.append(remark)
        elif kept[twin].suggestion is None and kept[twin].lines == remark.lines:
            kept[twin] = replace(kept[twin], suggestion=remark.suggestion)
    return sorted(kept, key=by_weight)


def _is_duplicate(one: Remark, other: Remark) -> bool:
    if one.path != other.path or MODEL not in (one.source, other.source):
        return False
    if set(one.lines).isdisjoint(other.lines):
        return likeness(one.title, other.title) >= 0.8
    return one.id == other.id or likeness(one.title, other.title) >= 0.4


def likeness(one: str, other: str) -> float:
    """The share of words that two titles have in common."""
    first, second = (
        {word[:6] for word in re.findall(r"\w{3,}", text.lower()) if word not in _FILLER} for text in (one, other)
    )
    return 2 * len(first & second) / (len(first) + len(second) or 1)
