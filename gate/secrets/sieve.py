"""A short cut for a large change: most files hold nothing, and the checkout has them ready to read.

Git takes longer to unpack a file than the scan takes to read it. A file on disk counts only if its hash is the
revision's, and anything else is left for git. That saves a third of the scan of a 100 MB change.
"""

import hashlib
from collections.abc import Sequence

from gate.secrets import archives, blobs
from gate.secrets.detector import Detector
from gate.secrets.history import Revision
from gate.system.files import PlainFile, read_plain_file
from gate.system.git import Repository

_FEWEST_FILES = 100
_LARGEST_FILE = 16 << 20
# Reading, hashing and matching all run outside the interpreter's lock, but the rest keeps a third thread waiting.
_THREADS = 2
_FILES_A_TASK = 64


def worth_reading(
    repo: Repository, detector: Detector, revisions: Sequence[Revision], most_bytes: float
) -> Sequence[Revision]:
    """The revisions, less those that are shown to hold no sighting."""
    latest = list({revision.path: revision for revision in revisions if revision.path}.values())
    if repo.is_bare or len(latest) < _FEWEST_FILES:
        return revisions
    from concurrent.futures import ThreadPoolExecutor

    root, limit = str(repo.root), min(most_bytes, _LARGEST_FILE)

    def clean_among(some: list[Revision]) -> list[Revision]:
        return [each for each in some if _is_clean(detector, each, read_plain_file(f"{root}/{each.path}", limit))]

    tasks = [latest[at : at + _FILES_A_TASK] for at in range(0, len(latest), _FILES_A_TASK)]
    with ThreadPoolExecutor(_THREADS) as pool:
        clean = {revision for found in pool.map(clean_among, tasks) for revision in found}
    return [revision for revision in revisions if revision not in clean]


def _is_clean(detector: Detector, revision: Revision, file: PlainFile | None) -> bool:
    if file is None or archives.is_archive(file.content):
        return False
    content = file.content
    digest = hashlib.new(
        "sha1" if len(revision.oid) == 40 else "sha256", b"blob %d\0" % len(content), usedforsecurity=False
    )
    digest.update(content)
    if digest.hexdigest() != revision.oid:
        return False
    return not any(True for window in blobs.windows_of(content) for _ in detector.sightings(revision.path, window))
