"""Texts that a regular expression matches. A changed pattern shows only on texts that nearly match it."""

import re
import warnings
from importlib import import_module
from random import Random
from typing import Any

from gate.core.regex import regex

# The standard library has no public way to take a pattern apart.
_PARSER: Any = import_module("re._parser")
_LOOKS_LIKE_ONE = regex(r"\\[bdswBDSW.(]|\[.+\]|\(\?|[.)][*+?]|\w\|\w")
_LONGEST = 2000
_FURTHER_REPEATS = 2
_MOST_REPEATS = 40
_CANDIDATES = "ab1 7_-.Z/é\n\t:,"


def parse_pattern(text: str) -> Any:
    """None unless the text looks like a pattern, and Python can read it."""
    if len(text) > _LONGEST or not _LOOKS_LIKE_ONE.search(text):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return _PARSER.parse(re.sub(r"\(\?<(?=\w)", "(?P<", text))  # JavaScript names a group without the P.
    except (re.error, OverflowError, RecursionError):
        return None


def matching_text(pattern: Any, random: Random) -> str:
    """Anchors, looks around and back-references are left out, so it may fall just short of a match."""
    text = ""
    for operation, value in pattern:
        if len(text) < _LONGEST:
            text += _text_for(operation.name, value, random)
    return text


def _text_for(operation: str, value: Any, random: Random) -> str:
    if operation == "LITERAL":
        return chr(value)
    if operation in ("ANY", "NOT_LITERAL"):
        return random.choice(_CANDIDATES)
    if operation == "IN":
        return _member(value, random)
    if operation == "BRANCH":
        return matching_text(random.choice(value[1]), random)
    if operation == "SUBPATTERN":
        return matching_text(value[-1], random)
    if operation.endswith("_REPEAT"):
        least, most, inner = value
        times = min(random.randint(least, min(most, least + _FURTHER_REPEATS)), _MOST_REPEATS)
        return matching_text(list(inner) * times, random)
    return ""


def _member(items: list[tuple[Any, Any]], random: Random) -> str:
    operation, value = random.choice(items)
    if items[0][0].name == "NEGATE" or "NOT" in str(value):
        return random.choice(_CANDIDATES)
    if operation.name == "RANGE":
        return chr(random.choice((*value, random.randint(*value))))
    if operation.name == "CATEGORY":
        return random.choice({"DIGIT": "019", "SPACE": "  \t\n"}.get(value.name.rpartition("_")[2], "abZ1_é"))
    return chr(value)
