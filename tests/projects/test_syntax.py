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
    "test('a', () => {",
    "func TestA(t *testing.T) {",
    "expect(a).toBe(",
    "assert_eq!(",
    "if a != 1 {",
    "t.Fatal()",
    "try {} catch {",
]
CODE = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=25).map("".join)
SYNTAXES = {"a.rs": RustSyntax(), "a_test.go": GoSyntax(), "a.js": JavaScriptSyntax(), "a.ts": JavaScriptSyntax()}


@given(CODE, CODE)
def test_any_text_can_be_read_as_code(text, other):
    for path, syntax in SYNTAXES.items():
        assert syntax.code_only(path, text).count("\n") == text.count("\n")
        assert syntax.without_tests_using(path, text, set()) == text
        assert all(item in syntax.with_tests_of(text, other) for item in syntax.inline_tests(other))
        file = syntax.read(path, text)
        for function in (*file.tests.values(), *file.helpers.values()):
            assert function.text in text
            assert all(assertion.lines.start in function.lines for assertion in function.assertions)
        assert all(handler.span[1] <= len(text.encode()) for handler in file.catch_alls())


@pytest.mark.parametrize("literal", [r"/\(/", "/'/", "`${')'}`", "<b>it's (</b>", "'é('"])
def test_a_javascript_test_ends_where_it_ends_whatever_its_literals_hold(literal):
    first = f"test.failing('first', () => {{ expect(a).toMatch({literal}); }})"
    second = "it(`second`, () => { b('x'); })"
    text = f"// test('second', ...\n{first};\n{second};\n"

    tests = JavaScriptSyntax().read("a.test.jsx", text).tests.values()

    assert [(test.text, test.line, test.expects_failure) for test in tests] == [(first, 2, True), (second, 3, False)]


def test_a_javascript_title_leads_to_its_test_through_groups_and_templates():
    text = """
    describe('a', () => { it('adds', () => {}); it.each([[1, 2]])('sums %i and %i', () => {}); });
    describe('b', () => { it('adds', () => { server.on('close', () => {}); }); it("takes [1]", () => {}); });
    for (const { name } of cases) test(name, () => {});
    """
    file = JavaScriptSyntax().read("a.test.js", text)
    reported = ["b::adds", "a::adds[2]", "a::sums 1 and 2", "b::takes [1]", "any other"]

    assert list(map(file.name_of, reported)) == ["b::adds", "a::adds", "a::sums %i and %i", "b::takes [1]", "name"]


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
