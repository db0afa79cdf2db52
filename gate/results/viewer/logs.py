"""A run's logs: which one explains a finding, and their text in pages."""

from functools import cache
from pathlib import Path
from typing import BinaryIO

from gate.core.findings import CheckResult, Finding
from gate.core.regex import regex
from gate.core.text import decode, strip_ansi
from gate.results.viewer.paging import PAGE_CHARACTERS

_LONGEST_KEPT_TOGETHER = 10_000
_MOST_COMPARED = 10
_NAMED_LOG = regex(r"[\w.-]+\.log\b")
_REST_OF_A_CHARACTER = bytes(range(0x80, 0xC0))


class Logs:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        # Each log stands before its repeats: tests.log, tests-2.log, and only later tests-10.log.
        stems = [file.stem for file in folder.glob("*.log")]
        stems.sort(key=lambda stem: (stem.rstrip("-0123456789"), len(stem), stem))
        self.names = [f"{stem}.log" for stem in stems]
        self._last_page = cache(self._read_last_page)

    def page_count(self, name: str) -> int:
        """The remainder joins the last page, so that the failures at a log's end come with their context."""
        return max(1, (self._folder / name).stat().st_size // PAGE_CHARACTERS)

    def page(self, name: str, number: int) -> str:
        with (self._folder / name).open("rb") as file:
            start = _page_start(file, number)
            size = _page_start(file, number + 1) - start if number < self.page_count(name) else None
            file.seek(start)
            return strip_ansi(decode(file.read(size)))

    def of_check(self, check: CheckResult) -> list[str]:
        """A check's logs start with its name."""
        return [name for name in self.names if name == f"{check.name}.log" or name.startswith(f"{check.name}-")]

    def of_finding(self, finding: Finding, check: CheckResult) -> str | None:
        """The log that the finding names. Otherwise the one of its check that has the most of the lines it quotes."""
        for name in [*_NAMED_LOG.findall(finding.next_step), finding.log, *_NAMED_LOG.findall(finding.message)]:
            if name in self.names:
                return name
        quoted = [line.strip() for line in finding.message.split("\n")[1:]]
        candidates = self.of_check(check)[:_MOST_COMPARED] if finding.severity == "error" else []
        return max(candidates, key=lambda name: sum(line in self._last_page(name) for line in quoted), default=None)

    def _read_last_page(self, name: str) -> str:
        return self.page(name, self.page_count(name))


def _page_start(file: BinaryIO, number: int) -> int:
    """At the start of a line. A very long line is split, between two characters."""
    if number == 1:
        return 0
    start = file.seek((number - 1) * PAGE_CHARACTERS)
    rest = file.readline(_LONGEST_KEPT_TOGETHER)
    if rest.endswith(b"\n"):
        return start + len(rest)
    return start + len(rest) - len(rest.lstrip(_REST_OF_A_CHARACTER))
