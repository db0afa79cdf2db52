"""The findings about a task's example, each with the code that reproduces it."""

from msgspec.structs import replace

from gate.checks.behaviour.task.matching import shown
from gate.checks.behaviour.task.reading import TaskExample
from gate.checks.behaviour.task.verdicts import Evidence, Verdict
from gate.core.findings import Example, Finding
from gate.core.regex import regex
from gate.core.words import count
from gate.projects.calls.replayer import Expectation
from gate.projects.examples import Outcome

_LONGEST_LITERAL = 500
# An object's address was taken out, or the console left part of the value out.
_INEXACT = regex(r"(?:^|[\[({ ])<[\w.<> ]+>|\.\.\. \d+ more|\n")
_NO_LITERAL = regex(r"\b(?:nan|inf)\b")
_NEXT_STEPS = {
    "task-not-met": "Run the example, and make it do what the task asks. If it is not meant to change, say why.",
    "new-crash": "Run the example, and fix the error.",
}


class Wording:
    def __init__(self, example: TaskExample, evidence: Evidence, language: str) -> None:
        self._steps, self._evidence, self._language = example.steps, evidence, language

    def finding(self, verdict: Verdict) -> Finding:
        example = self._example(verdict.step)
        lines = [f"{verdict.headline}: {self._call(verdict.step)}", *_comparison(example)]
        if verdict.wanted:
            lines.append(f"wanted: {_one_line(verdict.wanted)}")
        return Finding.of(
            verdict.rule,
            "\n".join(lines),
            _NEXT_STEPS[verdict.rule],
            content=f"{example.code}\n{example.after}",
            example=example,
            is_conclusive=verdict.is_conclusive,
        )

    def notes(self) -> list[Finding]:
        """What changed. An assignment counts only where nothing else shows it."""
        evidence = self._evidence
        changed = [step for step in evidence.changed if step in evidence.tried]
        showing = [step for step in changed if self._steps[step].statement.kind != "assignment"]
        met = evidence.met_steps()
        steps = [*sorted(met), *(showing or changed or evidence.tried[-1:])]
        by_code = {self._steps[step].statement.code: step for step in steps}
        return [self._note(step, is_met=step in met) for step in by_code.values()]

    def summary(self) -> str:
        evidence = self._evidence
        summary = (
            f"ran {count(len(evidence.tried), 'statement')} of the task's example, {len(evidence.changed)} changed"
        )
        return (
            f"{summary}; {count(evidence.untried, 'more statement')} could not be judged"
            if evidence.untried
            else summary
        )

    def why_none_ran(self) -> str:
        after = self._evidence.after
        errors = [outcome for outcome in after.values() if outcome.error]
        if errors:
            return f"it stops at {_one_line(shown(errors[0]))}"
        if self._evidence.untried:
            return "it did not finish, or gives another result each time"
        return "it uses none of the project's code"

    def _note(self, step: int, *, is_met: bool) -> Finding:
        example = self._example(step)
        how = "gives another result now" if step in self._evidence.changed else "gives the same as before"
        if is_met:
            how = "now gives what the task asks for"
        message = "\n".join([f"The task's example {how}: {self._call(step)}", *_comparison(example)])
        return Finding.of("task-met" if is_met else "task-example", message, content=example.code, example=example)

    def _call(self, step: int) -> str:
        return f"`{_one_line(self._steps[step].statement.code)}`"

    def _example(self, step: int) -> Example:
        needed = self._needed_for(step)
        after = self._evidence.after
        read = {name for index in needed for name in self._steps[index].statement.reads}
        added = [line for index in sorted(after) for line in after[index].added]
        # A placeholder's own line names what makes it.
        read |= {line.partition("= ")[2].partition("(")[0] for line in added if line.split()[0] in read}
        lines = [line for line in added if _bound_by(line) in read]
        lines += [self._steps[index].statement.code for index in needed]
        sides = [self._evidence.before[step], after[step]]
        expected = map(_expected, sides) if self._steps[step].statement.kind == "expression" else ()
        if step in self._evidence.changed and _told(sides[0]) == _told(sides[1]):
            # Only another way to print it shows the difference.
            sides = [replace(side, forms=side.forms[::-1]) for side in sides]
        return Example(self._language, "\n".join(lines), *map(_told, sides), *expected)

    def _needed_for(self, last: int) -> list[int]:
        """The step, and those before it that define what it reads, or may alter that."""
        needed, names = [last], set(self._steps[last].statement.reads)
        variables = {
            name for step in self._steps if step.statement.kind == "assignment" for name in step.statement.binds
        }
        for index in reversed(range(last)):
            statement, outcome = self._steps[index].statement, self._evidence.after.get(index)
            if outcome and outcome.error:
                continue
            is_silent = outcome is None or shown(outcome) in ("", "None", "undefined")
            may_alter = is_silent and not statement.binds and bool(statement.reads & names & variables)
            if statement.binds & names or may_alter or (statement.kind == "import" and not statement.binds):
                needed.insert(0, index)
                names = (names - statement.binds) | statement.reads
        return needed


def _bound_by(line: str) -> str:
    """The name that an added import or assignment binds."""
    words = line.replace("{", " ").replace("}", " ").split()
    if "=" in words:
        return words[words.index("=") - 1]
    return words[words.index("from") - 1] if words[0] == "import" and "from" in words else words[-1]


def _told(outcome: Outcome) -> str:
    if outcome.error and outcome.error.cause != "time":
        return f"raises {shown(outcome)}"
    told = shown(outcome) or "no output"
    return f"{told} (with a {' and a '.join(outcome.warnings)})" if outcome.warnings else told


def _expected(outcome: Outcome) -> str:
    """What a test would expect. A long value was cut, and is no literal any more."""
    if error := outcome.error:
        is_own = error.cause in ("deliberate", "accident") and error.name.isidentifier()
        return Expectation("error", error.name, error.module).stored() if is_own else ""
    text = outcome.forms[0] if outcome.forms else ""
    if not text or len(text) >= _LONGEST_LITERAL or _INEXACT.search(text):
        return ""
    is_literal = outcome.is_plain and not _NO_LITERAL.search(text)
    return Expectation("literal" if is_literal else "shown", text).stored()


def _comparison(example: Example) -> list[str]:
    if example.before == example.after:
        return [f"before and after: {_one_line(example.after)}"]
    return [f"before: {_one_line(example.before)}", f"after:  {_one_line(example.after)}"]


def _one_line(text: str) -> str:
    """The report cuts a long line, after it has redacted it."""
    return " ".join(line.strip() for line in text.split("\n"))
