"""Tells an example from the other code in a task: the project's own source, and a patch that the task proposes."""

from collections.abc import Sequence

from gate.checks.behaviour.task.blocks import Block
from gate.core.regex import regex
from gate.projects.examples import ExampleRunner, Statement, any_of

_DIFF = regex(r"(?m)^(?:diff --git |@@ -\d|\+\+\+ |[-+](?: {2}|\t))")
_PROPOSAL = regex(
    r"(?i)\b(?:work-?around|monkey-?patch\w*|(?:proposed|suggested|possible|potential|quick|simple|my|code) "
    r"(?:fix|patch|solution)|(?:fix|solution|patch) (?:is|would be|seems|could be|might be)|fixe[sd] (?:it|this|by))\b"
)
_SHORTEST_LINE = 12
_MOST_LINES = 40


def is_quotation(block: Block, statements: Sequence[Statement], runner: ExampleRunner) -> bool:
    if not statements or _DIFF.search(block.text) or _PROPOSAL.search(block.lead[-200:].rpartition("\n\n")[2]):
        return True
    if any(statement.reads & {"self", "cls", "this"} for statement in statements):
        return True
    return _redefines_changed_code(statements, runner) or _is_in_source(statements, runner)


def _redefines_changed_code(statements: Sequence[Statement], runner: ExampleRunner) -> bool:
    """Its version would stand in for the project's on both sides, and hide what the change did."""
    defined = {name for statement in statements if statement.kind == "definition" for name in statement.binds}
    if not defined - {"main"}:
        return False
    layout = runner.layout
    for path in runner.changed_sources[:_MOST_LINES]:
        source = (layout.read(layout.new, path) or b"").decode(errors="replace")
        if (defined - {"main"}) & layout.suite.ecosystem.syntax().definitions(path, source):
            return True
    return False


def _is_in_source(statements: Sequence[Statement], runner: ExampleRunner) -> bool:
    code = "\n".join(statement.code for statement in statements if statement.kind != "import")
    lines = [line.strip()[:200] for line in code.split("\n") if len(line.strip()) >= _SHORTEST_LINE][:_MOST_LINES]
    if not lines:
        return False
    found = runner.lines_like(runner.layout.old_tree, any_of(lines))
    sources = set(runner.sources)
    in_source = {text.strip().rstrip(";") for path, text in found if path in sources}
    return 2 * sum(line.rstrip(";") in in_source for line in lines) > len(lines)
