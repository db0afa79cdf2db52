"""The part of a CI log that says why it failed, and whether the code had any part in that."""

import re

from gate.core.text import strip_ansi

# GitHub joins a log from parts, and each part can start with a byte order mark.
_TIMESTAMP = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ?", re.M)
_AFTER_THE_JOB = re.compile(r"^(Post job cleanup\.|Cleaning up orphan processes)", re.M)
_CODE_FAILED = re.compile(
    r"^(=+ (FAILURES|ERRORS) =+|_{3,} .+ _{3,}|E {2,}\S|FAIL(ED)?\b|\s*--- FAIL|not ok \d|\s*[●✕✗] )|AssertionError|"
    r"panicked at|^\S+:\d+(:\d+)?:? (error|[A-Z]+\d{2,})\b|^error(\[E\d+\]| TS\d+)|"
    r"\berror TS\d+|\b[1-9]\d* (failed|failing)\b|^BLOCKED ",
    re.M,
)
_ANY_FAILURE = re.compile(r"##\[error\]|^Traceback|\b(error|fatal|exception)\b[:!]", re.I)
_INFRASTRUCTURE = re.compile(
    r"runner has received a shutdown signal|lost communication with the server|No space left on device|"
    r"Could not resolve host|Temporary failure in name resolution|\b(ECONNRESET|ETIMEDOUT|EAI_AGAIN)\b|"
    r"TLS handshake timeout|Connection (reset by peer|timed out)|Read timed out|\btoomanyrequests\b|"
    r"\b(502 Bad Gateway|503 Service (Temporarily )?Unavailable|504 Gateway Time-?out)|Failed to download action|"
    r"Cannot connect to the Docker daemon|rate limit exceeded",
    re.I,
)
_BEFORE, _AFTER, _LAST, _LONGEST_LINE = 4, 14, 25, 400


def is_infrastructure(log: str) -> bool:
    """Only near the end, since a download that was retried in the end leaves such a line too."""
    text = _cleaned(log)
    return not _CODE_FAILED.search(text) and bool(_INFRASTRUCTURE.search("\n".join(text.split("\n")[-40:])))


def failing_part(log: str, room: int) -> str:
    """The end, then the surroundings of the failures from the first on, for as long as there is room."""
    lines = [line[:_LONGEST_LINE] for line in _cleaned(log).split("\n")]
    hits = [at for pattern in (_CODE_FAILED, _ANY_FAILURE) for at, line in enumerate(lines) if pattern.search(line)]
    ending = range(len(lines) - 1, max(len(lines) - 1 - _LAST, -1), -1)
    windows = (range(max(at - _BEFORE, 0), min(at + _AFTER, len(lines))) for at in hits)
    kept: set[int] = set()
    for at in (at for window in (ending[:8], *windows, ending) for at in window):
        if at not in kept:
            room -= len(lines[at]) + len("\n...\n")
            if room < 0:
                break
            kept.add(at)
    return "\n".join(lines[at] if at - 1 in kept or at == 0 else f"...\n{lines[at]}" for at in sorted(kept))


def _cleaned(log: str) -> str:
    text = strip_ansi(_TIMESTAMP.sub("", log.replace("\r\n", "\n")))
    return _AFTER_THE_JOB.split(text)[0].strip("\n")
