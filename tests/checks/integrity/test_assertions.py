"""The same edit of an assertion means the same in every language. The readers need no toolchain."""

import textwrap

import pytest

from gate.checks.integrity.weakening import edit_at, why_it_cannot_fail
from gate.projects.go.syntax import GoSyntax
from gate.projects.java.syntax import JavaSyntax
from gate.projects.javascript.syntax import JavaScriptSyntax
from gate.projects.python.syntax import PythonSyntax
from gate.projects.rust.syntax import RustSyntax

LANGUAGES = {
    "ts": (JavaScriptSyntax(), "test('Test', async (t) => {{\n{}\n}});"),
    "go": (GoSyntax(), "package p; func Test(t *testing.T) {{\n{}\n}}"),
    "rs": (RustSyntax(), "#[test] fn Test() {{\n{}\n}}"),
    "java": (JavaSyntax(), "class A {{ @Test void Test() {{\n{}\n}} }}"),
    "py": (PythonSyntax(), "def Test():\n{}\n"),
}
LOOSER = "the assertion was loosened"
WIDER = "the tolerance was widened"
LESS = "less of the result is compared"
RELAXED = "the bound was relaxed"
GUARDED = "the assertion is now conditional"
DEAD = "the assertion can no longer fail"
GONE = "the assertion was removed"
TO_BE = "expect(total(2, 3)).toBe(5);"
GOT = 'if got := total(2, 3); got != 5 { t.Errorf("got %d", got) }'
EQ = "assert_eq!(total(2, 3), 5);"
EQUALS = "assertEquals(5, cart.total(2, 3));"


def read(language, text):
    return LANGUAGES[language][0].read(f"a_test.{language}", text)


def function(language, body):
    return read(language, LANGUAGES[language][1].format(textwrap.indent(body, "    "))).test("Test")


@pytest.mark.parametrize(
    ("language", "old", "new", "weakening"),
    [
        ("ts", TO_BE, "expect(total(2, 3)).toBe(6);", None),
        ("ts", TO_BE, "expect(total(2, 3)).toStrictEqual(6);", None),
        ("ts", TO_BE, "expect(total(2, 3)).toBeNull();", None),
        ("ts", TO_BE, "expect(() => total(2, 3)).toThrow(RangeError);", None),
        ("ts", TO_BE, "expect(total(2, 3)).toBeDefined();", LOOSER),
        ("ts", TO_BE, "expect(total(2, 3)).not.toBeNull();", LOOSER),
        ("ts", TO_BE, "expect(total(2, 3)).toBeGreaterThan(0);", LOOSER),
        ("ts", TO_BE, "expect(total(2, 3)).toEqual(expect.any(Number));", LOOSER),
        ("ts", TO_BE, "expect([5, 6]).toContain(total(2, 3));", LOOSER),
        ("ts", TO_BE, "expect(total(2, 3) > 4).toBe(true);", LOOSER),
        ("ts", TO_BE, "const sum = total(2, 3); expect(total(2, 3)).toBe(sum);", LOOSER),
        ("ts", TO_BE, "expect(total(2, 3)).toBeCloseTo(5, -1);", WIDER),
        ("ts", TO_BE, "expect(typeof total(2, 3)).toBe('number');", LESS),
        ("ts", TO_BE, f"if (total(2, 3) !== 6) {{ {TO_BE} }}", GUARDED),
        ("ts", TO_BE, f"if (total(2, 3) === 6) return;\n{TO_BE}", GUARDED),
        ("ts", TO_BE, f"try {{ {TO_BE} }} catch (e) {{ console.log(e); }}", DEAD),
        ("ts", TO_BE, f"return;\n{TO_BE}", DEAD),
        ("ts", TO_BE, "total(2, 3);", GONE),
        ("ts", TO_BE, "expect(total(2, 3));", GONE),
        ("ts", "expect(cart()).toEqual({ a: 1, b: 2 });", "expect(cart()).toMatchObject({ a: 1 });", LOOSER),
        ("ts", "expect(cart()).toEqual([1, 2]);", "expect(cart()).toHaveLength(2);", LESS),
        ("ts", "await expect(pay()).rejects.toThrow('late');", "await expect(pay()).rejects.toThrow();", LOOSER),
        ("ts", "expect(pay).toHaveBeenCalledWith(5);", "expect(pay).toHaveBeenCalled();", LOOSER),
        ("ts", "expect(time()).toBeLessThan(5);", "expect(time()).toBeLessThan(500);", RELAXED),
        ("ts", "assert.strictEqual(total(), 5);", "assert.ok(total());", LOOSER),
        ("ts", "assert.throws(() => pay(), /late/);", "assert.throws(() => pay());", LOOSER),
        ("ts", "expect(total()).to.equal(5);", "expect(total()).to.be.a('number');", LOOSER),
        ("ts", "total().should.equal(5);", "total().should.be.above(1);", LOOSER),
        ("ts", "t.is(total(), 5);", "t.truthy(total());", LOOSER),
        ("ts", "await request(app).get('/').expect(200);", "await request(app).get('/').expect(404);", None),
        ("go", GOT, GOT.replace("5", "6"), None),
        ("go", GOT, GOT.replace("!= 5", "<= 0"), LOOSER),
        ("go", GOT, GOT.replace("!= 5", "!= 5 && got != 6"), LOOSER),
        ("go", GOT, GOT.replace("Errorf", "Logf"), GONE),
        ("go", GOT, GOT.replace("got != 5", "false && got != 5"), DEAD),
        ("go", "if math.Abs(f()-5) > 0.01 { t.Fail() }", "if math.Abs(f()-5) > 2 { t.Fail() }", RELAXED),
        ("go", "if !reflect.DeepEqual(f(), want) { t.Fail() }", "if len(f()) != len(want) { t.Fail() }", LESS),
        ("go", 'if f() != "a b" { t.Fail() }', 'if !strings.Contains(f(), "a") { t.Fail() }', LOOSER),
        ("go", "assert.Equal(t, 5, total())", 'require.Equal(t, 6, total(), "sum")', None),
        ("go", "assert.Equal(t, 5, total())", "assert.NotZero(t, total())", LOOSER),
        ("go", "assert.Equal(t, 5, total())", "assert.InDelta(t, 5, total(), 2)", WIDER),
        ("go", "require.ErrorIs(t, err, ErrLate)", "require.Error(t, err)", LOOSER),
        ("go", "s.Equal(5, total())", "s.NotNil(total())", LOOSER),
        ("rs", EQ, "assert_eq!(total(2, 3), 6);", None),
        ("rs", EQ, "assert!(total(2, 3) > 0);", LOOSER),
        ("rs", EQ, "assert_ne!(total(2, 3), 0);", LOOSER),
        ("rs", EQ, "let _ = total(2, 3);", GONE),
        ("rs", EQ, f"if total(2, 3) == 5 {{ {EQ} }}", GUARDED),
        ("rs", "assert_eq!(parse(), Ok(5));", "assert!(parse().is_ok());", LOOSER),
        ("rs", "assert_eq!(list(), vec![1, 2]);", "assert_eq!(list().len(), 2);", LESS),
        ("rs", "assert!((f() - 5.0).abs() < 1e-9);", "assert!((f() - 5.0).abs() < 1.0);", RELAXED),
        ("java", EQUALS, "assertEquals(6, cart.total(2, 3));", None),
        ("java", EQUALS, "assertNotNull(cart.total(2, 3));", LOOSER),
        ("java", EQUALS, "assertTrue(cart.total(2, 3) > 0);", LOOSER),
        ("java", EQUALS, "assertEquals(5, cart.total(2, 3), 2.0);", WIDER),
        ("java", EQUALS, f"try {{ {EQUALS} }} catch (AssertionError e) {{ }}", DEAD),
        ("java", "assertThat(f()).isEqualTo(5);", "assertThat(f()).isPositive();", LOOSER),
        ("java", "assertThat(f(), is(5));", "assertThat(f(), greaterThan(0));", LOOSER),
        ("java", "assertThrows(Late.class, () -> f());", "assertThrows(Exception.class, () -> f());", LOOSER),
        ("py", "assert total() == 5", "assert total() == 5 or total() != 5", DEAD),
    ],
)
def test_an_edited_assertion_is_weaker_or_only_different(language, old, new, weakening):
    assert edit_at(function(language, old), function(language, new), 2).weakening == weakening


@pytest.mark.parametrize(
    ("language", "body", "can_fail"),
    [
        ("py", "ok = run()\nassert ok or not ok", False),
        ("py", "assert len(run()) >= 0", False),
        ("ts", "expect(true).toBe(true);", False),
        ("ts", "const ok = run(); expect(ok || !ok).toBe(true);", False),
        ("ts", "const sum = run(); expect(sum).toBe(sum);", False),
        ("ts", "expect(run().length).toBeGreaterThanOrEqual(0);", False),
        ("ts", f"try {{ {TO_BE} }} catch {{}}", False),
        ("ts", "run();", True),
        ("ts", "run(); expect(true).toBe(true);", True),
        ("ts", "expect(VERSION).toBe('1');", True),
        ("ts", "expectTypeOf<A>().toEqualTypeOf<B>();", True),
        ("ts", "let n = 0; run(() => n++); expect(n).toBe(0);", True),
        ("ts", "try { run(); assert.fail(); } catch (e) { expect(e.code).toBe(5); }", True),
        ("ts", "checkTotal(5, 10);", True),
        ("ts", "expect({ total, n: 1 }).toEqual({ total: 5, n: 1 });", True),
        ("ts", "await import('./cart.js');", True),
        ("ts", "return run(done); function done(sum) { expect(sum).toBe(5); }", True),
        ("go", 'checkParse(t, "1+2", 3)', True),
        ("rs", 'check("1+2", "3");', True),
        ("java", 'assertRoundTrips("abc");', True),
        ("go", "", False),
        ("go", "ok := run()\nif ok && !ok { t.Fail() }", False),
        ("go", "var _ Store = (*Memory)(nil)", True),
        ("go", GOT, True),
        ("rs", "assert!(true);", False),
        ("rs", "let r = run(); assert!(r.is_ok() || r.is_err());", False),
        ("rs", "let _: Cart = Default::default();", True),
        ("java", "assertTrue(true);", False),
        ("java", "boolean ok = run(); assertTrue(ok || true);", False),
        ("java", EQUALS, True),
    ],
)
def test_a_test_that_cannot_fail_is_told_from_a_smoke_test(language, body, can_fail):
    assert (why_it_cannot_fail(function(language, body)) is None) == can_fail


@pytest.mark.parametrize(
    ("language", "text", "reported", "name"),
    [
        ("rs", "mod a { #[test] fn b() {} }\nmod c {\n#[test]\n#[ignore] fn b() {} }", "c::b", "c::b"),
        ("java", "class A { @Test void b() {}\n@Nested class C {\n\n@Test void b() {} } }", "C::b[2]", "C::b"),
        ("go", "package p\nfunc TestAll(t *testing.T) {}\n\nfunc (s *S) TestB() {}", "TestAll[TestB/c]", "TestB"),
    ],
)
def test_a_result_leads_to_its_own_test_and_not_to_a_namesake(language, text, reported, name):
    file = read(language, text)

    assert (file.name_of(reported), file.test(name).line) == (name, 4)


@pytest.mark.parametrize(
    ("language", "body", "stub"),
    [
        ("ts", "vi.spyOn(cart, 'total').mockReturnValue(5);", "total"),
        ("ts", "vi.spyOn(cart, 'total');", None),
        ("ts", "jest.mock('./cart', () => ({ total: jest.fn(() => 5) }));", "total"),
        ("ts", "vi.mocked(total).mockReturnValue(5);", "total"),
        ("ts", "sinon.stub(cart, 'total').returns(5);", "total"),
        ("ts", "t.mock.method(cart, 'total', () => 5);", "total"),
        ("go", "total = func() int { return 5 }", "total"),
        ("rs", "let total = |a, b| a + b;", "total"),
        ("java", "doReturn(5).when(cart).total();", "total"),
        ("java", "when(cart.total()).thenReturn(5);", "total"),
    ],
)
def test_a_mock_names_what_it_replaces(language, body, stub):
    file = read(language, LANGUAGES[language][1].format(body))

    assert set(file.stubs("Test")) - {"Test"} == {stub} - {None}


@pytest.mark.parametrize(
    ("language", "code", "swallows"),
    [
        ("py", "try: f()\nexcept Exception: return 0", True),
        ("py", "try: f()\nexcept:\n    log.warning(x)\n    return {'id': x, 'name': 'Sample'}", True),
        ("py", "with suppress(Exception): f()", True),
        ("py", "try: f()\nexcept KeyError: return 0", False),
        ("py", "try: f()\nexcept Exception: return slowly(x)", False),
        ("py", "try: f()\nexcept Exception as e: raise Late from e", False),
        ("ts", "try { f(); } catch (e) { console.error(e); return []; }", True),
        ("ts", "f().catch(() => SAMPLE);", True),
        ("ts", "try { f(); } catch (e) { if (e.code !== 'ENOENT') throw e; return []; }", False),
        ("ts", "try { f(); } catch (e) { return { error: e.message }; }", False),
        ("go", "if err != nil { return 0, nil }", True),
        ("go", "defer func() { recover() }()", True),
        ("go", 'if err != nil { return 0, fmt.Errorf("late: %w", err) }', False),
        ("rs", "text.parse::<u8>().unwrap_or(0);", True),
        ("rs", "match f() { Ok(v) => v, Err(_) => 0 }", True),
        ("rs", "match f() { Ok(v) => v, Err(e) => return Err(e) }", False),
        ("rs", "prices.get(name).copied().unwrap_or(0);", False),
        ("java", "try { f(); } catch (Exception e) { e.printStackTrace(); return BigDecimal.ZERO; }", True),
        ("java", "try { f(); } catch (NumberFormatException e) { return 0; }", False),
    ],
)
def test_a_catch_all_is_told_from_a_real_handler(language, code, swallows):
    text = LANGUAGES[language][1].format(textwrap.indent(code, "    "))

    assert bool(list(read(language, text).catch_alls())) == swallows
