"""What a file defines at its top, and under which names it exports that. It reads ES modules and CommonJS."""

import re
from pathlib import PurePosixPath
from typing import Literal, NamedTuple

from tree_sitter import Node

from gate.core.regex import regex
from gate.projects.javascript.calls.nodes import (
    CLASSES,
    FUNCTIONS,
    descendants,
    field,
    field_text,
    has_word,
    key_of,
    parts,
    unwrapped,
)
from gate.projects.javascript.calls.writing import IDENTIFIER, plain
from gate.projects.javascript.syntax import JavaScriptSyntax
from gate.projects.reading.trees import decode, text_of

Kind = Literal["value", "function", "constructor", "method", "get", "set"]

_EXPORT = regex(r"(?:module\.)?exports(?:\.([\w$]+))?")
_EXPORTS_MORE = regex(r"Object\.assign\((?:module\.)?exports, \{")
_KEEPS_ITS_FUNCTION = regex(r"(?i)(?:memoi[sz]e|cached?|curry)\w*$")
_MEMBER = regex(r"([\w$]+)(\.prototype)?(?:\.([\w$]+))?")
_DECLARATIONS = ("lexical_declaration", "variable_declaration")
_TYPES = ("interface_declaration", "type_alias_declaration", "enum_declaration")
_RESERVED = regex(r"default|delete|new|class|function|import|export|in|for|if|do|switch|case|try|catch|package|with")


class Member(NamedTuple):
    name: str
    kind: Kind
    """A static method is a function."""
    node: Node
    is_private: bool = False


class Reference(NamedTuple):
    """How code outside the file names something in it."""

    expression: str
    statement: str
    """The import that this needs."""


class Module:
    def __init__(self, path: str, content: bytes) -> None:
        """The path starts at the suite's folder."""
        self.root = JavaScriptSyntax().grammar(path).parse(decode(content))
        self.content = content
        self.members: list[Member] = []
        self.types: dict[str, Node] = {}
        self.aliases: dict[str, str] = {}
        """For a name that is imported, what its own file probably calls it."""
        self._specifier = plain(f"./{path}")
        self._own_name = _name_for(path)
        self._exported: dict[str, str] = {}
        """By the name in this file. "default" also stands for all of `module.exports`."""
        self._is_common = False
        for statement in parts(self.root):
            if not statement.has_error:
                self._read(statement)

    def reference(self, name: str) -> Reference | None:
        """For a name such as `total` or `Cart.of`. None unless it is exported."""
        own, dot, rest = name.partition(".")
        exported = self._exported.get(own)
        if exported is None or not IDENTIFIER.fullmatch(exported) or (rest and not IDENTIFIER.fullmatch(rest)):
            return None
        if exported == "default":
            return Reference(name, self._import(own))
        if self._is_common and (_RESERVED.fullmatch(exported) or self._needs_its_module(name)):
            return Reference(f"{self._own_name}.{exported}{dot}{rest}", self._import(self._own_name))
        return Reference(exported + dot + rest, self._import(f"{{ {exported} }}"))

    def constructor_of(self, owner: str) -> Member | None:
        """Of a class, or of a function that has methods on its prototype."""
        has_methods = any(each.kind == "method" and each.name.startswith(f"{owner}.") for each in self.members)
        names = (f"{owner}.constructor", owner if has_methods else "")
        return next((each for each in self.members if each.name in names and each.kind != "value"), None)

    def _import(self, names: str) -> str:
        if self._is_common:
            return f"const {names} = require({self._specifier})"
        return f"import {names} from {self._specifier}"

    def _needs_its_module(self, name: str) -> bool:
        functions = (each.node for each in self.members if each.name == name and each.kind == "function")
        return name[0].islower() and any(b"this." in (node.text or b"") for node in functions)

    def _read(self, statement: Node) -> None:
        name = field_text(statement, "name")
        if statement.type == "export_statement":
            self._read_export(statement)
        elif statement.type == "import_statement":
            self._read_import(statement)
        elif statement.type in _DECLARATIONS:
            for declarator in parts(statement):
                self._read_declarator(declarator)
        elif statement.type in _TYPES:
            self.types[name] = statement
            self.members += [Member(name, "value", statement)] * (statement.type == "enum_declaration")
        elif statement.type in (*FUNCTIONS, *CLASSES):
            self._define(name, statement)
        elif statement.type == "expression_statement" and parts(statement)[0].type == "assignment_expression":
            self._read_assignment([], parts(statement)[0])
        elif _EXPORTS_MORE.match(text_of(statement)):
            self._is_common = True
            self._export("default", parts(field(parts(statement)[0], "arguments") or statement)[-1])
        elif statement.type.endswith("_statement"):
            self._read_effect(statement)

    def _read_export(self, statement: Node) -> None:
        declaration = field(statement, "declaration")
        if declaration:
            self._read(declaration)
            for each in parts(declaration) if declaration.type in _DECLARATIONS else [declaration]:
                name = field_text(each, "name")
                self._exported.setdefault(name, "default" if has_word(statement, "default") else name)
        elif has_word(statement, "default") or has_word(statement, "="):
            self._export("default", unwrapped(parts(statement)[-1]))
        elif not field(statement, "source"):
            for each in (part for clause in parts(statement) for part in parts(clause)):
                name = field_text(each, "name")
                self._exported.setdefault(name, field_text(each, "alias") or name)

    def _read_import(self, statement: Node) -> None:
        for node in descendants(statement):
            if node.type == "import_specifier" and field(node, "alias"):
                self.aliases[field_text(node, "alias")] = field_text(node, "name")
            elif node.type == "import_clause" and parts(node)[0].type == "identifier":
                self.aliases[text_of(parts(node)[0])] = _name_for(key_of(field(statement, "source")))

    def _read_declarator(self, declarator: Node) -> None:
        target, value = field(declarator, "name"), field(declarator, "value")
        if target is None or value is None:
            return
        if field_text(value, "function") == "require":
            self.aliases[text_of(target)] = _name_for(field_text(value, "arguments").strip("()'\""))
        elif target.type == "identifier":
            self._read_assignment([text_of(target)], value)
        else:
            names = (node for node in descendants(target) if node.type.endswith(("identifier", "identifier_pattern")))
            self.members += [Member(text_of(name), "value", value) for name in names]

    def _read_assignment(self, targets: list[str], value: Node) -> None:
        """There may be several, as in `const parse = exports.parse = ...`."""
        value = unwrapped(value)
        while value.type == "assignment_expression":
            targets.append(field_text(value, "left"))
            value = unwrapped(parts(value)[-1])
        exports = [found[1] or "default" for found in map(_EXPORT.fullmatch, targets) if found]
        own = next((target for target in targets if not _EXPORT.fullmatch(target)), "")
        self._is_common |= bool(exports)
        if not own:
            self._export(exports[0], value)
        elif found := _MEMBER.fullmatch(own):
            self._assign(found[1], found[3], value, is_on_prototype=bool(found[2]))
            if exports:
                self._exported.setdefault(own, exports[0])
        elif value.parent:
            self._read_effect(value.parent)

    def _assign(self, owner: str, name: str | None, value: Node, *, is_on_prototype: bool) -> None:
        if name is None and is_on_prototype:
            self._define_members(owner, value, "method")
        elif name is None:
            self._define(owner, value)
        elif value.type in FUNCTIONS:
            self.members.append(Member(f"{owner}.{name}", "method" if is_on_prototype else "function", value))
        elif value.type == "identifier" and self._is_common and self._exported.get(owner) == "default":
            self._exported.setdefault(text_of(value), name)
        else:
            self.members.append(Member(f"{owner}.{name}", "value", value))

    def _read_effect(self, statement: Node) -> None:
        """A statement such as a loop that fills a table is part of the values that it names."""
        names = {text_of(node) for node in descendants(statement) if node.type == "identifier"}
        values = sorted(names & {each.name for each in self.members if each.kind == "value"})
        self.members += [Member(name, "value", statement) for name in values]

    def _export(self, exported: str, value: Node) -> None:
        if value.type == "identifier":
            self._exported.setdefault(text_of(value), exported)
        elif value.type == "object" and exported == "default" and self._is_common:
            for entry in parts(value):
                name = key_of(field(entry, "key") or field(entry, "name") or entry)
                self._export(name, unwrapped(field(entry, "value") or entry))
        elif value.type == "shorthand_property_identifier":
            self._exported.setdefault(exported, exported)
        else:
            name = exported if exported != "default" else field_text(value, "name") or self._own_name
            self._define(name, value)
            self._exported.setdefault(name, exported)

    def _define(self, name: str, node: Node) -> None:
        if node.type in FUNCTIONS:
            self.members.append(Member(name, "function", node))
        elif node.type in CLASSES:
            self.types[name] = node
            heading = next((part for part in parts(node) if part.type == "class_heritage"), node.children[0])
            self.members.append(Member(name, "value", heading))
            self._define_members(name, field(node, "body"), "method")
        else:
            self.members.append(Member(name, "value", node))
            # A wrapper such as `defineRule({ ... })` keeps the object's methods, and `memoize(...)` its function.
            inner = next(iter(parts(field(node, "arguments"))), node) if node.type == "call_expression" else node
            if inner.type == "object":
                self._define_members(name, inner, "function")
            elif inner.type in FUNCTIONS and _KEEPS_ITS_FUNCTION.search(field_text(node, "function")):
                self.members.append(Member(name, "function", inner))

    def _define_members(self, owner: str, body: Node | None, usual: Kind) -> None:
        for entry in parts(body):
            name = key_of(field(entry, "name") or field(entry, "key")).replace(".", " ")
            node = unwrapped(field(entry, "value") or entry)
            modifiers = [text_of(part) for part in parts(entry) if part.type == "accessibility_modifier"]
            is_private = name.startswith("#") or modifiers not in ([], ["public"])
            if node.type in FUNCTIONS:
                self.members.append(Member(f"{owner}.{name}", _kind_of(entry, name, usual), node, is_private))
            elif entry.type == "public_field_definition" and node is not entry:
                self.members.append(Member(f"{owner}.{name}", "value", node))


def _kind_of(entry: Node, name: str, usual: Kind) -> Kind:
    is_static = usual == "function" or has_word(entry, "static")
    if has_word(entry, "get") or has_word(entry, "set"):
        return "value" if is_static else "get" if has_word(entry, "get") else "set"
    return "function" if is_static else "constructor" if name == "constructor" else "method"


def _name_for(path: str) -> str:
    """What a file's default export is likely to be called: `parseUrl` for `parse-url.js`."""
    file = PurePosixPath(path)
    stem = file.name.partition(".")[0]
    first, *rest = re.findall(r"[A-Za-z][A-Za-z0-9]*", file.parent.name if stem == "index" else stem) or ["main"]
    name = (first.lower() if first.isupper() else first) + "".join(map(str.capitalize, rest))
    return "main" if _RESERVED.fullmatch(name) or name in ("src", "lib") else name
