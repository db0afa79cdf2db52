"""What every hook manager has: a tracked configuration, which calls the gate's tracked script."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gate.system.files import write_atomically
from gate.system.templates import template

SCRIPT_NAME = "verify-gate.sh"


def script_text() -> str:
    return template("git/tracked.sh")


class Manager(ABC):
    name: str

    def __init__(self, config: Path, script: Path, *, is_active: bool) -> None:
        self.config = config
        self.script = script
        self.is_active = is_active
        """Whether git calls the manager before a push. In a fresh clone it does not yet."""

    @abstractmethod
    def calls_gate(self, text: str) -> bool: ...

    @abstractmethod
    def with_gate(self, text: str) -> str:
        """The configuration with the call added, and all else as it was. Raises `UsageError` if it cannot be."""

    @abstractmethod
    def without_gate(self, text: str) -> str | None:
        """None where the file would have no purpose left."""

    def caveats(self) -> list[str]:
        """Ways in which the team's own settings can keep the gate from running."""
        return []

    def has_gate(self) -> bool:
        return self.calls_gate(self.text())

    def text(self) -> str:
        return self.config.read_bytes().decode(errors="surrogateescape") if self.config.is_file() else ""

    def add(self) -> bool:
        """Whether that left anything to commit."""
        is_current = self.script.is_file() and self.script.read_bytes() == script_text().encode()
        if is_current and self.has_gate():
            return False
        if not self.has_gate():
            self._write(self.with_gate(self.text()))
        # lefthook would make it executable at the first push, and that would be an uncommitted change.
        write_atomically(self.script, script_text().encode(), mode=0o777)
        return True

    def remove(self) -> Iterator[Path]:
        """Yields each file that it changed."""
        if self.has_gate():
            text = self.without_gate(self.text())
            if text is None:
                self.config.unlink()
            else:
                self._write(text)
            yield self.config
        if self.script.exists():
            self.script.unlink()
            with suppress(OSError):
                self.script.parent.rmdir()
                self.script.parent.parent.rmdir()
            yield self.script

    def _write(self, text: str) -> None:
        # A new file is a hook of husky's, and version 8 needs it executable.
        mode = self.config.stat().st_mode if self.config.exists() else 0o777
        write_atomically(self.config.resolve(), text.encode(errors="surrogateescape"), mode=mode)
