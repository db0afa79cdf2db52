"""Adds or removes one entry in the text of a YAML or JSON file, so that its comments and layout stay.

PyYAML finds the place. The caller checks the result by reading it again.
"""

import json
from collections.abc import Sequence
from textwrap import indent

import yaml
from yaml import MappingNode, Node


def line_end(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def with_entry(text: str, as_yaml: str, keys: Sequence[str], value: object) -> str:
    """`as_yaml` is `text` in a form that PyYAML reads, with everything at the same position."""
    root = yaml.compose(as_yaml)
    pairs = _pairs_along(root, keys[:-1])
    for key in reversed(keys[len(pairs) :]):
        value = {key: value}
    table = pairs[-1][1] if pairs else root

    if isinstance(table, MappingNode) and table.flow_style:
        return _in_braces(text, table, value)
    if not pairs:
        at, margin = len(text), 0
    else:
        parent, entries = pairs[-1]
        at, margin = _next_line(text, parent.end_mark.index), parent.start_mark.column + 2
        if isinstance(entries, MappingNode):
            margin = entries.value[0][0].start_mark.column
    lines = indent(yaml.safe_dump(value, sort_keys=False), " " * margin)
    if at and text[at - 1] != "\n":
        lines = "\n" + lines
    return text[:at] + lines.replace("\n", line_end(text)) + text[at:]


def without_entry(text: str, as_yaml: str, keys: Sequence[str]) -> str:
    """A table that held nothing else goes too."""
    root = yaml.compose(as_yaml)
    pairs = _pairs_along(root, keys)
    if len(pairs) != len(keys):
        return text
    key, value = pairs.pop()
    while pairs and len(pairs[-1][1].value) == 1:
        key, value = pairs.pop()
    table = pairs[-1][1] if pairs else root

    if isinstance(table, MappingNode) and not table.flow_style:
        start = text.rfind("\n", 0, key.start_mark.index) + 1
        return text[:start] + text[_next_line(text, _end_of(value)) :]
    start, end = len(text[: key.start_mark.index].rstrip()), value.end_mark.index
    if text[end:].lstrip().startswith(","):
        end = text.index(",", end) + 1
    elif text[:start].endswith(","):
        start -= 1
    return text[:start] + text[end:]


def _pairs_along(node: Node | None, keys: Sequence[str]) -> list[tuple[Node, Node]]:
    """The key and value at each level, as far as they exist."""
    pairs = []
    for key in keys:
        entries = node.value if isinstance(node, MappingNode) else []
        pair = next((pair for pair in entries if pair[0].value == key), None)
        if pair is None:
            break
        pairs.append(pair)
        node = pair[1]
    return pairs


def _in_braces(text: str, table: MappingNode, value: object) -> str:
    """As the first entry, on a line of its own if the others have one."""
    at = text.index("{", table.start_mark.index) + 1
    entry = json.dumps(value)[1:-1]
    if table.value:
        rest = text[at:]
        gap = rest[: len(rest) - len(rest.lstrip())]
        entry = f"{gap}{entry},"
    return text[:at] + entry + text[at:]


def _end_of(node: Node) -> int:
    """A block's own end lies after the comments that follow it."""
    while isinstance(node, MappingNode) and not node.flow_style:
        node = node.value[-1][1]
    return int(node.end_mark.index)


def _next_line(text: str, position: int) -> int:
    return text.find("\n", position) + 1 or len(text)
