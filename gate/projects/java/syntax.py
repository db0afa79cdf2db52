"""Java source, through tree-sitter. Kotlin, Groovy and Scala get only what needs no parser."""

import re
from pathlib import Path

import tree_sitter_java
from tree_sitter import Language

from gate.core.regex import regex
from gate.projects.parsing import ParsedSyntax
from gate.projects.reading.model import SourceFile
from gate.projects.reading.trees import Grammar, insert, text_of
from gate.projects.syntax import Syntax

_JAVA = Grammar(Language(tree_sitter_java.language()), Path(__file__).with_name("queries"))
_TEST_ANNOTATION = regex(r"@(?:[\w.]+\.)?Test\b")


class JavaSyntax(ParsedSyntax):
    compiles_tests_together = True
    early_exit = regex(r"\.(?:exit|halt)\(\s*0")
    patched_assertion = regex(r"\bTestExecutionExceptionHandler\b|\bInvocationInterceptor\b|\bvoid assert[A-Z]")

    def grammar(self, path: str) -> Grammar:
        return _JAVA

    def code_only(self, path: str, text: str) -> str:
        return super().code_only(path, text) if path.endswith(".java") else Syntax().code_only(path, text)

    def definitions(self, path: str, text: str) -> set[str]:
        if path.endswith(".java"):
            return super().definitions(path, text)
        return set(re.findall(r"\b(?:fun|def|class|object|interface)\s+(\w+)", self.code_only(path, text))) - {"main"}

    def read(self, path: str, text: str) -> SourceFile:
        return super().read(path, text) if path.endswith(".java") else SourceFile()

    def without_tests_using(self, path: str, text: str, names: set[str]) -> str:
        if not path.endswith(".java"):
            return text
        spans = {match["test"][0].byte_range for match in self.matches("tests", path, text) if "test" in match}
        return self.cut_tests_using(path, text, spans, names)

    def with_failing_test(self, path: str, text: str, number: int) -> str | None:
        """Beside the file's first test and with its annotation, so that it suits the file's framework."""
        matches = self.matches("tests", path, text) if path.endswith(".java") else []
        for method in (match["test"][0] for match in matches if "test" in match):
            if annotation := _TEST_ANNOTATION.search(self.code_only(path, text_of(method))):
                body = 'throw new AssertionError("planted");'
                planted = f"\n{annotation[0]} public void testVerifyGatePlanted{number}() {{ {body} }}\n"
                return insert(text, method.end_byte, planted)
        return None
