"""Whether an error handler goes on with a made-up result: a constant, sample data or nothing."""

from tree_sitter import Node

from gate.core.regex import regex
from gate.projects.reading.matchers import LOGS, makes_a_constant
from gate.projects.reading.outline import Outline
from gate.projects.reading.trees import text_of

_ERROR = regex(r"(?i)e|ex|exc|err\w*|\w*error|\w*exception")
_GIVES_UP = regex(r"(?i)panic|exit|fatal\w*|reject|bail|next|done|callback|cb")


def makes_up_a_result(outline: Outline, handler: Node) -> bool:
    """False if it passes the error on, or works a result out in another way."""
    logging = [call for call in outline.inside(handler, "call") if _only_logs(outline, call)]
    ignored = {node.id for call in logging for node in outline.inside(call, "call", "identifier")}
    ignored |= _parameters(outline, handler)
    for node in outline.inside(handler, "failure", "call", "identifier"):
        if node.id in ignored:
            continue
        if outline.kind(node) == "failure":
            return False
        if outline.kind(node) == "identifier" and _ERROR.fullmatch(text_of(node)):
            return False
        if outline.kind(node) == "call" and not _makes_a_constant(outline, node):
            return False
    return True


def _only_logs(outline: Outline, call: Node) -> bool:
    *receivers, last = outline.chain(call)
    owner = receivers[0].name if receivers else ""
    return bool(LOGS.fullmatch(last.name)) and owner not in ("http", "errors") and last.name != "Errorf"


def _parameters(outline: Outline, handler: Node) -> set[int]:
    """To name the error, as `|error| 0` does, is not to use it."""
    closures = (node.child_by_field_name("parameters") for node in handler.named_children)
    return {name.id for closure in closures if closure for name in outline.inside(closure, "identifier")}


def _makes_a_constant(outline: Outline, call: Node) -> bool:
    name = outline.name(call)
    arguments = outline.part(call, "arguments")
    variables = [text_of(node) for node in outline.inside(arguments, "identifier")]
    return not _GIVES_UP.fullmatch(name) and makes_a_constant(name, variables)
