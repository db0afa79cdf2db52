"""JavaScript and TypeScript source, through tree-sitter."""

from pathlib import Path

import tree_sitter_typescript
from tree_sitter import Language

from gate.core.regex import regex
from gate.projects.javascript.titles import JavaScriptFile
from gate.projects.parsing import ParsedSyntax
from gate.projects.reading.model import SourceFile
from gate.projects.reading.trees import Grammar
from gate.projects.syntax import Syntax

_QUERIES = Path(__file__).with_name("queries")
# The grammar with JSX reads plain JavaScript too. It cannot read `<T>value`, which only these files may hold.
_TSX = Grammar(Language(tree_sitter_typescript.language_tsx()), _QUERIES)
_TYPESCRIPT = Grammar(Language(tree_sitter_typescript.language_typescript()), _QUERIES)
_WITHOUT_JSX = (".ts", ".cts", ".mts")
# A component's file is mostly markup, which neither grammar reads.
_COMPONENTS = (".vue", ".svelte")

_TEST_CALL = regex(r"(?<![\w.$])(test|it)(?:\.\w+)?\(")
_MATCHERS = ("toBe", "toEqual", "toStrictEqual")
_ASSERTIONS = ("equal", "strictEqual", "deepEqual", "deepStrictEqual")


class JavaScriptSyntax(ParsedSyntax):
    helpers_can_patch = True
    early_exit = regex(r"\bprocess\.(?:exit|reallyExit)\b|\bexit\(\s*0")
    patched_assertion = regex(
        r"\bexpect\.extend\b|\b(?:expect|assert|test|it|exitCode)(?:\.\w+)* *=(?![=>])|\b(?:global|globalThis)\b"
        r"|\bassert *\[|\(\s*assert\s*,|\bfunction (?:expect|assert|test|it)\b"
        r"|\b(?:expect|assert)\w* as\b|\bas (?:expect|assert)\b|\baddEqualityTesters\b"
    )

    def grammar(self, path: str) -> Grammar:
        return _TYPESCRIPT if path.endswith(_WITHOUT_JSX) else _TSX

    def code_only(self, path: str, text: str) -> str:
        if path.endswith(_COMPONENTS):
            return Syntax().code_only(path, text)
        return super().code_only(path, text)

    def definitions(self, path: str, text: str) -> set[str]:
        if path.endswith(_COMPONENTS):
            return Syntax().definitions(path, text)
        return super().definitions(path, text)

    def read(self, path: str, text: str) -> SourceFile:
        return SourceFile() if path.endswith(_COMPONENTS) else JavaScriptFile(self.grammar(path), text)

    def with_failing_test(self, path: str, text: str, number: int) -> str | None:
        """One test that throws, and one for each assertion that the file uses, in case only that one is patched."""
        code = self.code_only(path, text)
        call = _TEST_CALL.search(code)
        if call is None or path.endswith(_COMPONENTS):
            return None
        bodies = ["throw new Error('planted')"]
        if "expect" in code:
            bodies += [f"expect(1).{name}(2)" for name in _MATCHERS if f".{name}(" in code]
        bodies += [f"assert.{name}(1, 2)" for name in _ASSERTIONS if f"assert.{name}(" in code]
        for index, body in enumerate(bodies):
            text += f"\n;{call[1]}('verify_gate_planted_{number} {index}', () => {{ {body}; }});\n"
        return text
