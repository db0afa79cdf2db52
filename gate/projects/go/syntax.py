"""Go source, through tree-sitter."""

import re
from pathlib import Path

import tree_sitter_go
from tree_sitter import Language

from gate.core.regex import regex
from gate.projects.parsing import ParsedSyntax
from gate.projects.reading.trees import Grammar

_GO = Grammar(Language(tree_sitter_go.language()), Path(__file__).with_name("queries"))


class GoSyntax(ParsedSyntax):
    compiles_tests_together = True
    early_exit = regex(r"\b(?:os|syscall)\.Exit\(\s*0|\bexit\(\s*0|\bTestMain\(")
    patched_assertion = regex(r"\b(?:expect|assert|exitCode)(?:\.\w+)* *=(?!=)")

    def grammar(self, path: str) -> Grammar:
        return _GO

    def without_tests_using(self, path: str, text: str, names: set[str]) -> str:
        tests = [match["test"][0] for match in self.matches("tests", path, text)]
        return self.cut_tests_using(path, text, [test.byte_range for test in tests], names)

    def with_failing_test(self, path: str, text: str, number: int) -> str | None:
        # The file must import `testing` already, or it would no longer build.
        if path.endswith("_test.go") and re.search(r"\*testing\.[TM]\b", self.code_only(path, text)):
            return f"{text}\nfunc TestVerifyGatePlanted{number}(t *testing.T) {{ t.Fail() }}\n"
        return None

    def may_ignore_new_test(self, text: str, *, is_reporting: bool) -> bool:
        """A build tag can keep the whole file out of the run."""
        return "//go:build" in text and not is_reporting

    def replaces_runner(self, path: str, old: str, new: str) -> bool:
        """Any edit inside `TestMain` can drop the run's status."""
        return path.endswith("_test.go") and self._test_main(path, old) != self._test_main(path, new)

    def _test_main(self, path: str, text: str) -> str | None:
        main = self.read(path, text).test("TestMain")
        return main.text if main else None
