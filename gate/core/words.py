"""Small helpers for text and messages."""

import re
from collections.abc import Iterable, Sequence


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some_of(names: Sequence[str], shown: int = 5) -> str:
    rest = len(names) - shown
    return ", ".join(names[:shown]) + (f" and {rest:,} more" if rest > 0 else "")


def words_in_name(name: str) -> list[str]:
    """`toBeNull`, `assert_eq` and `HTTPError` as words in lower case."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def suggest(name: str, known: Iterable[str]) -> str:
    """The next step for a misspelt name: the nearest right one, or else all of them."""
    import difflib

    choices = sorted(known)
    nearest = difflib.get_close_matches(name.lower(), choices, n=1, cutoff=0.5)
    return f"Did you mean `{nearest[0]}`?" if nearest else f"Use one of: {', '.join(choices)}."


HEADING_MARK = "\n[verify-gate] $ "


def heading(command: str) -> str:
    """What stands before a command's output in a log."""
    return f"{HEADING_MARK}{' '.join(command.split())}\n"


def ends(text: str, limit: int) -> str:
    """At most `limit` characters: the start, and more of the end, where results are."""
    return text if len(text) <= limit else f"{text[: limit // 4]}\n{text[1 - limit * 3 // 4 :]}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"
