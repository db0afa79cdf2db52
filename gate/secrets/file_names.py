"""Credentials in the names of new files, folders and refs, as a mistyped command leaves them."""

from collections.abc import Iterator, Sequence

from gate.secrets import blobs
from gate.secrets.additions import Addition
from gate.secrets.detector import Detector, Secret
from gate.secrets.history import Revision
from gate.secrets.matching import to_bytes


def in_names(detector: Detector, revisions: Sequence[Revision]) -> Iterator[Addition]:
    """One pass over all of the names, each on its own line."""
    new = [revision for revision in revisions if revision.path and not revision.parents]
    listing = b"\n".join(to_bytes(revision.path or "").replace(b"\n", b" ") for revision in new)
    for window in blobs.windows_of(listing):
        for sighting in detector.sightings(None, window):
            if isinstance(sighting, Secret) and sighting.blocks:
                yield Addition(new[window.line_number(sighting.position) - 1], 0, sighting)


def in_ref_name(detector: Detector, ref: str) -> Iterator[Secret]:
    for window in blobs.windows_of(to_bytes(ref)):
        for sighting in detector.sightings(None, window):
            if isinstance(sighting, Secret) and sighting.blocks:
                yield sighting
