"""What earlier reviews of a pull request raised, and what became of it. The forge holds it all, in our own markers."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from gate.core.change import Change
from gate.core.errors import CannotVerify
from gate.forges.markers import read_marker
from gate.forges.protocol import Forge, PullRequest, Review, Thread
from gate.pull_requests.review.claims import likeness
from gate.pull_requests.review.remarks import AND_ALSO, GATE, MODEL, QUOTE_IN_ID, SEVERITIES, TITLE_IN_ID, Remark
from gate.repo.diff import FileDiff, read_diff
from gate.repo.pulls import fetch
from gate.system.git import Repository

_RECORDED = ("source", "check", "rule", "severity", "category", "path", "line", "start_line")
# A sentence must open with it. Anywhere else, the same words as often agree: "that was not intentional".
_DECLINES = re.compile(
    r"\W*(?:(?:no|nope|thanks|sorry)\b\W*(?:but )?)?(?:(?:this|that|it)(?:'s| is| was) |(?:i|we) )?(?:an? )?"
    r"(?:(?:won'?t|will not) ?(?:fix|change)|false (?:positive|alarm)|not (?:a|an) (?:bug|issue|problem)|by design|"
    r"on purpose|intentional|deliberate|(?:work(?:s|ing) )?(?:as )?intended(?! to)|disagree|declined?|no,? thanks)\b"
    r"(?!.*(?:\?|\b(?:but|though|however|yet)\b))|\s*👎",
    re.I,
)


@dataclass
class LedgerEntry:
    remark: Remark
    commit: str
    path_now: str | None
    lines_now: range
    thread: Thread | None = None
    is_rewritten: bool = False
    """Its lines were edited since, so they may hold another defect of the same kind."""
    is_fixed: bool = False
    is_declined: bool = False
    is_overruled: bool = False
    """Declined by someone with write access, so it no longer blocks."""

    def covers(self, remark: Remark) -> bool:
        earlier = replace(self.remark, path=self.path_now)
        if earlier.path != remark.path or (self.is_fixed and not self.is_declined):
            return False
        is_there = not set(self.lines_now).isdisjoint(remark.lines)
        if remark.source != MODEL:
            says_more = self.is_rewritten and remark.source != GATE and not _points(remark) <= _points(earlier)
            return earlier.id == remark.id or (earlier.rule == remark.rule and is_there and not says_more)
        if is_there and self.is_declined and not self.is_rewritten and earlier.category == remark.category:
            return True
        return earlier.id == remark.id or likeness(earlier.title, remark.title) >= (0.3 if is_there else 0.7)


def _points(remark: Remark) -> set[str]:
    """What a tool's title says, without the figures that any edit shifts."""
    return set(re.sub(r"\b\d+\b", "", remark.title[:TITLE_IN_ID]).split(AND_ALSO))


@dataclass
class Ledger:
    reviews: list[tuple[Review, dict[str, Any]]] = field(default_factory=list)
    """Ours, each with its marker's facts."""
    entries: list[LedgerEntry] = field(default_factory=list)

    @property
    def is_incomplete(self) -> bool:
        """A review raised more than its marker could hold."""
        return any(facts.get("is_cut") for _, facts in self.reviews)

    @property
    def doubted(self) -> list[Remark]:
        """Each review hands these on to the next."""
        return list(raised_in(self.reviews[-1][1], "doubted")) if self.reviews else []

    def under(self, exclusions: str) -> "Ledger":
        """A review that left out other files has not read this change. The first release did not say which."""
        reviews = []
        for review, facts in self.reviews:
            is_same = facts.get("excluded", exclusions) == exclusions
            reviews.append((review, facts if is_same else facts | {"read": False, "clean": False}))
        return replace(self, reviews=reviews)

    def covering(self, remark: Remark) -> LedgerEntry | None:
        return next((entry for entry in reversed(self.entries) if entry.covers(remark)), None)

    def less_declined(self, remark: Remark) -> Remark:
        """A tool's remark without those of its points that were declined, if any other is left."""
        points = remark.title.split(AND_ALSO)
        if remark.source == GATE or len(points) == 1:
            return remark
        covering = {point: self.covering(replace(remark, title=point)) for point in points}
        left = [point for point, entry in covering.items() if not (entry and entry.is_declined)]
        return replace(remark, title=AND_ALSO.join(left or points))

    def of(self, change: Change) -> dict[str, Any] | None:
        """The last review, if it was of this very change. One that was pushed over and back again does not count."""
        last = self.reviews[-1][1] if self.reviews else {}
        return last if last and (last["commit"], last.get("start")) == (change.head, change.start) else None

    def last(self, *, read_by_model: bool) -> dict[str, Any] | None:
        return next((facts for _, facts in reversed(self.reviews) if facts.get("read") or not read_by_model), None)


def record(remark: Remark) -> dict[str, Any]:
    """Enough to know it again, and to ask whether it is fixed."""
    texts = {"title": remark.title[:TITLE_IN_ID], "quote": " ".join(remark.quote.split())[:QUOTE_IN_ID]}
    detail = {"detail": remark.detail[:400]} if remark.source == MODEL and remark.severity == "error" else {}
    return {name: getattr(remark, name) for name in _RECORDED} | texts | detail


def own_reviews(forge: Forge, number: int) -> list[tuple[Review, dict[str, Any]]]:
    me = forge.me().lower()
    marked = (
        (review, read_marker("review", review.body)) for review in forge.reviews(number) if review.author.lower() == me
    )
    return [(review, facts) for review, facts in marked if facts and is_commit(facts.get("commit"))]


def read_ledger(repo: Repository, forge: Forge, pull: PullRequest) -> Ledger:
    ledger = Ledger(own_reviews(forge, pull.number))
    if not ledger.reviews:
        return ledger
    me, may_write = forge.me().lower(), cache(forge.may_write)
    threads = {}
    for thread in forge.threads(pull.number):
        for comment in thread.comments:  # Gitea makes one conversation of two findings on a line.
            if comment.author.lower() == me and (facts := read_marker("finding", comment.body)):
                threads[str(facts.get("id")), str(facts.get("commit"))] = thread
    for _, facts in ledger.reviews:
        for entry in ledger.entries:
            entry.is_fixed = entry.is_fixed or entry.remark.id in _list(facts.get("fixed"))
        commit = facts["commit"]
        moves = _moves_since(repo, forge, commit, pull.head)
        for remark in raised_in(facts):
            ledger.entries.append(_entry(remark, commit, moves.get(remark.path), threads.get((remark.id, commit))))
    for entry in ledger.entries:
        people = set(_decliners(entry, me))
        entry.is_overruled = any(map(may_write, people))
        entry.is_declined = entry.is_overruled or pull.author in people
    return ledger


def _moves_since(repo: Repository, forge: Forge, commit: str, head: str) -> dict[str | None, FileDiff]:
    if not repo.resolve(commit):
        try:
            fetch(repo, forge, commit)
        except CannotVerify:  # After a forced push, the forge may have dropped it.
            return {}
    return {file.old_path: file for file in read_diff(repo, commit, head).values() if file.old_path}


def _entry(remark: Remark, commit: str, moved: FileDiff | None, thread: Thread | None) -> LedgerEntry:
    if moved is None:
        return LedgerEntry(remark, commit, remark.path, remark.lines, thread)
    now = [line for old in remark.lines for line in moved.follow(old)]
    is_rewritten = any(line in edit.old for edit in moved.edits for line in remark.lines)
    return LedgerEntry(
        remark, commit, moved.path, range(min(now), max(now) + 1) if now else range(0), thread, is_rewritten
    )


def declines(text: str) -> bool:
    lines = (line for line in text.replace("\u2019", "'").splitlines() if not line.lstrip().startswith(">"))
    sentences = (sentence for line in lines for sentence in re.split(r"(?<=[.!?])\s+", line))
    return not text.startswith("<!--") and any(map(_DECLINES.match, sentences))


def _decliners(entry: LedgerEntry, me: str) -> Iterator[str]:
    if thread := entry.thread:
        yield from thread.thumbs_down
        yield from (comment.author for comment in thread.comments[1:] if declines(comment.body))
        if thread.resolved_by and thread.resolved_by.lower() != me and not entry.is_fixed:
            yield thread.resolved_by


def raised_in(facts: dict[str, Any], key: str = "raised") -> Iterator[Remark]:
    """Anyone with write access can edit our posts, so a record may be damaged."""
    for each in _list(facts.get(key)):
        with suppress(TypeError, KeyError):
            remark = Remark(
                **{name: each[name] for name in (*_RECORDED, "title", "quote")}, detail=each.get("detail", "")
            )
            texts = (remark.source, remark.rule, remark.title, remark.quote, remark.detail, remark.path or "")
            if (
                remark.severity in SEVERITIES
                and all(isinstance(text, str) for text in texts)
                and len(remark.lines) < 1000
            ):
                yield remark


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def is_commit(value: object) -> bool:
    return isinstance(value, str) and bool(re.fullmatch("[0-9a-f]{40,64}", value))
