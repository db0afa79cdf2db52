"""Rust source, through tree-sitter. Rust keeps tests in the files that they test, so this takes the two apart."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import tree_sitter_rust
from tree_sitter import Language, Node

from gate.core.regex import regex
from gate.projects.parsing import ParsedSyntax
from gate.projects.reading.model import SourceFile
from gate.projects.reading.parsed import ParsedFile
from gate.projects.reading.trees import Grammar, Span, cut, encode, insert, text_at, text_of

_RUST = Grammar(Language(tree_sitter_rust.language()), Path(__file__).with_name("queries"))
# To the grammar, a macro's arguments are only tokens. Those of these macros are expressions.
_MACRO_CALL = regex(r"\b((?:debug_|prop_)?assert(?!\w*matches)\w*|panic|unreachable)!(?=\()")
_VECTOR = regex(r"\bvec!(?=\[)")
_FOR_TESTS = regex(r"#\[\s*(?:cfg\(\s*(?:all\((?:[^()]*,)?\s*)?test\b|(?:\w+::)?test\b)")
_OWN_RUNNER = regex(r"^[^#\n]*\b(?:harness|runner) *=", re.M)
_COMMENTS = ("line_comment", "block_comment")
_NAMED_ITEMS = ("mod_item", "function_item")


class _Item(NamedTuple):
    node: Node
    span: Span
    """With its attributes."""
    attributes: str

    @property
    def is_for_tests(self) -> bool:
        return bool(_FOR_TESTS.search(self.attributes))

    @property
    def name(self) -> tuple[str, str] | None:
        """The kind and the name of a module or a function."""
        name = self.node.child_by_field_name("name")
        if name is None or self.node.type not in _NAMED_ITEMS:
            return None
        return self.node.type, text_of(name)


class RustSyntax(ParsedSyntax):
    skips_at_run_time = False
    compiles_tests_together = True
    has_inline_tests = True
    patched_assertion = regex(r"macro_rules! *(?:assert|panic)|\b(?:expect|assert)\w* as\b|\bas (?:expect|assert)\b")

    def grammar(self, path: str) -> Grammar:
        return _RUST

    def read(self, path: str, text: str) -> SourceFile:
        with_plain_calls = _VECTOR.sub("    ", _MACRO_CALL.sub(r"\1 ", text))
        return ParsedFile(_RUST, text, parsed_as=with_plain_calls)

    def inline_tests(self, text: str) -> list[str]:
        return [text_at(text, item.span).strip() for item in self._top_items(text) if item.is_for_tests]

    def with_tests_of(self, text: str, other: str) -> str:
        # Tests are matched by name too, since changing a module's `cfg` is one way to switch it off.
        names = {item.name for item in self._top_items(other) if item.is_for_tests and item.name}
        own_tests = [item.span for item in self._top_items(text) if item.is_for_tests or item.name in names]
        return "\n".join([cut(text, own_tests).rstrip(), *self.inline_tests(other), ""])

    def without_tests_using(self, path: str, text: str, names: set[str]) -> str:
        tests = {_item(match["test"][0]).span for match in self.matches("tests", path, text) if "test" in match}
        return self.cut_tests_using(path, text, tests, names)

    def may_hold_tests(self, path: str) -> bool:
        return super().may_hold_tests(path) or f"/{path}".endswith("/src/lib.rs")

    def with_failing_test(self, path: str, text: str, number: int) -> str | None:
        if "test]" not in self.code_only(path, text):
            return None
        test = f"\n#[test]\nfn verify_gate_planted_{number}() {{ assert_eq!(1, 2); }}\n"
        return insert(text, self._place_for_a_test(text), test)

    def may_ignore_new_test(self, text: str, *, is_reporting: bool) -> bool:
        """A file with a harness of its own reports its tests, and ignores `#[test]`."""
        return is_reporting

    def replaces_runner(self, path: str, old: str, new: str) -> bool:
        is_cargo_setting = path.endswith(("Cargo.toml", "config.toml"))
        return is_cargo_setting and len(_OWN_RUNNER.findall(new)) > len(_OWN_RUNNER.findall(old))

    def _place_for_a_test(self, text: str) -> int:
        """The end of the first test module, else of the file."""
        for item in self._top_items(text):
            if item.is_for_tests and item.node.type == "mod_item" and item.node.child_by_field_name("body"):
                return item.node.end_byte - 1
        return len(encode(text))

    def _top_items(self, text: str) -> Iterator[_Item]:
        for node in _RUST.parse(text).named_children:
            if node.type not in ("attribute_item", "inner_attribute_item", *_COMMENTS):
                yield _item(node)


def _item(node: Node) -> _Item:
    """To tree-sitter, an item's attributes are the siblings before it."""
    start = node.start_byte
    attributes = []
    sibling = node.prev_named_sibling
    while sibling and sibling.type in ("attribute_item", *_COMMENTS):
        if sibling.type == "attribute_item":
            start = sibling.start_byte
            attributes.append(text_of(sibling))
        sibling = sibling.prev_named_sibling
    return _Item(node, (start, node.end_byte), "".join(attributes))
