"""Rates a run from its checks and its stored patch, whether it has just ended or lies in the archive."""

from dataclasses import replace
from pathlib import Path

from gate.core.findings import CheckResult
from gate.core.rating import PatchSize, Rating, rate
from gate.core.regex import regex
from gate.core.run import Run
from gate.projects.layout import is_in_tests
from gate.results.archive.manifest import PATCH

# Far more than it takes to reach the worst that size can count.
_BYTES_READ = 1 << 20
_DOCUMENTS = (".md", ".rst", ".txt", ".adoc")
_COMMENT = regex(r"(?:^|\s)#\s.*|(?:^\s*|(?<=[;{,])\s+)//.*")


def rating_of(run: Run, folder: Path) -> Rating | None:
    """`folder` holds the run's evidence. None where there was no change to judge."""
    patch = _read(folder / PATCH)
    # An empty commit passes every check, and does nothing.
    if run.tree is None or run.empty or (patch == "" and run.verdict == "passed"):
        return None
    size = _size(patch) if patch else PatchSize(0, 0)
    return rate(run.checks, size, run.opinion.score if run.opinion else None)


def with_rating(run: Run, folder: Path) -> Run:
    rating = rating_of(run, folder)
    if rating is None:
        return run

    def with_score(check: CheckResult) -> CheckResult:
        return replace(check, summary=f"{check.summary}; {rating.score:.2f} with the run's evidence")

    checks = tuple(with_score(check) if check.opinion else check for check in run.checks)
    return replace(run, rating=rating, checks=checks)


def _read(file: Path) -> str | None:
    try:
        with file.open("rb") as stream:
            return stream.read(_BYTES_READ).decode(errors="replace")
    except OSError:  # An interrupted run has none.
        return None


def _size(patch: str) -> PatchSize:
    lines = files = 0
    changes_code = len(patch) >= _BYTES_READ // 4  # The code may lie in the part that was not read.
    # In a hunk every line starts with a sign or a space, so no content can pass for a header.
    for section in f"\n{patch}".split("\ndiff --git ")[1:]:
        path = section.partition("\n")[0].rpartition(' "b/' if section.startswith('"') else " b/")[2].rstrip('"')
        if is_in_tests(path) or path.endswith(_DOCUMENTS):
            continue
        hunks = section.partition("\n@@")[2]
        lines += hunks.count("\n+") + hunks.count("\n-")
        files += 1
        # A file with no hunk is binary, or was renamed.
        changes_code = changes_code or not hunks or _code(hunks, "+") != _code(hunks, "-")
    return PatchSize(lines, files, changes_code)


def _code(hunks: str, sign: str) -> list[str]:
    """One side of the hunks, without its comments and blank lines."""
    side = [line[1:] for line in hunks.split("\n")[1:] if line.startswith((sign, " "))]
    without_comments = (_COMMENT.sub("", line).rstrip() for line in side)
    return [line for line in without_comments if line]
