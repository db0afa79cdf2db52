"""A file whose functions tell the recorder of each call. Their types stay as they are, for the tests' sake."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path

from tree_sitter import Node

from gate.projects.javascript.calls.module import Member, Module
from gate.projects.javascript.calls.nodes import (
    FUNCTIONS,
    Edit,
    descendants,
    edited,
    end_of,
    field,
    has_word,
    is_directive,
    parts,
)

# jest and vitest replace `require`, and an ES module has none.
_ENDING = """
;function __verifyGate() {{
  var key = Symbol.for("verify-gate"), file = {recorder};
  var load = process.getBuiltinModule ? process.getBuiltinModule("module").createRequire(file) : require;
  return globalThis[key] || (globalThis[key] = load(file)({orders}));
}}
function __verifyGateResult{signature} {{
  return call ? __verifyGate().leave(call, result) : result;
}}
"""
_TYPED = "<T>(call: any, result: T): T"


def with_hooks(path: str, module: Module, members: Mapping[int, Member], recorder: Path, orders: Path) -> bytes:
    """`members` are the functions to record, by their numbers in the orders."""
    edits = [edit for number, member in members.items() for edit in _hooks(number, member)]
    first = module.root.children[0]
    top = first.end_byte + 1 if first.type == "hash_bang_line" else 0
    signature = _TYPED if path.endswith(("ts", ".tsx")) else "(call, result)"
    ending = _ENDING.format(recorder=json.dumps(str(recorder)), orders=json.dumps(str(orders)), signature=signature)
    return edited(module.content, [(top, top, "// @ts-nocheck\n"), *edits]) + ending.encode()


def _hooks(number: int, member: Member) -> Iterator[Edit]:
    function, body = member.node, field(member.node, "body")
    assert body
    can_be_new = member.kind == "constructor" or (member.kind == "function" and function.type != "method_definition")
    receiver = "null" if member.kind == "constructor" else "this"
    target = "new.target" if can_be_new else "null"
    entry = f";var __verifyGateCall = __verifyGate().enter({number}, {receiver}, arguments, {target});"
    if function.type == "arrow_function":
        yield from _as_plain_function(function)

    if body.type != "statement_block":
        yield body.start_byte, body.start_byte, f"{{{entry} return __verifyGateResult(__verifyGateCall, ("
        yield end_of(body), end_of(body), "))}"
    else:
        directives = [each for each in parts(body)[:1] if is_directive(each)]
        start = end_of(directives[0]) if directives else body.start_byte + 1
        yield start, start, entry
        yield from _around_results(body)
    if member.kind == "constructor":
        yield body.end_byte - 1, body.end_byte - 1, ";__verifyGateResult(__verifyGateCall, this);"
    elif function.type == "arrow_function" and function.parent and function.parent.type == "public_field_definition":
        yield end_of(body), end_of(body), ".bind(this)"


def _as_plain_function(arrow: Node) -> Iterator[Edit]:
    """An arrow function has no `arguments`."""
    start = arrow.children[has_word(arrow, "async")].start_byte
    yield start, start, " function "
    if single := field(arrow, "parameter"):
        yield single.start_byte, single.start_byte, "("
        yield single.end_byte, single.end_byte, ")"
    sign = next(part for part in arrow.children if part.type == "=>")
    yield sign.start_byte, sign.end_byte, ""


def _around_results(body: Node) -> Iterator[Edit]:
    for node in descendants(body, FUNCTIONS):
        if node.type == "return_statement" and parts(node):
            result = parts(node)[0]
            yield result.start_byte, result.start_byte, " __verifyGateResult(__verifyGateCall, ("
            yield end_of(result), end_of(result), "))"
