"""A person's exception for one finding."""

from collections.abc import Iterable
from typing import NamedTuple

LABEL_PREFIX = "waive:"


class Waiver(NamedTuple):
    finding: str
    """The finding's id, which stands for its rule, path and content."""
    by: str
    reason: str
    rule: str = ""
    path: str | None = None
    granted: str = ""

    def describe(self) -> str:
        return f"{self.by}: {self.reason}"


def waiver_labels(labels: Iterable[str]) -> list[str]:
    """Those of a pull request's labels that ask for a waiver. They are sorted, so that two lists can be compared."""
    return sorted(label for label in labels if label.startswith(LABEL_PREFIX))
