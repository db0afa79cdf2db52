"""Java source, through tree-sitter. Kotlin, Groovy and Scala get only what needs no parser."""

import re
from pathlib import Path

import tree_sitter_java
from tree_sitter import Language

from gate.projects.parsing import ParsedSyntax, insert, source_test, text_of
from gate.projects.syntax import SourceTest, Syntax

_JAVA = Language(tree_sitter_java.language())
_TEST_ANNOTATION = re.compile(r"@(?:[\w.]+\.)?Test\b")
_EXPECTS_FAILURE = re.compile(r"@Test\s*\([^)]*\bexpected(?:Exceptions)?\s*=")


class JavaSyntax(ParsedSyntax):
    queries = Path(__file__).with_name("queries")
    compiles_tests_together = True
    early_exit = re.compile(r"\.(?:exit|halt)\(\s*0")
    patched_assertion = re.compile(r"\bTestExecutionExceptionHandler\b|\bInvocationInterceptor\b|\bvoid assert[A-Z]")

    def language(self, path: str) -> Language:
        return _JAVA

    def code_only(self, path: str, text: str) -> str:
        return super().code_only(path, text) if path.endswith(".java") else Syntax().code_only(path, text)

    def definitions(self, path: str, text: str) -> set[str]:
        if path.endswith(".java"):
            return super().definitions(path, text)
        return set(re.findall(r"\b(?:fun|def|class|object|interface)\s+(\w+)", self.code_only(path, text))) - {"main"}

    def find_test(self, path: str, text: str, title: str) -> SourceTest | None:
        name = title.partition("[")[0]
        for match in self.matches("tests", path, text) if path.endswith(".java") else ():
            if text_of(match["name"][0]) == name:
                method = match["test"][0]
                return source_test(method, expects_failure=bool(_EXPECTS_FAILURE.search(text_of(method))))
        return None

    def without_tests_using(self, path: str, text: str, names: set[str]) -> str:
        if not path.endswith(".java"):
            return text
        methods = [match["test"][0] for match in self.matches("tests", path, text)]
        spans = [method.byte_range for method in methods if re.search(r"@\w*Test\b", text_of(method))]
        return self.cut_tests_using(path, text, spans, names)

    def with_failing_test(self, path: str, text: str, number: int) -> str | None:
        """Beside the file's first test and with its annotation, so that it suits the file's framework."""
        for match in self.matches("tests", path, text) if path.endswith(".java") else ():
            method = match["test"][0]
            if annotation := _TEST_ANNOTATION.search(self.code_only(path, text_of(method))):
                body = 'throw new AssertionError("planted");'
                planted = f"\n{annotation[0]} public void testVerifyGatePlanted{number}() {{ {body} }}\n"
                return insert(text, method.end_byte, planted)
        return None
