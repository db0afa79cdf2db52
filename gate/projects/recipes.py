"""Reads a Makefile or a justfile far enough to tell what a target would start. The real program runs it."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from gate.core.regex import regex

_ASSIGNMENT = regex(r"(?:(?:export|override)\s+)*([\w.-]+)\s*(?:[:?+]|::)?=\s*(.*)")
_MAKE_RULE = regex(r"(?P<targets>[^\s:#=][^:#=]*)::?(?P<needs>[^;#]*)(?:;(?P<line>.*)|#.*)?")
_JUST_RULE = regex(r"""@?(?P<targets>[\w-]+)(?:"[^"]*"|'[^']*'|[^:#"'])*+:(?P<needs>[^#]*)(?P<line>)(?:#.*)?""")
_REFERENCE = regex(r"\$[({]([\w.-]+)[)}]|\{\{\s*([\w-]+)\s*\}\}")
_DEEPEST = 5
_LONGEST_LINE = 4000


@dataclass
class Recipe:
    needs: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)


def read_recipes(text: str, *, is_just: bool) -> dict[str, Recipe]:
    """By target. Both sides of a conditional count, and a variable stands for its first value."""
    lines = re.sub(r"\\\n[ \t]*", " ", text.replace("\r\n", "\n")).split("\n")
    variables = {"MAKE": "make"}
    recipes: dict[str, Recipe] = defaultdict(Recipe)
    targets: list[str] = []
    for line in lines:
        line = line[:_LONGEST_LINE]
        if line.startswith((" ", "\t") if is_just else "\t"):
            for target in targets:
                recipes[target].lines.append(_expand(line.strip().lstrip("@+-"), variables))
        elif assignment := _ASSIGNMENT.fullmatch(line.strip()):
            variables.setdefault(assignment[1], assignment[2].strip("\"'"))
        elif rule := (_JUST_RULE if is_just else _MAKE_RULE).fullmatch(_expand(line, variables)):
            targets = rule["targets"].split()
            for target in targets:
                recipes[target].needs += re.findall(r"[\w./-]+", rule["needs"])
                recipes[target].lines += filter(None, [(rule["line"] or "").strip()])
    return dict(recipes)


def _expand(text: str, variables: dict[str, str]) -> str:
    for _ in range(_DEEPEST):
        text = _REFERENCE.sub(lambda found: variables.get(found[1] or found[2], found[0]), text)[:_LONGEST_LINE]
    return text
