"""Splits pasted JavaScript or TypeScript into statements, through tree-sitter."""

from collections.abc import Iterator
from typing import Any

from tree_sitter import Node

from gate.core.regex import regex
from gate.projects.examples import Statement
from gate.projects.javascript.syntax import JavaScriptSyntax
from gate.projects.reading.trees import text_of

_KINDS: dict[str, Any] = {
    "import_statement": "import",
    "lexical_declaration": "assignment",
    "variable_declaration": "assignment",
    "function_declaration": "definition",
    "generator_function_declaration": "definition",
    "class_declaration": "definition",
    "enum_declaration": "definition",
    "expression_statement": "expression",
    "statement_block": "literal",  # An object, as a console prints it.
}
_MOST_NODES = 300
_NOT_RUN = ("comment", "empty_statement", "interface_declaration", "type_alias_declaration", "labeled_statement")
_NAMES = ("identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern", "this")
_BINDING_FIELDS = ("name", "pattern", "parameter")
_ASSERTION = regex(r"(?:await )?(?:assert\b|expect\(|(?:it|test|describe)\(['\"`])")
_LOADS = regex(r"(?:const|let|var) [^=]{1,200}= *(?:require|await import)\([^()]*\)[\w.]*;?$")
_BUILT_IN = {"console", "require", "undefined", "NaN", "Infinity", "JSON", "Math", "Object", "Array", "Promise"}


def read_statements(code: str) -> list[Statement]:
    nodes = JavaScriptSyntax().grammar("example.ts").parse(_with_semicolons(code)).named_children[:_MOST_NODES]
    statements = []
    for node, following in zip(nodes, [*nodes[1:], None], strict=False):
        if node.type == "return_statement":
            return []  # It is a piece of some function.
        if node.has_error or node.type in _NOT_RUN or _shares_line_with_error(node):
            continue
        is_comment = following and following.type == "comment" and following.start_point.row == node.end_point.row
        statements.append(_statement(node, following if is_comment else None))
    return statements


def _with_semicolons(code: str) -> str:
    """Or an array that is printed below a call would be read as an index into it."""
    return code.replace(")\n[", ");\n[")


def _shares_line_with_error(node: Node) -> bool:
    """The parser recovers single words from prose."""
    neighbours = (node.prev_sibling, node.next_sibling)
    rows = range(node.start_point.row, node.end_point.row + 1)
    return any(
        each and each.has_error and (each.start_point.row in rows or each.end_point.row in rows) for each in neighbours
    )


def _statement(node: Node, comment_node: Node | None) -> Statement:
    inner = node.child_by_field_name("declaration") or node
    code = text_of(node)
    # Without a semicolon, the comment belongs to the statement.
    if node.children and node.children[-1].type == "comment":
        comment_node = node.children[-1]
        code = code.removesuffix(text_of(comment_node)).rstrip()
    names = [part for part in _walk(inner) if part.type in _NAMES]
    declared = {text_of(name) for name in names if _is_declared(name)}
    binds = _bound(inner)
    reads = {text_of(name) for name in names if name.type != "this" or inner.type == "expression_statement"}
    kind = _kind(inner, code, has_names=bool(names))
    reads = set() if inner.type == "import_statement" else reads - declared - _BUILT_IN
    comment = text_of(comment_node).strip("/* ") if comment_node else ""
    lines = range(node.start_point.row, node.end_point.row + 1)
    return Statement(code, kind, lines, frozenset(reads), frozenset(binds), comment)


def _kind(node: Node, code: str, has_names: bool) -> Any:
    kind = _KINDS.get(node.type, "other")
    if _LOADS.match(code):
        return "import"
    if kind != "expression":
        return kind
    if _ASSERTION.match(code):
        return "assertion"
    if node.named_children[0].type == "assignment_expression" and _bound(node):
        return "assignment"
    return kind if has_names else "literal"


def _bound(node: Node) -> set[str]:
    """What it declares at the top level."""
    if node.type == "import_statement":
        names = (part for part in _walk(node) if part.type == "identifier" and _is_imported(part))
        return set() if text_of(node).startswith("import type ") else set(map(text_of, names))
    if node.type == "expression_statement":
        target = node.named_children[0].child_by_field_name("left")
        is_assigned = node.named_children[0].type == "assignment_expression"
        return {text_of(target)} if is_assigned and target and target.type == "identifier" else set()
    declarations = [node] if _KINDS.get(node.type) == "definition" else node.named_children
    targets = (each.child_by_field_name("name") for each in declarations if node.type in _KINDS)
    parts = (part for target in targets if target for part in _walk(target))
    return {text_of(part) for part in parts if part.type in (*_NAMES, "type_identifier")}


def _is_imported(name: Node) -> bool:
    """In `a as b`, only `b` is. A type is not."""
    specifier = name.parent
    if specifier is None or specifier.type != "import_specifier":
        return True
    return not text_of(specifier).startswith("type ") and name == specifier.named_children[-1]


def _is_declared(name: Node) -> bool:
    parent = name.parent
    if parent is None or name.type == "shorthand_property_identifier_pattern" or parent.type == "array_pattern":
        return True
    fields = (
        (*_BINDING_FIELDS, "left") if parent.type in ("for_in_statement", "assignment_expression") else _BINDING_FIELDS
    )
    return any(parent.child_by_field_name(field) == name for field in fields)


def _walk(node: Node) -> Iterator[Node]:
    waiting = [node]
    while waiting:
        part = waiting.pop()
        yield part
        waiting += part.named_children
