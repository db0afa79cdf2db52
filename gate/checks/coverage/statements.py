"""Most tools list a statement under one of its lines. This finds that line for a change to any of the others.

A report can be about any language, so there is no parser: a statement goes on while a bracket other than a block's is
open, inside a string, and across an operator.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Container, Iterator

from gate.core.regex import regex

_COMMENT = r"//[^\n]*|/\*.*?\*/|(?<!\S)#(?![\w\[{])[^\n]*"
_STRING = r'''""".*?"""|\'\'\'.*?\'\'\'|`(?:\\.|[^`\\])*+`|"(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+\''''
_TOKEN = regex(rf"(?P<comment>{_COMMENT})|{_STRING}|\\.|\w+|\+\+|--|=>|->|\S", re.S)
_OPENERS = {")": "(", "]": "[", "}": "{"}
_OPERATORS = {*"=+-*/%&|^,.?:<", "=>", "->"}
# After these a brace opens a value. After anything else it opens a block, whose statements are its own.
_BEFORE_VALUE = {*"=([,:?|&$", "return", "default", "yield", "const", "let", "var"}


def listed_lines_for(changed: Collection[int], listed: Container[int], text: str) -> set[int]:
    """The listed lines that stand for the changed ones. A comment or a declaration has none."""
    statement_of: dict[int, int] = {}
    listed_in: dict[int, list[int]] = defaultdict(list)
    for line, statement in _statements(text):
        if line not in statement_of:
            statement_of[line] = statement
            if line in listed:
                listed_in[statement].append(line)

    found = {line for line in changed if line in listed}
    for line in statement_of.keys() & (set(changed) - found):
        own = listed_in[statement_of[line]]
        earlier = [each for each in own if each < line]
        found.update(earlier[-1:] or own[:1])
    return found


def _statements(text: str) -> Iterator[tuple[int, int]]:
    """For each word or string, and each operator: its line, and the line on which its statement starts."""
    brackets: list[tuple[str, bool, int]] = []  # Each open one, whether it is a block's, and its statement.
    line, position, last_line, start, previous = 1, 0, 0, 1, ""
    for match in _TOKEN.finditer(text):
        token = match[0]
        line += text.count("\n", position, match.start())
        position = match.start()
        if match["comment"]:
            continue
        in_block = not brackets or brackets[-1][1]
        if line > last_line and in_block and not _joins(previous, token):
            start = line
        last_line = line + token.count("\n")
        if token in _OPENERS.values():
            brackets.append((token, token == "{" and previous not in _BEFORE_VALUE, start))
        elif token in _OPENERS:
            start = _close(brackets, _OPENERS[token], start)
        elif token not in (";", ","):
            yield from ((each, start) for each in range(line, last_line + 1))
        previous = token


def _joins(previous: str, token: str) -> bool:
    return previous in _OPERATORS or token in _OPERATORS - {"*", "<"}


def _close(brackets: list[tuple[str, bool, int]], opener: str, start: int) -> int:
    """The statement that goes on after the bracket. A regular expression may have left others open inside it."""
    if opener != "{" and (not brackets or brackets[-1][0] != opener):
        return start
    while brackets:
        bracket, is_block, outer = brackets.pop()
        if bracket == opener:
            # What follows a block, such as `else`, is not its heading's, unless the block is an argument.
            is_in_value = bool(brackets) and not brackets[-1][1]
            return outer if is_in_value or not is_block else start
    return start
