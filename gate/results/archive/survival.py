"""What became of a change in a branch's history. Lines are matched by content, so a squash or rebase hides none."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache, partial
from typing import NamedTuple

from gate.repo.diff import parse_patch
from gate.system.git import Repository, split_nul

# A path, whether the line was added or removed, and its text.
Lines = Counter[tuple[str, bool, bytes]]

# Found by content alone, a change counts as merged once this share of its telling lines has arrived.
_ARRIVED = 0.5
_TELLING = re.compile(rb"(?:\W*\w){6}")
_MOST_COMMITS = 300


class Landing(NamedTuple):
    commit: str
    time: int


def patch_lines(patch: Iterable[bytes]) -> Lines:
    """Without blank lines, lines that only moved, and lines that redaction has altered."""
    net: Counter[tuple[str, bytes]] = Counter()
    for section in parse_patch(patch, with_text=True):
        for lines, sign in ((section.added, 1), (section.removed, -1)):
            for line in lines:
                if line.strip() and b"[REDACTED]" not in line:
                    net[section.path, line.strip()] += sign
    return Counter({(path, count > 0, text): abs(count) for (path, text), count in net.items() if count})


class Fate:
    def __init__(self, repo: Repository, start: str, lines: Lines, target: str) -> None:
        """`start` is where the change's diff began, and `target` the tip of the branch that it was meant for."""
        self._repo, self._start, self._lines, self._target = repo, start, lines, target
        self._paths = sorted({path for path, _, _ in lines})
        self._original = cache(partial(self._read, start))
        self._since = [target, f"^{start}"] if repo.resolve(start) else [target]

    def landing(self, head: str | None) -> Landing | None:
        """`head` is the change's own commit, if it had one."""
        repo = self._repo
        if head and repo.resolve(head) and repo.ask("merge-base", "--is-ancestor", head, self._target) is not None:
            descendants = {head, *repo.text("rev-list", "--ancestry-path", f"{head}..{self._target}").split()}
            if merge := next((found for found in self._history() if found.commit in descendants), None):
                return merge
        telling = Counter({line: count for line, count in self._lines.items() if _TELLING.match(line[2])})
        best, most = None, 0.0
        # A rebase brings the change in over several commits: it has landed where the most of it first stands.
        for candidate in self._history("--", *self._paths)[:_MOST_COMMITS]:
            share = self._share(telling or self._lines, candidate.commit, self._start)
            if share > most:
                best, most = candidate, share
            if most == 1:
                break
        return best if most >= _ARRIVED else None

    def at_landing(self, landing: Landing) -> float:
        return self._share(self._lines, landing.commit, self._start)

    def at_time(self, landing: Landing, time: float) -> float:
        history = self._history()
        later = [found.commit for found in history[history.index(landing) :] if found.time <= time]
        return self._share(self._lines, later[-1], landing.commit)

    def _history(self, *limits: str) -> list[Landing]:
        """The target's own line, oldest first."""
        options = ("--first-parent", "--reverse", "--timestamp", *self._since, *limits)
        rows = (row.split() for row in self._repo.text("--literal-pathspecs", "rev-list", *options).splitlines())
        return [Landing(commit, int(time)) for time, commit in rows]

    def _share(self, lines: Lines, commit: str, named_at: str) -> float:
        """Of the lines, those that the commit still adds or removes. Files are followed from where they were named."""
        renamed = self._renames(named_at, commit)
        born_as = {new: old for old, new in self._renames(self._start, commit).items()}
        now = {path: renamed.get(path, path) for path in self._paths}
        before = {path: self._original(born_as.get(now[path], path)) for path in self._paths}
        after = {path: self._read(commit, now[path]) for path in self._paths}
        standing = 0
        for (path, was_added, text), count in lines.items():
            change = after[path][text] - before[path][text]
            standing += max(0, min(count, change if was_added else -change))
        return standing / lines.total()

    def _renames(self, old: str, new: str) -> dict[str, str]:
        fields = split_nul(self._repo.run("diff-tree", "-r", "-z", "-M", "--name-status", "--diff-filter=R", old, new))
        return dict(zip(fields[1::3], fields[2::3], strict=True))

    def _read(self, commit: str, path: str) -> Counter[bytes]:
        return Counter(line.strip() for line in (self._repo.read_file(commit, path) or b"").split(b"\n"))
