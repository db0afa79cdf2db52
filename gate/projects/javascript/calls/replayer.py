"""The `Replayer` of JavaScript and TypeScript."""

import json
from collections.abc import Container
from contextlib import AbstractContextManager
from typing import Any

from gate.core.regex import regex
from gate.projects.calls.replayer import Definition, Expectation, Recording, Seed
from gate.projects.calls.values import Group, Plain
from gate.projects.javascript.calls import pinning, writing
from gate.projects.javascript.calls.conforming import conformed
from gate.projects.javascript.calls.definitions import definitions_of
from gate.projects.javascript.calls.module import Module
from gate.projects.javascript.calls.probes import Probes
from gate.projects.javascript.calls.recording import INJECTED, record
from gate.projects.protocol import Suite
from gate.projects.reading.trees import decode
from gate.projects.sandboxed import SandboxedTree
from gate.system.sandbox.base import Process

_SOURCE = regex(r"(?<!\.min)(?<!\.d)\.[cm]?[jt]sx?$")
_PRIVATE_FIELD = regex(r"\b(?:private|protected) (?:readonly )?([\w$]+)")


class JavaScriptReplayer:
    language = "javascript"

    def __init__(self, suite: Suite) -> None:
        self._prefix = suite.prefix
        self._private_fields: set[str] = set()
        """TypeScript's are plain properties at run time. They must not count as behaviour."""

    def definitions(self, path: str, content: bytes, files: Container[str]) -> list[Definition]:
        if not _SOURCE.search(path):
            raise SyntaxError("it is no plain source")
        self._private_fields.update(_PRIVATE_FIELD.findall(decode(content)))
        try:
            return definitions_of(path, self._module(path, content))
        except RecursionError:
            raise SyntaxError("it is nested too deeply") from None

    def recorded_calls(self, recording: Recording) -> list[Seed]:
        return conformed(record(recording), recording.watched)

    def plain(self, value: Plain) -> str:
        return writing.plain(value)

    def group(self, group: Group, parts: list[str]) -> str:
        return writing.group(group.kind, parts)

    def assignment(self, variable: str, expression: str) -> str:
        return f"const {variable} = {expression}"

    def with_test(self, path: str, text: str, code: str, expected: Expectation) -> str:
        return pinning.with_test(path.removeprefix(self._prefix), text, code, expected)

    def start_worker(self, tree: SandboxedTree, orders: dict[str, Any]) -> AbstractContextManager[Process]:
        probes = Probes()
        sources = {}
        for path, lines in orders["definitions"].items():
            module = self._module(path, (tree.top / path).read_bytes())
            probed = probes.added_to(path, module, set(lines), set(orders["changed"].get(path, ())))
            sources[str((tree.top / path).resolve())] = decode(probed)
        own = {"sources": sources, "probes": probes.changed, "private_fields": sorted(self._private_fields)}
        scratch = tree.new_scratch()
        file = scratch / "orders.json"
        file.write_text(json.dumps({**orders, **own}))
        return tree.start(["node", str(INJECTED / "replay.cjs"), str(file)], scratch, readable=[INJECTED])

    def _module(self, path: str, content: bytes) -> Module:
        return Module(path.removeprefix(self._prefix), content)
