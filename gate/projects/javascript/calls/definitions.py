"""A JavaScript or TypeScript file as the functions and values that it defines."""

from dataclasses import replace

from tree_sitter import Node

from gate.projects.calls.replayer import Definition
from gate.projects.calls.values import Call, Form, Plain, Statement
from gate.projects.javascript.calls.module import Member, Module
from gate.projects.javascript.calls.nodes import constant, descendants, field_text, has_word, unescaped
from gate.projects.javascript.calls.samples import Samples
from gate.projects.javascript.calls.writing import IDENTIFIER
from gate.projects.reading.trees import text_of

# These change nothing that a call does.
_UNREAD = {"comment", "type_annotation", "type_parameters", "type_arguments", "accessibility_modifier", ";", ","}
_WHOLE = {*_UNREAD, "string"}
# Code with these names expects keys that every object inherits.
_MINDS_INHERITANCE = {"hasOwn", "hasOwnProperty", "create", "__proto__"}


def definitions_of(path: str, module: Module) -> list[Definition]:
    samples = Samples(module)
    return [_definition(path, member, module, samples) for member in module.members]


def is_public(member: Member, module: Module) -> bool:
    """A method counts even if its class is not exported, since a function that is may return an instance."""
    name = member.name.rpartition(".")[2]
    if member.is_private or name.startswith("_") or not IDENTIFIER.fullmatch(name):
        return False
    return member.kind != "function" or module.reference(member.name) is not None


def is_awaited(function: Node) -> bool:
    is_async = has_word(function, "async") and not has_word(function, "*")
    return is_async or field_text(function, "return_type").lstrip(": ").startswith("Promise<")


def _definition(path: str, member: Member, module: Module, samples: Samples) -> Definition:
    node = member.node
    code, names, constants = _read(node)
    mentions = frozenset({*names, *(module.aliases[name] for name in names & module.aliases.keys())})
    lines = range(node.start_point.row + 1, node.end_point.row + 2)
    definition = Definition(path, member.name, lines, code, mentions, constants)
    if member.kind == "value":
        return definition
    is_callable = is_public(member, module)
    parameters = samples.parameters(node)
    empty_call = _empty_call(definition.id, member, module, samples) if is_callable else None
    if empty_call:
        *setup, last = empty_call
        least = sum(not parameter.is_optional for parameter in parameters)
        empty_call = (*setup, replace(last, form=replace(last.form, least=least)))
    return definition._replace(
        parameters=parameters,
        is_public=is_callable,
        is_implicit=member.kind == "constructor" or "[" in member.name,
        empty_call=empty_call,
    )


def _empty_call(function_id: str, member: Member, module: Module, samples: Samples) -> Call | None:
    owner, _, name = member.name.rpartition(".")
    waiting = "await " if is_awaited(member.node) else ""
    if member.kind in ("function", "constructor"):
        reference = module.reference(owner if member.kind == "constructor" else member.name)
        if reference is None:
            return None
        start = "new " if member.kind == "constructor" or module.constructor_of(member.name) else waiting
        pieces = f"{start}{reference.expression}(", ")"
        return (Statement(Form(pieces, imports=(reference.statement,), function=function_id)),)
    instance = samples.instance(owner)
    if instance is None or member.kind == "set":
        return None
    call = (f"instance.{name}",) if member.kind == "get" else (f"{waiting}instance.{name}(", ")")
    return Statement(instance, binds="instance"), Statement(Form(call, function=function_id), receiver="instance")


def _read(whole: Node) -> tuple[str, set[str], tuple[Plain, ...]]:
    """The code without its layout and its types, the names in it, and its constants."""
    code: list[object] = []
    names = set()
    constants: list[Plain] = []
    end_of_throw = 0
    for node in descendants(whole, _WHOLE):
        kind = node.type
        if kind in _UNREAD:
            continue
        if kind == "throw_statement":  # No input is compared with the words of an error message.
            end_of_throw = node.end_byte
        value = _value_of(node)
        if value is not None and node.start_byte >= end_of_throw:
            constants.append(value)
        if kind.endswith(("identifier", "identifier_pattern")):
            names.add(text_of(node))
        code.append((kind, value) if value is not None else kind if node.child_count else text_of(node))
    if names & _MINDS_INHERITANCE or "__proto__" in constants:
        constants += ["constructor", "toString"]
    return repr(code), names, tuple(constants)


def _value_of(node: Node) -> Plain:
    if node.type in ("string", "number"):
        return constant(node)
    if node.type == "string_fragment":  # It is a part of a template.
        return unescaped(text_of(node))
    if node.type == "regex_pattern":
        return text_of(node)
    is_key = node.type == "property_identifier" and node.parent is not None and node.parent.type == "pair"
    return text_of(node) if is_key else None
