"""A finding can be about a line that the patch lacks, such as a test that the change broke without touching it.

Such a line is the same in the commit that the diff starts from, so it is read from there.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence

from gate.core.errors import CannotVerify
from gate.core.regex import regex
from gate.core.run import Run
from gate.core.text import decode
from gate.repo.diff import Edit
from gate.results.viewer.diff import File, Row
from gate.secrets.env_files import is_env
from gate.secrets.redaction import Redactor
from gate.system.environment import secret_values
from gate.system.git import Repository

_LINES_AROUND = 8
_MOST_FILES = 100
_LARGEST_FILE = 2_000_000
_OBJECT_ID = regex(r"[0-9a-f]{40,64}")


def unchanged_parts(repo: Repository, run: Run, changed: Sequence[File]) -> list[File]:
    """`changed` must be the whole patch. Nothing is found where this clone lacks the commit."""
    by_path = {file.path: file for file in changed}
    wanted = _lines_to_show(run, by_path)
    if not wanted or not _OBJECT_ID.fullmatch(run.diff_start or ""):
        return []
    try:
        contents = repo.read_files(str(run.diff_start), list(wanted)[:_MOST_FILES], _LARGEST_FILE)
    except CannotVerify:
        return []

    redactor = Redactor(secret_values({}))
    parts = []
    for path, content in contents.items():
        old_lines = redactor.lines(decode(content)).removesuffix("\n").split("\n")
        hunks = by_path[path].hunks if path in by_path else ()
        if rows := list(_rows(old_lines, hunks, wanted[path])):
            parts.append(File(path, rows, is_changed=False))
    return parts


def _lines_to_show(run: Run, changed: Mapping[str, File]) -> dict[str, set[int]]:
    # A secret's line may be that of an earlier commit, and must not be shown in any case.
    findings = [finding for check in run.checks if check.name != "secrets" for finding in check.findings]
    wanted: dict[str, set[int]] = {}
    for finding in findings:
        path, line = finding.path, finding.line
        if not path or not line or _may_be_left_out(path):
            continue
        if path not in changed or changed[path].position_of(line) is None:
            wanted.setdefault(path, set()).update(range(line - _LINES_AROUND, line + _LINES_AROUND + 1))
    return wanted


def _may_be_left_out(path: str) -> bool:
    """Any value in a .env file may be a secret, so the patch has none of them, changed or not."""
    return is_env(path) or "/.env" in f"/{path.lower()}"


def _rows(old_lines: Sequence[str], hunks: Sequence[Edit], numbers: Collection[int]) -> Iterator[Row]:
    last = None
    for new in sorted(numbers):
        old = _old_number(new, hunks)
        if old is None or not 1 <= old <= len(old_lines):
            continue
        if last is not None and new > last + 1:
            yield Row("remark", None, None, "…")
        yield Row("context", old, new, old_lines[old - 1])
        last = new


def _old_number(new: int, hunks: Sequence[Edit]) -> int | None:
    """None for a line that the patch shows."""
    shift = 0
    for hunk in hunks:
        if new in hunk.new:
            return None
        if hunk.new.stop <= new:
            shift = hunk.old.stop - hunk.new.stop
    return new + shift
