"""The secrets and allow-list comments that each revision has and none of its parents does."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gate.secrets import blobs
from gate.secrets.allowlist import AllowComment
from gate.secrets.blobs import Window
from gate.secrets.detector import Detector, Secret, SuspectLine, identity
from gate.secrets.history import Revision
from gate.system.git import Repository

# Past these, more of the same tells the reader nothing and only takes time and memory.
MOST_GUESSES = 1000
MOST_SECRETS = 5000


class Addition(NamedTuple):
    revision: Revision
    line: int
    """0 for the file's name."""
    secret: Secret | None
    """None for a new comment that covers no new secret."""
    comment: AllowComment | None = None
    places: Counter[tuple[str, bytes]] | None = None
    """Where this revision has allow-list comments."""


class Additions:
    def __init__(self, repo: Repository, detector: Detector, most_bytes: float) -> None:
        self._repo = repo
        self._detector = detector
        self._most_bytes = most_bytes
        self._tally = Counter[bool]()
        self.found: list[Addition] = []
        self.overflowed: set[str | None] = set()
        """The files with blocking secrets that there was no room for."""
        self.too_large: dict[str, tuple[Revision, int]] = {}
        """For each path, its first version over the limit, and that one's size."""
        self.partly_read: dict[str, tuple[Revision, str]] = {}
        """For each archive, its first version that could not be read in full, and why."""

    def collect(self, revisions: Sequence[Revision]) -> None:
        # A version is usually the parent of the next. It is read once, and remembered until its last use.
        uses_left = Counter((revision.path, parent) for revision in revisions for parent in revision.parents)
        contents = blobs.read(self._repo, list(_reading_order(revisions)))
        remembered: dict[tuple[str | None, str], set[int]] = {}
        for revision in revisions:
            path = revision.path
            inherited: set[int] = set()
            for parent in revision.parents:
                version = (path, parent)
                if version not in remembered:
                    remembered[version] = self._identities(path, next(contents).windows)
                inherited |= remembered[version]
                uses_left[version] -= 1
                if not uses_left[version]:
                    del remembered[version]
            blob = next(contents)
            if path and blob.size > self._most_bytes:
                self.too_large.setdefault(path, (revision, blob.size))
                present = inherited
            else:
                present = self._examine(revision, blob.windows, inherited)
            if path and blob.gaps:
                self.partly_read.setdefault(path, (revision, blob.gaps[0]))
            if uses_left[path, revision.oid]:
                remembered[path, revision.oid] = present
        next(contents, None)  # Git's exit status is checked at the end of its output.

    def _identities(self, path: str | None, windows: Iterator[Window]) -> set[int]:
        return {identity(sighting) for window in windows for sighting in self._detector.sightings(path, window)}

    def _examine(self, revision: Revision, windows: Iterator[Window], inherited: set[int]) -> set[int]:
        """Records what is not `inherited` from a parent. Returns the identities of all that the revision holds."""
        present: set[int] = set()
        comments: dict[int, AllowComment] = {}
        added: list[tuple[int, Secret]] = []
        for window in windows:
            known: list[Secret] = []
            for sighting in self._detector.sightings(revision.path, window):
                key = identity(sighting)
                present.add(key)
                if isinstance(sighting, AllowComment):
                    comments[sighting.line] = sighting
                    continue
                if isinstance(sighting, Secret):
                    known.append(sighting)
                if key not in inherited:
                    for secret in self._secrets(revision, sighting, known):
                        added.append((window.line_number(secret.position), secret))
        if added or comments:
            self._record(revision, added, comments, inherited)
        return present

    def _record(
        self,
        revision: Revision,
        added: list[tuple[int, Secret]],
        comments: dict[int, AllowComment],
        inherited: set[int],
    ) -> None:
        """`added` and `comments` go by line number."""
        places = Counter(place for comment in comments.values() for place in comment.places)
        for line, secret in added:
            self.found.append(Addition(revision, line, secret, comments.get(line), places))
        if not revision.path:  # A comment in a commit message allows nothing.
            return
        lines_with_secrets = {line for line, _ in added}
        for line, comment in comments.items():
            is_new_by_itself = line not in lines_with_secrets and identity(comment) not in inherited
            if is_new_by_itself and self._has_room(False):
                self.found.append(Addition(revision, line, None, comment, places))

    def _secrets(self, revision: Revision, sighting: Secret | SuspectLine, known: list[Secret]) -> Iterator[Secret]:
        if isinstance(sighting, Secret):
            if self._has_room(sighting.blocks):
                yield sighting
            elif sighting.blocks:
                self.overflowed.add(revision.path)
        elif revision.path and self._tally[False] < MOST_GUESSES:
            # A guess at a value in a known format would report it twice.
            values = [part for secret in known for part in secret.parts if part in sighting.line]
            for guess in self._detector.guesses(revision.path, sighting):
                if not any(value in guess.value or guess.value in value for value in values) and self._has_room(False):
                    values.append(guess.value)
                    yield guess

    def _has_room(self, blocks: bool) -> bool:
        self._tally[blocks] += 1
        return self._tally[blocks] <= (MOST_SECRETS if blocks else MOST_GUESSES)


def _reading_order(revisions: Sequence[Revision]) -> Iterator[str]:
    planned: set[tuple[str | None, str]] = set()
    for revision in revisions:
        yield from (parent for parent in revision.parents if (revision.path, parent) not in planned)
        yield revision.oid
        planned.update((revision.path, oid) for oid in (*revision.parents, revision.oid))
