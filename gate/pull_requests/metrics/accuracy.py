"""The bot's findings, held against what people said and what was changed afterwards."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from gate.core.errors import CannotVerify
from gate.forges.markers import read_marker
from gate.pull_requests.metrics.figures import Figure, Row
from gate.pull_requests.metrics.histories import History
from gate.pull_requests.review.cases import is_bug_fix
from gate.pull_requests.review.ledger import declines, is_commit, raised_in
from gate.pull_requests.review.scoring import NEAR
from gate.pull_requests.shared.new_lints import NOT_SHIPPED
from gate.repo.diff import FileDiff, read_diff
from gate.system.git import Repository

_MOST_FIXES = 200
_LARGEST_FIX = 100
_BLAMED = re.compile(r"^([0-9a-f]{40,64}) (\d+) \d+", re.M)


class Spot(NamedTuple):
    """A place in a pull request's last commit."""

    path: str
    lines: range
    was_changed: bool

    def is_near(self, others: Iterable["Spot"]) -> bool:
        start, stop = self.lines.start - NEAR, self.lines.stop + NEAR
        return any(each.path == self.path and each.lines.start < stop and start < each.lines.stop for each in others)


class Accuracy:
    def __init__(self, repo: Repository, histories: Sequence[History], tip: str | None) -> None:
        self._repo, self._tip = repo, tip
        self._reviewed = [each for each in histories if each.bot_reviews and each.change and each.pull.merged]
        self._moves = cache(self._read_moves)
        self._findings = {each.pull.number: list(self._findings_of(each)) for each in self._reviewed}

    def precision(self) -> Figure:
        echoed, changed, either = [], [], []
        for history in self._reviewed:
            comments = list(self._comments_on(history))
            for spot, is_declined in self._findings[history.pull.number]:
                echoed.append(spot.is_near(comments))
                changed.append(spot.was_changed and not is_declined)
                either.append(echoed[-1] or changed[-1])
        definition = (
            "Of the bot's errors and warnings on merged pull requests: the share whose lines were changed before the"
            f" merge with nobody declining, the share within {NEAR} lines of a person's comment, and the share with"
            " either. A change shows that a finding was acted on, not that it was right."
        )
        rows = [
            Row.share("either", either),
            Row.share("changed later", changed),
            Row.share("a person commented too", echoed),
        ]
        return Figure("bot_precision", "The bot's precision", definition, "share", "findings", rows)

    def recall(self) -> Figure:
        comments = [(spot, history) for history in self._reviewed for spot in self._comments_on(history)]
        groups = {
            "people's comments": comments,
            "those that led to a change": [each for each in comments if each[0].was_changed],
        }
        rows = [
            Row.share(name, (self._was_flagged(history, spot) for spot, history in items))
            for name, items in groups.items()
        ]
        rows.append(Row.share("bug fixes after the merge", self._later_fixes()))
        definition = (
            f"On merged pull requests that the bot reviewed, the share with one of its errors or warnings within {NEAR}"
            " lines. A later fix counts when its subject line says so, and git blames a line that it changes on that"
            " pull request; only findings whose lines were merged unchanged can have foreseen it. People seldom repeat"
            " the bot, so the first two err low."
        )
        return Figure("bot_recall", "The bot's recall", definition, "share", "comments or fixes", rows)

    def _was_flagged(self, history: History, spot: Spot) -> bool:
        return spot.is_near(found for found, _ in self._findings[history.pull.number])

    def _findings_of(self, history: History) -> Iterator[tuple[Spot, bool]]:
        declined = [
            facts.get("id")
            for thread in history.threads
            if thread.thumbs_down or any(declines(comment.body) for comment in thread.comments[1:])
            for comment in thread.comments
            if (facts := read_marker("finding", comment.body))
        ]
        for review, facts in history.bot_reviews:
            for remark in raised_in(facts):
                spot = self._spot(history, review.commit, remark.path, remark.lines) if remark.path else None
                if spot and remark.is_defect:
                    yield spot, remark.id in declined

    def _comments_on(self, history: History) -> Iterator[Spot]:
        for thread in history.threads:
            lines = range(thread.line, thread.line + 1) if thread.line else range(0)
            spot = self._spot(history, thread.commit, thread.path, lines)
            if spot and history.is_reviewer(thread.comments[0].author):
                yield spot

    def _spot(self, history: History, commit: str, path: str, lines: range) -> Spot | None:
        moves = self._moves(commit, history.pull.head)
        if moves is None or not lines:
            return None
        if path not in moves:
            return Spot(path, lines, False)
        file = moves[path]
        first, last = file.follow(lines[0]), file.follow(lines[-1])
        # A guard is added next to a line as often as the line itself is edited.
        was_changed = any(edit.old.start <= lines.stop and lines.start <= edit.old.stop for edit in file.edits)
        return Spot(file.path, range(first.start, max(last.stop, first.start + 1)), was_changed)

    def _read_moves(self, commit: str, head: str) -> dict[str | None, FileDiff] | None:
        if not is_commit(commit) or not self._repo.resolve(commit):
            return None
        return {file.old_path: file for file in read_diff(self._repo, commit, head).values()}

    def _later_fixes(self) -> Iterator[bool]:
        owners = {commit: each for each in self._reviewed for commit in (*each.commits, each.pull.merge_commit)}
        if not (self._tip and owners):
            return
        since = min(each.pull.created for each in self._reviewed).isoformat()
        log = self._repo.text("log", "--no-merges", "--min-parents=1", f"--since={since}", "--format=%H %s", self._tip)
        fixes = [row.partition(" ")[0] for row in log.split("\n") if is_bug_fix(row.partition(" ")[2])]
        for fix in fixes[:_MOST_FIXES]:
            spots: dict[int, tuple[History, list[Spot]]] = {}
            for commit, path, line in self._blamed(fix):
                if (history := owners.get(commit)) and history is not owners.get(fix):
                    spot = self._spot(history, commit, path, range(line, line + 1))
                    spots.setdefault(history.pull.number, (history, []))[1].extend(filter(None, [spot]))
            for history, found in spots.values():
                # A finding that was acted on before the merge was about other code.
                standing = [spot for spot, _ in self._findings[history.pull.number] if not spot.was_changed]
                yield any(spot.is_near(standing) for spot in found)

    def _blamed(self, fix: str) -> Iterator[tuple[str, str, int]]:
        files = read_diff(self._repo, f"{fix}^", fix).values()
        size = sum(len(edit.old) for each in files for edit in each.edits)
        for file in files if size <= _LARGEST_FIX else ():
            spans = [f"-L{edit.old[0]},{edit.old[-1]}" for edit in file.edits if edit.old]
            if spans and file.old_path and not NOT_SHIPPED.search(file.path):
                with suppress(CannotVerify):  # Such as a submodule.
                    blame = self._repo.text("blame", "--porcelain", *spans, f"{fix}^", "--", file.old_path)
                    yield from ((commit, file.old_path, int(line)) for commit, line in _BLAMED.findall(blame))
