"""Adds settings to the text of a policy, so that its comments and layout stay."""

import re
from collections.abc import Mapping
from typing import Any

import tomli_w

from gate.core.errors import UsageError
from gate.core.schema import load_toml
from gate.core.text import decode_saved
from gate.repo.policy.files import PolicyFile


def with_settings(file: PolicyFile, table: str, settings: Mapping[str, Any]) -> PolicyFile:
    """`table` is a dotted name, such as `tests`. Raises `UsageError` where the file's layout allows no such edit."""
    text = decode_saved(file.content or b"")
    if "tool" in load_toml(file.content or b"", file.path):
        table = f"tool.verify-gate.{table}"
    line_end = "\r\n" if "\r\n" in text else "\n"
    lines = tomli_w.dumps(dict(settings)).replace("\n", line_end)
    if text and not text.endswith("\n"):
        text += line_end

    spellings = re.escape(table).replace("_", "[-_]")
    header = re.search(rf"^[ \t]*\[[ \t]*{spellings}[ \t]*\].*\n", text, re.M | re.I)
    if header:
        text = text[: header.end()] + lines + text[header.end() :]
    else:
        gap = line_end if text else ""
        text += f"{gap}[{table}]{line_end}{lines}"

    edited = PolicyFile(file.path, text.encode())
    try:
        edited.policy()
    except UsageError:
        next_step = f"Put this under [{table}] by hand, then adopt it with `verify-gate init`:\n{lines.strip()}"
        raise UsageError(f"The gate cannot safely edit {file.path}, and left it as it was.", next_step) from None
    return edited
