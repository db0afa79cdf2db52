"""Read-only tools. They read git trees and never the disk, so no path or link leads out of the repository."""

import posixpath
from collections.abc import Iterable
from fnmatch import fnmatchcase

from gate.core.change import Change
from gate.core.errors import CannotVerify
from gate.core.policy import ENV_FILES
from gate.core.text import decode
from gate.pull_requests.shared.agent import MAX_RESULT, Refused, Tool, number_parameter, text_parameter
from gate.secrets.redaction import Redactor
from gate.system.git import Repository
from gate.system.patterns import Patterns

MAX_FILE_BYTES = 2_000_000
_MAX_LISTED = 300
_MAX_MATCHES = 100
_SIDE = text_parameter("Which version: after the change (the default), or before it.", "head", "base")


class CodeReader:
    def __init__(self, repo: Repository, change: Change, redactor: Redactor) -> None:
        self._repo, self._redactor = repo, redactor
        self._trees = {"head": change.tree, "base": change.start}
        self._env_files = Patterns(ENV_FILES, ignore_case=True)
        self._texts: dict[tuple[str, str], list[str] | None] = {}

    def tools(self) -> list[Tool]:
        path, glob = text_parameter("From the top of the repository."), text_parameter("Such as `src/*.py`.")
        place = {"path": path, "start": number_parameter("The first line."), "end": number_parameter("The last line.")}
        pattern = text_parameter("An extended regular expression.")
        return [
            Tool(
                "read_file", "Numbered lines of a file.", place | {"side": _SIDE}, self.read, ("start", "end", "side")
            ),
            Tool(
                "search", "Lines that match, in all files.", {"pattern": pattern, "glob": glob}, self.search, ("glob",)
            ),
            Tool("list_files", "The repository's paths.", {"glob": glob}, self.list_files, ("glob",)),
        ]

    def is_withheld(self, path: str) -> bool:
        """Files of credentials go to no model, whatever the shape of their values."""
        return self._env_files.match(path)

    def lines(self, path: str, side: str = "head") -> list[str] | None:
        """Redacted, and numbered as git does. None for a file that is absent, withheld, binary or too large."""
        self.preload([path], side)
        return self._texts.get((side, path))

    def preload(self, paths: Iterable[str], side: str = "head") -> None:
        """With one call to git for all of them."""
        wanted = [path for path in paths if (side, path) not in self._texts and not self.is_withheld(path)]
        contents = self._repo.read_files(self._trees[side], wanted, MAX_FILE_BYTES)
        for path in wanted:
            content = contents.get(path, b"\0")
            text = None if b"\0" in content[:8000] else self._redactor.lines(decode(content))
            self._texts[side, path] = None if text is None else split_lines(text)

    def read(self, path: str, start: int = 1, end: int | None = None, side: str = "head") -> str:
        lines = self.lines(posixpath.normpath(path), side)
        if lines is None:
            raise Refused(f"The {side} has no readable text file at that path. Paths start at the repository's top.")
        shown, room = [], MAX_RESULT - 200
        for number in range(max(start, 1), min(end or len(lines), len(lines)) + 1):
            line = f"{number}\t{lines[number - 1][:2000]}"
            room -= len(line) + 1
            if room < 0:
                shown.append(f"(The file goes on from line {number} to {len(lines)}.)")
                break
            shown.append(line)
        return "\n".join(shown) or f"The file has {len(lines)} lines."

    def search(self, pattern: str, glob: str = "*") -> str:
        if "\0" in pattern + glob:
            raise Refused("A NUL character cannot be searched for.")
        tree, found = self._trees["head"], []
        try:
            listing = self._repo.ask("grep", "-nzIE", "--no-color", "--no-column", "-e", pattern, tree, "--", glob)
        except CannotVerify as error:
            raise Refused(error.cause) from None
        for row in (listing or "").split("\n"):
            path, number, _ = [*row.removeprefix(f"{tree}:").split("\0", 2), "", ""][:3]
            # From the redacted file: a key's lines do not look secret one at a time.
            if number.isdigit() and int(number) <= len(lines := self.lines(path) or []):
                found.append(f"{path}:{number}: {lines[int(number) - 1][:300]}")
            if len(found) == _MAX_MATCHES:
                found.append("(There may be more. Narrow the search.)")
                break
        return "\n".join(found) or "No match."

    def list_files(self, glob: str = "*") -> str:
        folder = f"{glob.rstrip('/')}/"
        paths = self._repo.entries(self._trees["head"])
        listed = [path for path in paths if fnmatchcase(path, glob) or path.startswith(folder)]
        rest = [f"(And {len(listed) - _MAX_LISTED:,} more.)"] if len(listed) > _MAX_LISTED else []
        return "\n".join(listed[:_MAX_LISTED] + rest) or "No file matches."


def split_lines(text: str) -> list[str]:
    """At line feeds alone, as git and the forges count."""
    return [line.removesuffix("\r") for line in text.removesuffix("\n").split("\n")] if text else []
