"""Keeps the gate's own files out of the project's coverage, where that measures every file that runs."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FOLDER = os.path.dirname(os.path.realpath(__file__)) + os.sep


def hide_from(inorout: Any) -> None:
    """Given the module `coverage.inorout`. No setting can add to a project's `omit`."""
    plain_check: Any = getattr(inorout.InOrOut, "check_include_omit_etc", None)

    def check(self: Any, filename: str, *others: Any) -> Any:
        return "is verify-gate's" if filename.startswith(_FOLDER) else plain_check(self, filename, *others)

    if plain_check:
        inorout.InOrOut.check_include_omit_etc = check
