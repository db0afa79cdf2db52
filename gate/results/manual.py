"""Each rule's section of the manual. The link `rules.md` beside this file puts `docs/rules.md` in the wheel."""

import re
import textwrap
from functools import cache
from pathlib import Path

_MANUAL = Path(__file__).with_name("rules.md")
_OF_ANOTHER_TOOL = "NAME/RULE"


def explanation(rule: str) -> str | None:
    """The rule's section as plain text, without its heading. A paragraph is one line, and an example is indented."""
    markdown = section(rule)
    if markdown is None:
        return None
    without_labels = re.sub(r"(?m)^\*\*(.+?)\.\*\*", r"\1:", markdown)
    return re.sub(r"(?ms)^```\w*\n(.*?)\n```$", lambda block: textwrap.indent(block[1], "    "), without_labels)


def section(rule: str) -> str | None:
    """The same as Markdown. The rules of plug-ins and linters, such as `ruff/F401`, share one section."""
    return sections().get(_OF_ANOTHER_TOOL if "/" in rule else rule)


@cache
def sections() -> dict[str, str]:
    """By rule. A heading may name several."""
    found: dict[str, str] = {}
    for part in re.split(r"(?m)^(?=##+ )", _MANUAL.read_text(encoding="utf-8")):
        heading, _, text = part.partition("\n")
        if heading.startswith("### "):
            found |= dict.fromkeys(heading.removeprefix("### ").split(", "), text.strip())
    return found
