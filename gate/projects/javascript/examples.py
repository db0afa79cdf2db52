"""The `ExampleRunner` of JavaScript and TypeScript."""

import re
import shlex
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from gate.core.regex import regex
from gate.core.text import load_json
from gate.projects.examples import ExampleRunner, Order, Statement, Trial, any_of, free_names
from gate.projects.javascript.statements import read_statements
from gate.projects.sandboxed import SandboxedTree

_INJECTED = Path(__file__).with_name("injected")
_NODE_MODULES = ("assert", "fs", "path", "os", "util", "url", "stream", "events")
_MOST_FILES = 5
_IMPORT = regex(r"""(?m)^(?:import|const|let|var) ([^=;'"]{1,400}?) (?:from |= require\()['"]([^'"\n]+)['"]\)?;?$""")


class JavaScriptExamples(ExampleRunner):
    language = "javascript"
    fences = ("js", "javascript", "mjs", "cjs", "jsx", "node", "ts", "typescript", "tsx")
    comment_mark = "//"

    def statements(self, code: str) -> list[Statement]:
        return read_statements(code)

    def of_command(self, words: Sequence[str]) -> list[Statement]:
        match list(words):
            case ["node", "-e" | "--eval" | "-p" | "--print", code]:
                return read_statements(code)
            case ["node" | "tsx" | "ts-node", file, *arguments] if self._is_source(file):
                start = file
            case ["npx", program, *arguments] | [program, *arguments] if program in self._programs:
                start = self._programs[program]
            case _:
                return []
        return [Statement(f"$ {shlex.join(words)}", "command", words=(start, *arguments))]

    def prepare(self, pair: Sequence[SandboxedTree], orders: Sequence[Order], seconds: float) -> Trial:
        commands = {side: ["node", str(_INJECTED / "example.cjs")] for side in pair}
        names = sorted(free_names(orders))
        lines = (
            self.lines_like(self.layout.new_tree, f"(export|function|class|const).*{any_of(names)}") if names else []
        )
        choices = {name: self._choices(name, lines) for name in names}
        tracked = [self.layout.inner(path) for path in self.sources]
        return Trial(commands, {"choices": choices, "tracked": tracked}, orders, [_INJECTED], seconds)

    def for_a_test(self, code: str) -> str:
        return _IMPORT.sub(self._one_import_a_line, code)

    def _one_import_a_line(self, found: re.Match[str]) -> str:
        names, specifier = found[1], found[2]
        if specifier == self._manifest.get("name"):
            specifier = self._own_specifier(specifier)
        parts = [names]
        if names.startswith("{"):
            parts = [f"{{ {name.strip()} }}" for name in names.strip("{}").split(",") if name.strip()]
        if found[0].startswith("import"):
            return "\n".join(f"import {part} from '{specifier}'" for part in parts)
        return "\n".join(f"const {part} = require('{specifier}')" for part in parts)

    def _own_specifier(self, package: str) -> str:
        """Node knows a package by its own name only if it has `exports`, and those may lead to a build."""
        entries = (str(self._manifest.get("main")), "index.js", "src/index.ts", "src/index.js")
        return next((f"./{entry.removeprefix('./')}" for entry in entries if self._is_source(entry)), package)

    def _choices(self, name: str, lines: list[tuple[str, str]]) -> list[str]:
        """Imports that would bind a name which the example takes for granted, the likeliest first."""
        package = str(self._manifest.get("name") or ".")
        named, whole = f"import {{ {name} }} from ", f"import {name} from "
        choices = [named + repr(package)]
        if _same_word(name, package.rpartition("/")[2]):
            choices += [whole + repr(package), f"import * as {name} from {package!r}"]

        exported = re.compile(
            rf"(?:\bexports?\b.{{0,200}}|^(?:async )?(?:function|class|const) )(?<![\w$]){re.escape(name)}\b"
        )
        sources = set(self.sources)
        files = {path: line for path, line in lines if path in sources and exported.search(line[:300])}
        for path in sorted(files, key=lambda path: path not in self.changed_sources)[:_MOST_FILES]:
            specifier = f"./{self.layout.inner(path)}"
            choices.append(named + repr(specifier))
            if re.search(r"export default|module\.exports = (?!\{)", files[path]):
                choices.append(whole + repr(specifier))
        namesakes = [path for path in self.sources if _same_word(name, Path(path).stem)][:_MOST_FILES]
        for specifier in (f"./{self.layout.inner(path)}" for path in namesakes):
            choices += [whole + repr(specifier), f"import * as {name} from {specifier!r}"]
        return [*choices, *([whole + repr(f"node:{name}")] if name in _NODE_MODULES else [])]

    def _is_source(self, file: str) -> bool:
        return self.layout.suite.prefix + file.removeprefix("./") in self.sources

    @cached_property
    def _manifest(self) -> dict[str, Any]:
        try:
            return dict(load_json(self.layout.read(self.layout.new, self.layout.suite.manifest) or b"{}"))
        except (ValueError, TypeError):
            return {}

    @cached_property
    def _programs(self) -> dict[str, str]:
        """The programs that the package installs, each with its file."""
        programs = self._manifest.get("bin")
        if isinstance(programs, str):
            return {str(self._manifest.get("name")).rpartition("/")[2]: programs}
        return {name: str(file) for name, file in programs.items()} if isinstance(programs, dict) else {}


def _same_word(name: str, other: str) -> bool:
    """`grayMatter` is `gray-matter`."""
    return name.lower().replace("_", "") == re.sub(r"\.js$|[-_.]", "", other.lower())
