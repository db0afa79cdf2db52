"""What each ecosystem reads from its source files."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.projects.go.syntax import GoSyntax
from gate.projects.javascript.syntax import JavaScriptSyntax
from gate.projects.rust.syntax import RustSyntax

PIECES = [
    *"{}()[];\"'`\\\n",
    "//",
    "/*",
    "*/",
    'r#"',
    "#[cfg(test)]",
    "#[test]",
    "#![a]",
    "mod tests ",
    "fn a(",
    "use ",
]
CODE = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=25).map("".join)
SYNTAXES = {"a.rs": RustSyntax(), "a_test.go": GoSyntax(), "a.js": JavaScriptSyntax(), "a.ts": JavaScriptSyntax()}


@given(CODE, CODE)
def test_any_text_can_be_read_as_code(text, other):
    for path, syntax in SYNTAXES.items():
        assert syntax.code_only(path, text).count("\n") == text.count("\n")
        assert syntax.without_tests_using(path, text, set()) == text
        assert all(item in syntax.with_tests_of(text, other) for item in syntax.inline_tests(other))
        found = syntax.find_test(path, text, "a")
        assert found is None or found.text in text


@pytest.mark.parametrize("literal", [r"/\(/", "/'/", "`${')'}`", "<b>it's (</b>", "'é('"])
def test_a_javascript_test_ends_where_it_ends_whatever_its_literals_hold(literal):
    first = f"test.failing('first', () => {{ expect(a).toMatch({literal}); }})"
    second = "it(`second`, () => { b('x'); })"
    text = f"// test('second', ...\n{first};\n{second};\n"

    assert JavaScriptSyntax().find_test("a.test.jsx", text, "first") == (first, 2, True)
    assert JavaScriptSyntax().find_test("a.test.jsx", text, "second") == (second, 3, False)


def test_inline_tests_are_told_from_braces_in_literals():
    tests = '#[cfg(test)]\nmod tests { const A: char = \'}\'; const B: &str = r#"}"}"#; /* } */ }'
    code = "//! Größe.\n#![deny(warnings)]\nfn a<'a>(b: &'a str) {}\n#[cfg(not(test))]\nuse a::{b, c};"

    assert RustSyntax().inline_tests(f"{code}\n{tests}\nfn z() {{}}\n") == [tests]
    assert RustSyntax().with_tests_of(f"{code}\n{tests}", "") == f"{code}\n"


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.js", "function a() { const x = 1 }\nexport const b = 1\nclass c { d() {} }\nmodule.exports.e = 1"),
        ("a.ts", "interface a {}\ntype b = 1\nlet c = <string>x\nenum d {}\nexport default function e() {}"),
        ("a_test.go", "package p\nfunc a() { x := 1 }\nfunc (t T) b() {}\ntype c int\nconst (\nd = 1\n)\nvar e = 1\n"),
        ("a.rs", "fn a() { let x = 1; }\nstruct b;\nconst c: u8 = 1;\nimpl b { fn d() {} fn new() {} }\nenum e {}"),
    ],
)
def test_definitions_are_the_names_that_other_code_can_use(path, text):
    assert SYNTAXES[path].definitions(path, text) == set("abcde")


@pytest.mark.parametrize(
    ("path", "kept", "removed"),
    [
        ("a_test.go", 'package p\nfunc TestA(t *testing.T) { a("gone") }\n', "func TestB(t *testing.T) { gone() }"),
        ("a.rs", "fn helper() { gone() }\n#[test]\nfn a() { /* gone */ }\n", "#[test]\n#[ignore]\nfn b() { gone() }"),
    ],
)
def test_only_the_tests_of_a_removed_name_are_cut(path, kept, removed):
    assert SYNTAXES[path].without_tests_using(path, kept + removed, {"gone"}) == kept
