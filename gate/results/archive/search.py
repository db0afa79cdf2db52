"""What a run can be found by, and what to suggest for the words that have been typed so far."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from gate.core.errors import UsageError
from gate.core.label import Label
from gate.core.regex import regex
from gate.core.run import Run
from gate.core.text import decode
from gate.repo.diff import parse_patch, unescaped

_MOST_WORDS = 30
_LONGEST_WORD = 1000
_MOST_SUGGESTIONS = 8
_SUGGESTED_LENGTH = 100
# `test_total`, `testTotal` and `TestTotal`. A test that has another kind of name is found by its finding's headline.
_TEST_NAME = regex(r"\b[Tt]est[_A-Z]\w{1,200}\b(?!\.\w|/)")
_TEST_ID = regex(r"::([^\s,]{1,200})")


class Term(NamedTuple):
    kind: str
    """Such as `test`, `file` or `note`."""
    text: str


class Searchable(NamedTuple):
    terms: list[Term]
    """Shortened, for suggestions."""
    words: str
    """All that a search looks at."""


def searchable(run: Run, label: Label, patch: Path) -> Searchable:
    found = [*_in_findings(run), *_in_patch(patch), *_in_description(run, label)]
    terms = list(dict.fromkeys(Term(kind, text) for kind, text in found if text))
    words = _distinct_words(" ".join(term.text for term in terms))
    shortened = [Term(kind, text.strip().partition("\n")[0][:_SUGGESTED_LENGTH]) for kind, text in terms]
    return Searchable(shortened, " ".join(words))


def words_in(search: str) -> list[str]:
    words = _distinct_words(search)
    if len(words) > _MOST_WORDS or any(len(word) > _LONGEST_WORD for word in words):
        raise UsageError(f"A search can have {_MOST_WORDS} words, of {_LONGEST_WORD:,} characters each.", "Shorten it.")
    return words


def suggestions(search: str, terms: Iterable[Term]) -> list[Term]:
    """Those of the terms that have every word. A name comes before a sentence, and then the commoner one."""
    words = words_in(search)
    counts = Counter(terms)
    fitting = [term for term in counts if words and all(word in _folded(term.text) for word in words)]

    def rank(term: Term) -> tuple[bool, bool, int]:
        return " " in term.text, not _folded(term.text).startswith(words[0]), -counts[term]

    return sorted(fitting, key=rank)[:_MOST_SUGGESTIONS]


def _in_findings(run: Run) -> Iterator[tuple[str, str | None]]:
    for finding in run.findings:
        yield "rule", finding.rule
        yield "file", finding.path
        yield "finding", finding.message.partition("\n")[0]
        for name in [*_TEST_NAME.findall(finding.message), *_TEST_ID.findall(finding.message)]:
            yield "test", name.rstrip(".:")


def _in_patch(patch: Path) -> Iterator[tuple[str, str]]:
    with suppress(OSError), patch.open("rb") as lines:  # A run that was interrupted has no patch.
        for section in parse_patch(lines, with_text=True):
            yield "file", section.path
            for line in section.header:
                if line.startswith(b"rename from "):
                    yield "file", decode(unescaped(line.removeprefix(b"rename from ").strip(b'"')))
            for name in _TEST_NAME.findall(decode(b"\n".join(section.added + section.removed))):
                yield "test", name


def _in_description(run: Run, label: Label) -> list[tuple[str, str | None]]:
    origin = run.origin
    scored = run.opinion.scored if run.opinion else None
    return [
        ("branch", run.branch),
        ("agent", origin.agent),
        ("agent", scored.format if scored else None),
        ("model", origin.model),
        ("task", origin.task or origin.description),
        ("cause", label.cause),
        ("note", label.note),
        ("run", run.id),
        ("commit", run.head),
        ("tree", run.tree),
    ]


def _distinct_words(text: str) -> list[str]:
    return list(dict.fromkeys(_folded(text).split()))


def _folded(text: str) -> str:
    """The same for every case, and for each way to encode a letter such as ö. SQLite would end a text at a NUL."""
    return unicodedata.normalize("NFKC", text).casefold().replace("\0", " ")
