"""An example as a test, in the style of the file that it joins: its assertions, its imports and its semicolons."""

import posixpath
import re
from itertools import count

from gate.core.regex import regex
from gate.projects.calls.replayer import Expectation
from gate.projects.examples import Statement
from gate.projects.javascript.calls.nodes import end_of, parts
from gate.projects.javascript.calls.writing import plain
from gate.projects.javascript.statements import read_statements
from gate.projects.javascript.syntax import JavaScriptSyntax
from gate.projects.reading.trees import insert, text_of

_IMPORT = regex(r"(?:import|const) (.+?) (?:from |= require\()'(.+)'\)?")
_LOADS = regex(r"import\b|(?:const|let|var) [^=]{1,400}= *require\(|['\"]use strict")
_OWN_FILE = regex(r"""(?:from |require\()['"]\.[^'"]*?(\.[cm]?[jt]sx?)?['"]""")
_BUILT_IN_ERROR = regex(r"(?:Type|Range|Syntax|Reference|URI|Aggregate)?Error")
_PRIMITIVE = regex(r"[^\[{].*")
_INSPECT = "inspect({}, {{ depth: 6, compact: true, breakLength: Infinity }})"
# How each library says that two values are the same, that they are equal, that code throws, and that it rejects.
_STYLES = {
    "jest": (
        "expect({0}).toBe({1})",
        "expect({0}).toEqual({1})",
        "expect(() => {0}).toThrow({1})",
        "await expect(async () => {0}).rejects.toThrow({1})",
    ),
    "chai": ("expect({0}).to.equal({1})", "expect({0}).to.deep.equal({1})", "expect(() => {0}).to.throw({1})", ""),
    "assert": (
        "assert.strictEqual({0}, {1})",
        "assert.deepStrictEqual({0}, {1})",
        "assert.throws(() => {0}, {1})",
        "await assert.rejects(async () => {0}, {1})",
    ),
}


def with_test(path: str, text: str, code: str, expected: Expectation) -> str:
    """The path starts at the suite's folder. Raises SyntaxError if the file or the example does not parse."""
    file = _TestFile(path, text)
    statements = read_statements(code)
    if not statements:
        raise SyntaxError("the example does not parse")
    *steps, last = statements
    check, needs = _assertion(file, last.code.removesuffix(";"), expected)
    imports = [*needs, *(step.code for step in steps if step.kind == "import")]
    lines = [*(step.code.removesuffix(";") for step in steps if step.kind != "import"), check]

    body = "".join(f"{file.indent}{line}{file.semicolon}\n" for line in lines)
    waiting = "async " if re.search(r"\bawait\b", body) else ""
    test = (
        f"{file.declares_test}({file.quoted(_unused_title(last, text))}, {waiting}() => {{\n{body}}}){file.semicolon}"
    )
    return f"{file.with_imports(imports).rstrip()}\n\n{test}\n"


def _assertion(file: "_TestFile", expression: str, expected: Expectation) -> tuple[str, list[str]]:
    same, equal, throws, rejects = _STYLES[file.style]
    needs = ["import assert from 'node:assert'"] if file.style == "assert" else []
    if expected.kind == "shown":
        needs.append("import { inspect } from 'node:util'")
        return same.format(_INSPECT.format(expression), plain(expected.text)), needs
    if expected.kind == "literal":
        is_primitive = _PRIMITIVE.fullmatch(expected.text) and expected.text != "NaN"
        return (same if is_primitive else equal).format(expression, expected.text), needs

    if expected.module:
        needs.append(f"import {{ {expected.text} }} from {plain(expected.module)}")
    kind = expected.text if expected.module or _BUILT_IN_ERROR.fullmatch(expected.text) else "Error"
    if not expression.startswith("await "):
        return throws.format(expression, kind), needs
    if rejects and "chai" not in file.text:
        return rejects.format(expression.removeprefix("await "), kind), needs
    # Chai has no assertion for that.
    return same.format(f"({expression}.then(() => null, (error) => error)) instanceof {kind}", "true"), needs


def _unused_title(last: Statement, text: str) -> str:
    called = re.search(r"([\w$]+)\(", last.code)
    titles = (f"{called[1] if called else 'behaviour'} example {number}".removesuffix(" 1") for number in count(1))
    return next(title for title in titles if title not in text)


class _TestFile:
    def __init__(self, path: str, text: str) -> None:
        root = JavaScriptSyntax().grammar(path).parse(text)
        if root.has_error:
            raise SyntaxError("it does not parse")
        self.text = text
        self._folder = posixpath.dirname(path) or "."
        self._loads = [node for node in parts(root) if _LOADS.match(text_of(node))]
        self._bound = {name for node in parts(root) for each in read_statements(text_of(node)) for name in each.binds}
        self._is_module = any(node.type == "import_statement" for node in self._loads) or path.endswith(("mjs", "ts"))
        self.semicolon = ";" if re.search(r"(?m);$", text) else ""
        indented = re.search(r"(?m)^(\t| {2,4})(?=[^\s*])", text)
        self.indent = indented[1] if indented else "  "
        self.declares_test = "it" if re.search(r"(?<![\w.$])it[.(]", text) else "test"
        self.style = "assert"
        if re.search(r"\bexpect\(", text):
            self.style = "chai" if re.search(r"\)\s*\.(?:not\.)?to\.", text) else "jest"

    def quoted(self, text: str) -> str:
        return f'"{text}"' if self.text.count('"') > self.text.count("'") else f"'{text}'"

    def with_imports(self, imports: list[str]) -> str:
        """Those that it lacks follow its own."""
        lines = []
        for found in filter(None, map(_IMPORT.fullmatch, dict.fromkeys(imports))):
            names, source = found[1], self.quoted(self._specifier(found[2]))
            if names.strip("{ }") not in self._bound:
                self._bound.add(names.strip("{ }"))
                line = f"import {names} from {source}" if self._is_module else f"const {names} = require({source})"
                lines.append(line + self.semicolon)
        if not self._loads:
            return "".join(f"{line}\n" for line in lines) + self.text
        return insert(self.text, end_of(self._loads[-1]), "".join(f"\n{line}" for line in lines))

    def _specifier(self, specifier: str) -> str:
        """From this file's folder, and with the ending that its own imports have."""
        if not specifier.startswith("."):
            return specifier
        stem, ending = posixpath.splitext(posixpath.relpath(specifier, self._folder))
        own = [found[1] or "" for found in _OWN_FILE.finditer(self.text)]
        if own and not any(own) and ending in (".js", ".jsx", ".ts", ".tsx"):
            ending = ""
        elif not any("ts" in each for each in own):
            ending = ending.replace("tsx", "js").replace("ts", "js") if own else ending.removesuffix(".ts")
        return ("" if stem.startswith("../") else "./") + stem + ending
