"""A call as source code. What a report shows is exactly what ran."""

from typing import Any

from gate.projects.calls.replayer import Replayer
from gate.projects.calls.values import Call, Form, Group, Named, Statement, Value, unnamed


class Source:
    def __init__(self, call: Call, replayer: Replayer) -> None:
        self._replayer = replayer
        self._imports: dict[str, None] = {}
        *setup, last = call
        self.setup = [self._statement(statement) for statement in setup]
        self._last = last
        self._imports |= dict.fromkeys(last.form.imports)
        self._arguments = [self._code(unnamed(part)) for part in last.form.parts]
        self.expression = self._with_arguments(self._arguments)

    @property
    def brief(self) -> str:
        """On one line, without the imports."""
        return "; ".join([*self.setup, self.expression])

    @property
    def whole(self) -> str:
        return "\n".join([*self._imports, *self.setup, self.expression])

    def ending_in(self, variable: str) -> str:
        """The whole code, followed by a look at the receiver or, for a worker's variable, at that argument."""
        if variable == self._last.receiver:
            return f"{self.whole}\n{variable}"
        arguments = list(self._arguments)
        number = int(variable.removeprefix("_"))
        binding = self._replayer.assignment("argument", arguments[number])
        arguments[number] = "argument"
        return "\n".join([*self._imports, *self.setup, binding, self._with_arguments(arguments), "argument"])

    def for_worker(self) -> dict[str, Any]:
        """The worker keeps each argument in a variable, to see afterwards whether the call altered it."""
        variables = [f"_{number}" for number in range(len(self._arguments))]
        return {
            "imports": list(self._imports),
            "setup": self.setup,
            "arguments": self._arguments,
            "expression": self._with_arguments(variables),
            "receiver": self._last.receiver,
        }

    def _with_arguments(self, arguments: list[str]) -> str:
        form = self._last.form
        return _filled(form, [_name(part) + text for part, text in zip(form.parts, arguments, strict=True)])

    def _statement(self, statement: Statement) -> str:
        code = self._code(statement.form)
        return self._replayer.assignment(statement.binds, code) if statement.binds else code

    def _code(self, value: Value) -> str:
        if isinstance(value, Named):
            return _name(value) + self._code(value.value)
        if isinstance(value, Group):
            return self._replayer.group(value, list(map(self._code, value.parts)))
        if isinstance(value, Form):
            self._imports |= dict.fromkeys(value.imports)
            return _filled(value, list(map(self._code, value.parts)))
        return self._replayer.plain(value)


def _filled(form: Form, parts: list[str]) -> str:
    if len(form.pieces) == 2:
        return form.pieces[0] + ", ".join(parts) + form.pieces[1]
    return "".join(piece + part for piece, part in zip(form.pieces, [*parts, ""], strict=False))


def _name(part: Value) -> str:
    return f"{part.name}=" if isinstance(part, Named) else ""
