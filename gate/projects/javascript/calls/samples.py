"""A function's parameters, with values that suit their types, their defaults and their JSDoc."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from gate.core.regex import regex
from gate.projects.calls.replayer import Parameter
from gate.projects.calls.values import Form, Group, Value
from gate.projects.javascript.calls.module import Module
from gate.projects.javascript.calls.nodes import (
    CLASSES,
    constant,
    descendants,
    field,
    field_text,
    has_word,
    key_of,
    parts,
)
from gate.projects.javascript.calls.writing import dictionary, fields_of, is_record, plain, record
from gate.projects.javascript.syntax import JavaScriptSyntax
from gate.projects.reading.trees import text_of

Values = tuple[Value, ...]
Field = tuple[str, bool, Values]
"""A key of an object, whether it is optional, and values for it."""

_DEEPEST = 5
_MOST_VALUES = 24
_TEXTS = ("Hello world", "", "a-1")
_PLAIN: dict[str, Values] = {
    "bigint": (Form(("", "n"), (3,)),),
    "boolean": (True, False),
    "null": (None,),
    "number": (3, 0, 12),
    "string": _TEXTS,
    "undefined": (Form(("undefined",)),),
    "Buffer": (b"abc", b""),
    "Date": (Form(("new Date(Date.UTC(", "))"), (2024, 1, 28, 23, 30)),),
    "RegExp": (Form(("/a+/",)),),
}
_LISTS = ("Array", "ReadonlyArray", "Iterable", "ArrayLike")
_TRANSPARENT = ("type_annotation", "parenthesized_type", "readonly_type", "literal_type", "optional_type")
# There is one type of number. A count or an index must stay whole, so only these get fractions.
_MEASURE = regex(
    r"(?i)[xy]|.*(?:amount|price|cost|rate|ratio|percent|factor|weight|total|value|score|distance|angle)s?"
)
OPTIONS = regex(r"(?i)_*(?:\w*options|opts?|config|settings|overrides)")
_ABOUT_NULL = regex(r"\?\?|= (?:null|undefined)\b")
_DOCUMENTED = regex(r"@param\s+\{(.{1,300}?)(=?)\}\s+(\[?)([\w$.]+)")


class Samples:
    def __init__(self, module: Module) -> None:
        self._module = module

    def parameters(self, function: Node, depth: int = 0) -> tuple[Parameter, ...]:
        if single := field(function, "parameter"):
            nodes = [single]
        else:
            nodes = [each for each in parts(field(function, "parameters")) if field_text(each, "pattern") != "this"]
        documented = {found[4]: found for found in _DOCUMENTED.finditer(_comment_above(function))}
        parameters = [self._parameter(node, function, documented, depth) for node in nodes]
        if nodes and field_text(nodes[-1], "pattern").startswith("..."):
            rest = parameters.pop()
            if parameters or rest.samples:  # A function with no parameters is given any number of arguments.
                parameters += [rest._replace(name=rest.name + mark, is_optional=True) for mark in ("", "2", "3")]
        return tuple(parameters)

    def instance(self, owner: str, depth: int = 0) -> Form | None:
        reference, constructor = self._module.reference(owner), self._module.constructor_of(owner)
        if reference is None or (constructor and constructor.is_private):
            return None
        parameters = self.parameters(constructor.node, depth + 1) if constructor else ()
        required = [each.samples for each in parameters if not each.is_optional]
        if not all(required):
            return None
        pieces = f"new {reference.expression}(", ")"
        return Form(pieces, tuple(values[0] for values in required), (reference.statement,))

    def _parameter(self, node: Node, function: Node, documented: dict[str, re.Match[str]], depth: int) -> Parameter:
        pattern, default = field(node, "pattern") or node, field(node, "value")
        name = text_of(pattern).removeprefix("...") if pattern.type != "object_pattern" else "options"
        note = documented.get(name)
        values = self._for_type(field(node, "type"), depth) or self._from_notes(name, documented, depth)
        if pattern.type == "rest_pattern":
            values = tuple(item for each in values if isinstance(each, Group) for item in each.parts) or values
        if pattern.type == "object_pattern" and not values:
            values = _objects(list(_destructured(pattern)))
        if OPTIONS.fullmatch(name) and not field(node, "type"):
            values = (*(values or _objects(list(_read_from(name, function)))), *_nulls(values, function))
        is_optional = node.type == "optional_parameter" or bool(default or (note and (note[2] or note[3])))
        return Parameter(name, is_optional, samples=_for_name(name, values or _like(default)))

    def _from_notes(self, name: str, documented: dict[str, re.Match[str]], depth: int) -> Values:
        inner = {key.removeprefix(f"{name}."): note for key, note in documented.items() if key.startswith(f"{name}.")}
        fields = [(key, bool(note[2] or note[3]), self._for_text(note[1], depth)) for key, note in inner.items()]
        if fields:
            return _objects([each for each in fields if "." not in each[0]])
        return self._for_text(documented[name][1], depth) if name in documented else ()

    def _for_text(self, written: str, depth: int) -> Values:
        written = re.sub(r"\b(?:String|Number|Boolean)\b", lambda found: found[0].lower(), written)
        root = JavaScriptSyntax().grammar("type.ts").parse(f"type T = {written.replace('.<', '<').lstrip('.?!')}")
        return () if root.has_error else self._for_type(field(parts(root)[0], "value"), depth)

    def _for_type(self, node: Node | None, depth: int) -> Values:
        if node is None or depth > _DEEPEST:
            return ()
        inner = parts(node)
        if node.type in _TRANSPARENT:
            return self._for_type(inner[0], depth)
        if (value := constant(node)) is not None:
            return _choice([plain(value)])
        if node.type == "union_type":
            return _united([value for part in inner for value in self._for_type(part, depth)])
        if node.type in ("array_type", "tuple_type", "generic_type"):
            name = field_text(node, "name") or {"array_type": "Array"}.get(node.type, "")
            arguments = parts(field(node, "type_arguments")) or inner
            samples = [self._for_type(each, depth + 1) for each in arguments]
            return _generic(name, samples) or self._for_type_name(name, depth)
        if node.type in ("object_type", "interface_body"):
            return _objects(list(self._fields(node, depth)))
        return self._for_type_name(text_of(node), depth)

    def _for_type_name(self, name: str, depth: int) -> Values:
        declaration = self._module.types.get(name)
        if declaration is None:
            return _PLAIN.get(name, ())
        if declaration.type in CLASSES:
            instance = self.instance(name, depth)
            return (instance,) if instance else ()
        body = field(declaration, "body")
        if declaration.type == "enum_declaration":
            return _choice([_enumerated(member, number) for number, member in enumerate(parts(body))])
        if any(part.type == "extends_type_clause" for part in parts(declaration)):
            return ()  # It has fields that are not listed here.
        return self._for_type(body or field(declaration, "value"), depth + 1)

    def _fields(self, body: Node, depth: int) -> Iterator[Field]:
        for member in parts(body):
            values = self._for_type(field(member, "type"), depth + 1)
            if member.type == "index_signature":
                yield from ((key, True, values) for key in "ab")
            else:
                name = key_of(field(member, "name"))
                yield name, has_word(member, "?"), _for_name(name, values)


def _comment_above(function: Node) -> str:
    node = function
    while node.parent and node.parent.type not in ("program", "class_body", "object"):
        node = node.parent
    above = node.prev_sibling
    # A statement with no semicolon takes in the comment after it.
    while above and above.type != "comment" and above.children:
        above = above.children[-1]
    return text_of(above) if above and above.type == "comment" else ""


def _for_name(name: str, values: Values) -> Values:
    return (*values, 2.5) if 12 in values and _MEASURE.fullmatch(name) else values


def _like(default: Node | None) -> Values:
    value = constant(default) if default else None
    if isinstance(value, bool):
        return _PLAIN["boolean"]
    return () if value is None else (value,)


def _destructured(pattern: Node) -> Iterator[Field]:
    for entry in parts(pattern):
        inner = field(entry, "value") or entry
        name = key_of(field(entry, "key") or field(entry, "left") or entry)
        if entry.type != "rest_pattern":
            yield name, bool(field(inner, "right")), _like(field(inner, "right"))


def _read_from(options: str, function: Node) -> Iterator[Field]:
    """The options whose use shows their type, as that in `options.width ?? 80` does."""
    for node in descendants(function):
        if node.type == "member_expression" and field_text(node, "object") == options and node.parent:
            is_condition = node.parent.type in ("parenthesized_expression", "unary_expression")
            is_condition |= field(node.parent, "condition") == node
            values = _PLAIN["boolean"] if is_condition else _like(field(node.parent, "right"))
            if not values and field_text(node.parent, "operator") in ("||", "??"):
                values = _choice(["0", "''", "false"])
            yield field_text(node, "property"), True, values


def _nulls(options: Values, function: Node) -> Values:
    """With no types to forbid it, an option may be null. That matters where the code tells it from undefined."""
    keys = dict.fromkeys(key for each in options if not is_record(each) for key, _ in fields_of(each))
    tells_apart = _ABOUT_NULL.search(text_of(function))
    return tuple(dictionary([(key, None)]) for key in keys) if tells_apart else ()


def _enumerated(member: Node, number: int) -> str:
    value = field(member, "value")
    return plain(constant(value) if value else number)


def _choice(codes: list[str]) -> Values:
    return (Form((codes[0],), others=tuple(codes)),) if codes else ()


def _united(values: list[Value]) -> Values:
    """Its literals become one choice."""
    choices = [value for value in values if isinstance(value, Form) and value.others]
    rest = [value for value in values if value not in choices]
    return (*_choice([code for choice in choices for code in choice.others]), *rest)[:_MOST_VALUES]


def _objects(fields: list[Field]) -> Values:
    """One with only the required fields, then one with each optional value."""
    if not all(values for _, is_optional, values in fields if not is_optional):
        return ()
    required = [(key, values[0]) for key, is_optional, values in fields if not is_optional]
    extras = [[(key, value)] for key, is_optional, values in fields if is_optional for value in values[:2]]
    everything = [(key, values[0]) for key, is_optional, values in fields if is_optional and values]
    make = record if required else dictionary
    variants = [[], everything, *extras] if extras else [[]] * bool(required)
    return tuple(make([*required, *extra]) for extra in variants[:_MOST_VALUES])


def _generic(name: str, samples: list[Values]) -> Values:
    """A tuple has no name."""
    if not samples or not all(samples):
        return ()
    first, last = samples[0], samples[-1]
    if name in _LISTS:
        return (Group("list", (*first, first[0])[:3]),)
    if name in ("Set", "ReadonlySet"):
        return (Group("set", first[:3]),)
    if name in ("Map", "ReadonlyMap"):
        entries = tuple(Form(("[", ", ", "]"), pair) for pair in zip(first, last, strict=False))
        return (Form(("new Map(", ")"), (Group("list", entries),)),)
    if name == "Record" and first == _TEXTS:
        return (dictionary(zip("abc", last, strict=False)),)
    if name == "Partial":
        return tuple(dictionary(fields_of(each)) if is_record(each) else each for each in first)
    if not name:
        return (Form(("[", "]"), tuple(values[0] for values in samples)),)
    return first if name == "Readonly" else ()
