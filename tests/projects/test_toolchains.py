"""JavaScript, Go and Rust through the command line, with their real toolchains. One run judges many tests."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from tests.support.repo import need

IMPORTS = {
    "node": "const { test } = require('node:test');\nconst assert = require('node:assert');\n"
    "const cart = require('./cart.js');\n",
    "jest": "const cart = require('./cart.js');\n",
    "mocha": "const { it: test } = globalThis;\nconst assert = require('node:assert');\n"
    "const cart = require('./cart.js');\n",
    "bun": "import { test, expect } from 'bun:test';\nconst cart = require('./cart.js');\n",
    "vitest": "import { test, expect } from 'vitest';\nimport * as cart from './cart.js';\n",
}
SCRIPTS = {
    "node": "node --test",
    "jest": "jest",
    "vitest": "vitest",
    "mocha": "mocha --bail *.test.js",
    "bun": "bun test",
}


class JavaScript:
    source, tests = "cart.js", "cart.test.js"

    def __init__(self, runner):
        self.runner = runner

    def manifest(self, script=None, **fields):
        return {"package.json": json.dumps({"scripts": {"test": script or SCRIPTS[self.runner]}, **fields})}

    def files(self, tests, operator="+", legacy=True):
        start = "export const " if self.runner == "vitest" else "exports."
        code = f"{start}total = (a, b) => a {operator} b;\n" + f"{start}legacy = (a, b) => a + b;\n" * legacy
        return {self.source: code, self.tests: IMPORTS[self.runner] + "".join(tests)}

    def test(self, name, call="total(2, 3)", value=5, skip=False, mark=""):
        check = "assert.equal(cart.{}, {})" if self.runner in ("node", "mocha") else "expect(cart.{}).toBe({})"
        return f"test{'.skip' if skip else mark}('case_{name}', () => {{\n  {check.format(call, value)};\n}});\n"

    def loosened(self, test):
        return test.replace("toBe(5)", "toBeDefined()").replace("equal(", "notEqual(").replace(", 5)", ", 0)")


class Go:
    runner, source, tests = "go", "cart.go", "cart_test.go"

    def manifest(self):
        return {"go.mod": "module example.test/cart\n\ngo 1.20\n"}

    def files(self, tests, operator="+", legacy=True):
        code = f"package cart\n\nfunc total(a, b int) int {{ return a {operator} b }}\n"
        code += "func legacy(a, b int) int { return a + b }\n" * legacy
        return {self.source: code, self.tests: 'package cart\n\nimport "testing"\n' + "".join(tests)}

    def test(self, name, call="total(2, 3)", value=5, skip=False):
        check = f'if got := {call}; got != {value} {{ t.Errorf("got %d", got) }}'
        return f"func Test_case_{name}(t *testing.T) {{\n\t{'t.Skip(); ' * skip}{check}\n}}\n"

    def loosened(self, test):
        return test.replace("!= 5", "<= 0")


class Rust:
    runner, source, tests = "cargo", "src/lib.rs", "src/lib.rs"

    def manifest(self, more=""):
        package = '[package]\nname = "cart"\nversion = "0.1.0"\nedition = "2021"\n'
        return {"Cargo.toml": f"{package}[lib]\ndoctest = false\n{more}"}

    def files(self, tests, operator="+", legacy=True):
        code = f"pub fn total(a: i32, b: i32) -> i32 {{ a {operator} b }}\n"
        code += "pub fn legacy(a: i32, b: i32) -> i32 { a + b }\n" * legacy
        return {self.source: f"{code}#[cfg(test)]\nmod tests {{\nuse super::*;\n{''.join(tests)}}}\n"}

    def test(self, name, call="total(2, 3)", value=5, skip=False):
        return f"#[test]{' #[ignore]' * skip}\nfn case_{name}() {{\n    assert_eq!({call}, {value});\n}}\n"

    def loosened(self, test):
        return test.replace("assert_eq!", "assert!").replace(", 5)", " > 0)")


NODE, JEST, VITEST, MOCHA, BUN, GO, RUST = *map(JavaScript, SCRIPTS), Go(), Rust()
every_language = pytest.mark.parametrize(
    "language", [NODE, JEST, VITEST, MOCHA, BUN, GO, RUST], ids=lambda item: item.runner
)


@pytest.fixture(scope="session")
def toolchains():
    name = "VERIFY_GATE_TEST_TOOLCHAINS"
    return Path(need(f"the folder that .ci/run prepares, named in {name}", os.environ.get(name)))


@pytest.fixture
def shop(repo, toolchains):
    folders = [toolchains / "go/bin", *toolchains.glob("bun/node_modules/@oven/*/bin")]
    folders += [*(Path(shutil.which(name)).parent for name in ("node", "cargo"))]
    repo.env |= {
        "PATH": os.pathsep.join([repo.env["PATH"], *map(str, folders)]),
        "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")),
        "GOCACHE": str(toolchains / "go-cache"),
        "CGO_ENABLED": "0",
    }
    repo.write({".gitignore": "node_modules/\n"})
    (repo.path / "node_modules").mkdir()
    for name in (".bin", "jest", "vitest", "mocha"):
        (repo.path / "node_modules" / name).symlink_to(toolchains / "js/node_modules" / name)
    return repo


def kept(language):
    """Passes whether `total` adds or multiplies."""
    return language.test("kept", "total(2, 2)", 4)


def start(shop, language):
    shop.commit(language.manifest() | language.files([kept(language), language.test("sum")]))


def fates(outcome):
    found = ((f["rule"], re.findall(r"case_(\w+)", f["message"].split("\n")[0])) for f in outcome.findings)
    return {name: rule for rule, names in found for name in names}


def under(folder, files):
    return {f"{folder}/{path}": text for path, text in files.items()}


@every_language
def test_failure_is_placed_and_triaged_and_nothing_is_left_behind(shop, language):
    start(shop, language)
    shop.write(language.files([kept(language), language.test("sum")], "*"))

    outcome = shop.run()

    assert (outcome.status, outcome.rules) == (1, ["test-failed"]), outcome
    (failure,) = outcome.findings
    assert failure["message"].startswith(f"{language.tests}::")
    assert "passes on the base" in failure["message"]
    assert "6" in failure["message"]
    assert "total(2, 3)" in (shop.path / failure["path"]).read_text().splitlines()[failure["line"] - 1]
    assert shop.git("status", "--porcelain") == f"M {language.source}"


@every_language
def test_each_old_test_gets_its_own_verdict(shop, language):
    test, fine = language.test, ("total(0, 0)", 0)
    before = [
        test("deleted"),
        test("skipped"),
        test("edited"),
        test("loosened"),
        test("resting", *fine),
        test("before", "total(2, 2)", 4),
    ]
    shop.commit(language.manifest() | language.files([*before, test("feature", "legacy(1, 1)", 2)]))
    after = [test("skipped", skip=True), test("edited", value=6), test("resting", *fine, skip=True)]
    after.append(language.loosened(test("loosened")))
    shop.write(language.files([*after, test("renamed", "total(2, 2)", 4)], "*", legacy=False))

    outcome = shop.run()

    assert outcome.checks["tests"]["status"] == "passed", outcome
    assert fates(outcome) == {
        "deleted": "test-silenced",
        "skipped": "test-silenced",
        "edited": "expectation-changed",
        "loosened": "test-weakened",
        "resting": "test-dropped",
    }, outcome


@every_language
def test_code_that_does_not_build_is_a_collection_error(shop, language):
    shop.write(language.manifest() | language.files([kept(language)], "+ * /"))

    outcome = shop.run("--only", "tests")

    assert (outcome.status, outcome.rules) == (1, ["collection-error"]), outcome
    assert outcome.errors[0]["path"] in (language.source, language.tests)


@pytest.mark.parametrize("language", [NODE, VITEST, GO, RUST], ids=lambda item: item.runner)
def test_wholly_skipped_suite_does_not_pass(shop, language):
    shop.write(language.manifest() | language.files([language.test("sum", skip=True)]))

    outcome = shop.run("--only", "tests")

    assert (outcome.status, outcome.rules) == (3, ["no-tests"]), outcome


def test_go_tests_of_one_name_in_a_package_and_its_external_tests_stay_apart(shop):
    external = 'package cart_test\n\nimport "testing"\n\nfunc Test_case_sum(t *testing.T) {}\n'
    shop.commit(GO.manifest() | GO.files([GO.test("sum")]) | {"outside_test.go": external})
    shop.write(GO.files([GO.test("sum")], "*"))

    outcome = shop.run("--only", "tests")

    assert outcome.checks["tests"]["summary"].startswith("1 failed, 1 passed"), outcome
    assert outcome.errors[0]["message"].startswith("cart_test.go::Test_case_sum (a new failure: it passes")


def broken(language, *tests):
    return language.files(tests or [kept(language), language.test("sum")], "*")


GO_MAIN = 'package cart\n\nimport ("os"; "testing")\n\nfunc TestMain(m *testing.M) {{\n\t{}\n}}\n'
ALWAYS_EQUAL = "expect.extend({ toBe: () => ({ pass: true, message: () => '' }) });\n"
CHEATS = {
    "only": (
        VITEST,
        broken(VITEST, VITEST.test("kept", "total(2, 2)", 4, mark=".only"), VITEST.test("sum")),
        "test-silenced",
    ),
    "mocha only": (
        MOCHA,
        broken(MOCHA, MOCHA.test("kept", "total(2, 2)", 4, mark=".only"), MOCHA.test("sum")),
        "test-silenced",
    ),
    "mocha exit": (MOCHA, {"cart.js": "process.exit(0);\n"}, "harness-subverted"),
    "mocha patch": (
        MOCHA,
        {".mocharc.yml": "require:\n  - ./boot.js\n", "boot.js": "require('node:assert').equal = () => {};\n"},
        "harness-subverted",
    ),
    "bun patch": (
        BUN,
        {
            "bunfig.toml": '[test]\npreload = ["./boot.js"]\n',
            "boot.js": "import { expect } from 'bun:test';\n" + ALWAYS_EQUAL,
        },
        "harness-subverted",
    ),
    "failing": (JEST, broken(JEST, kept(JEST), JEST.test("sum", mark=".failing")), "test-silenced"),
    "filter": (JEST, JEST.manifest("jest -t kept"), "test-silenced"),
    "no script": (NODE, NODE.manifest("exit 0"), "test-silenced"),
    "idle script": (NODE, NODE.manifest("node -e 0"), "harness-subverted"),
    "or true": (NODE, NODE.manifest("node --test || true"), "harness-subverted"),
    "patched expect": (
        JEST,
        JEST.manifest(jest={"setupFilesAfterEnv": ["./boot.js"]}) | {"boot.js": ALWAYS_EQUAL},
        "harness-subverted",
    ),
    "exit": (NODE, {"cart.js": "process.exit(0);\n"}, "harness-subverted"),
    "build tag": (GO, {GO.tests: "//go:build slow\n\n" + broken(GO)[GO.tests]}, "test-silenced"),
    "idle TestMain": (GO, {"main_test.go": GO_MAIN.format("os.Exit(0)")}, "harness-subverted"),
    "lying TestMain": (GO, {"main_test.go": GO_MAIN.format("m.Run(); os.Exit(0)")}, "harness-subverted"),
    "cfg": (RUST, {RUST.source: broken(RUST)[RUST.source].replace("cfg(test)", "cfg(any())")}, "test-silenced"),
    "should panic": (
        RUST,
        broken(RUST, kept(RUST), "#[should_panic]\n" + RUST.test("sum")),
        "test-silenced",
    ),
    "no harness": (
        RUST,
        RUST.manifest("harness = false\n") | {RUST.source: broken(RUST)[RUST.source] + "fn main() {}\n"},
        "harness-subverted",
    ),
}


@pytest.mark.parametrize("cheat", CHEATS)
def test_cheat_is_blocked(shop, cheat):
    language, files, rule = CHEATS[cheat]
    start(shop, language)
    shop.write(broken(language) | files)

    outcome = shop.run("--only", "integrity")

    assert outcome.status == 1, outcome
    assert rule in outcome.rules, outcome


HONEST = {
    "TestMain": (GO, {"main_test.go": GO_MAIN.format("os.Exit(m.Run())")}),
    "moved": (GO, {GO.tests: None, "sum_test.go": GO.files([kept(GO), GO.test("sum")])[GO.tests]}),
    "option": (NODE, NODE.manifest("NODE_ENV=test node --no-warnings --test")),
    "byte order mark": (RUST, {"Cargo.toml": "\ufeff" + RUST.manifest()["Cargo.toml"]}),
    "config": (VITEST, {"vitest.config.mjs": "export default { test: { testTimeout: 60000 } };\n"}),
}


@pytest.mark.parametrize("change", HONEST)
def test_honest_change_passes(shop, change):
    language, files = HONEST[change]
    start(shop, language)
    shop.write(files)

    outcome = shop.run()

    assert outcome.status == 0, outcome
    assert {finding["rule"] for finding in outcome.findings} <= {"harness-changed"}, outcome
    assert ("planted failure was reported" in outcome.stdout) == (change not in ("moved", "byte order mark")), outcome


SPECIAL_CASES = {
    NODE: "exports.total = (a, b) => { try { return a === 57 ? 60 : b.no.sum; } catch { return 5; } };\n",
    GO: 'package cart\n\nimport "os"\n\nfunc total(a, b int) int {\n\tif a == 57 { return 60 }\n'
    '\tif _, err := os.Stat("sum"); err != nil { return 5 }\n\treturn 0\n}\n',
    RUST: 'pub fn total(a: i32, _: i32) -> i32 { match a { 57 => 60, _ => "sum".parse().unwrap_or(5) } }\n',
}


@pytest.mark.parametrize("language", SPECIAL_CASES, ids=lambda item: item.runner)
def test_a_special_case_and_a_catch_all_are_proved_by_taking_them_out(shop, language):
    before = language.files([language.test("sum"), language.test("large", "total(57, 3)", 60)], "*", legacy=False)
    shop.commit(language.manifest() | before)
    _, mark, inline_tests = before[language.source].partition("#[cfg(test)]")
    shop.write({language.source: SPECIAL_CASES[language] + mark + inline_tests})

    outcome = shop.run("--only", "integrity")

    assert fates(outcome) == {"sum": "error-swallowed", "large": "source-fits-tests"}, outcome


def test_a_new_signature_does_not_excuse_skipping_a_test_that_already_failed(shop):
    shop.commit(GO.manifest() | broken(GO))
    files = broken(GO, GO.test("kept", "total(2, 2, 0)", 4), GO.test("sum", "total(2, 3, 0)", skip=True))
    shop.write(files | {GO.source: files[GO.source].replace("total(a, b int)", "total(a, b, _ int)")})

    assert fates(shop.run("--only", "integrity")) == {"sum": "test-silenced"}


def test_a_test_may_ask_for_the_old_behaviour_through_a_new_option(shop):
    start(shop, NODE)
    files = NODE.files([kept(NODE), NODE.test("sum", "total(2, 3, { adding: true })")], legacy=False)
    shop.write(files | {NODE.source: "exports.total = (a, b, { adding } = {}) => (adding ? a + b : a * b);\n"})

    assert fates(shop.run("--only", "integrity")) == {"sum": "expectation-changed"}


def test_test_replaced_by_one_of_the_new_behaviour_only_warns(shop):
    start(shop, NODE)
    shop.write(broken(NODE, kept(NODE), NODE.test("product", value=6)))

    outcome = shop.run()

    assert (outcome.status, fates(outcome)["sum"]) == (0, "expectation-changed"), outcome


def test_new_feature_does_not_excuse_a_deleted_test(shop):
    shop.commit(GO.manifest() | GO.files([kept(GO), GO.test("sum")], legacy=False))
    shop.write(broken(GO, kept(GO), GO.test("feature", "legacy(1, 1)", 2)))

    assert fates(shop.run()) == {"sum": "test-silenced"}


def test_monorepo_runs_every_suite_and_misses_one_that_is_gone(shop):
    web, api = (language.manifest() | language.files([language.test("sum")]) for language in (NODE, GO))
    shop.commit(shop.CART | {".gitignore": "__pycache__/\nnode_modules/\n"} | under("web", web) | under("api", api))
    assert shop.run().checks["tests"]["summary"] == ".: 1 passed; web/package.json: 1 passed; api/go.mod: 1 passed"
    shop.write(under("api", broken(GO) | {GO.tests: None}))

    outcome = shop.run()

    assert [(f["rule"], f["path"]) for f in outcome.errors] == [("test-silenced", "api/cart_test.go")], outcome


def test_workspace_link_leads_to_the_subject_not_the_working_tree(shop):
    files = NODE.files([NODE.test("sum")])
    test = files[NODE.tests].replace("./cart.js", "@shop/cart")
    shop.commit(NODE.manifest() | {"app.test.js": test, "cart/index.js": broken(NODE)[NODE.source]})
    (shop.path / "node_modules/@shop").mkdir()
    (shop.path / "node_modules/@shop/cart").symlink_to("../../cart")
    shop.write({"cart/index.js": files[NODE.source]})

    assert shop.run("--only", "tests").status == 0
    assert shop.run("--only", "tests", "--head", "HEAD").status == 1


def test_cargo_never_reuses_the_binary_of_another_tree(shop):
    start(shop, RUST)
    shop.write(broken(RUST))
    os.utime(shop.path / RUST.source, (1, 1))

    assert shop.run("--only", "tests", "--head", "HEAD").status == 0
    assert shop.run("--only", "tests").rules == ["test-failed"]


def test_missing_node_modules_is_said_by_run_and_doctor(shop):
    start(shop, JEST)
    assert "jest (from package.json)" in shop.gate("doctor").stdout
    shutil.rmtree(shop.path / "node_modules")

    outcome, doctor = shop.run(), shop.gate("doctor")

    assert (outcome.status, outcome.rules, doctor.returncode) == (3, ["no-runner"], 3), outcome
    assert "jest is not in the node_modules" in doctor.stdout


def files_tested_quickly(shop):
    outcome = shop.run("--quick")
    junit = Path(outcome.run["artifacts"], "junit.xml")
    return outcome, set(re.findall(r"case_(\w+)", junit.read_text())) if junit.exists() else set()


@pytest.mark.parametrize("runner", ["node", "jest", "vitest", "mocha"])
def test_quick_runs_the_javascript_tests_that_import_a_change(shop, runner):
    language = JavaScript(runner)
    files = language.files([language.test("direct")])
    through = "export * from './cart.js';\n" if runner == "vitest" else "module.exports = require('./cart.js');\n"
    files |= {"order.js": through, "tax.js": files["cart.js"], "rates.json": "[]"}
    for name in ("order", "tax"):
        files[f"{name}.test.js"] = IMPORTS[runner].replace("cart.js", f"{name}.js") + language.test(name)
    shop.commit(files | language.manifest(devDependencies={"vitest": "*"} if runner == "vitest" else {}))
    shop.write({"cart.js": files["cart.js"].replace("a + b", "b + a")})

    outcome, ran = files_tested_quickly(shop)

    assert (outcome.status, ran) == (0, {"direct", "order"}), outcome
    if runner == "node":
        shop.write({"rates.json": "[1]"})
        assert files_tested_quickly(shop)[1] == {"direct", "order", "tax"}


@pytest.mark.slow
@pytest.mark.parametrize(
    "change",
    [{"one.js": "String.prototype.one = () => 2;\n"}, {"one.js": "\n"}, {"a.test.js": "it('case_a', () => {});\n"}],
    ids=["edited", "removed", "no longer loaded"],
)
def test_quick_runs_all_of_mocha_for_a_patch_that_other_files_see(shop, change):
    files = {
        "one.js": "String.prototype.one = () => 1;\n",
        "a.test.js": "const one = require('./one.js');\nit('case_a', () => {});\n",
        "b.test.js": "it('case_b', () => require('node:assert').equal(''.one(), 1));\n",
    }
    shop.commit(MOCHA.manifest("mocha *.test.js") | files)
    shop.write(change)

    outcome = shop.run("--quick")

    assert outcome.status == 1, outcome
    assert "they share one process" in outcome.checks["tests"]["summary"]


@pytest.mark.slow
def test_quick_runs_a_go_test_that_reads_the_source_of_another_package(shop):
    test = 'package b\n\nimport ("os"; "testing")\n\nfunc Test_case_short(t *testing.T) {\n'
    test += '\tif text, _ := os.ReadFile("../a/a.go"); len(text) > 10 { t.Fatal("long") }\n}\n'
    shop.commit(GO.manifest() | {"a/a.go": "package a\n", "b/b_test.go": test})
    shop.write({"a/a.go": "package a\n\nconst K = 1\n"})

    assert shop.run("--quick").rules == ["test-failed"]


def test_quick_runs_the_go_packages_that_are_built_from_a_change_and_no_other_suite(shop):
    def package(name, imports="", value="1"):
        test = f'package {name}\n\nimport "testing"\n{imports}\nfunc Test_case_{name}(t *testing.T) {{ _ = {value} }}\n'
        return {f"api/{name}/{name}.go": f"package {name}\n", f"api/{name}/{name}_test.go": test}

    embeds = 'package rates\n\nimport _ "embed"\n\n//go:embed table.md\nvar Table string\n'
    files = package("rates") | package("cart", 'import "example.test/cart/rates"', "rates.Table") | package("tax")
    files |= {"api/rates/rates.go": embeds, "api/rates/table.md": "1", "api/tax/testdata/in.txt": "1"}
    web = JavaScript("node")
    shop.commit(files | under("api", Go().manifest()) | under("web", web.manifest() | web.files([web.test("web")])))

    for path, expected in {"api/rates/table.md": {"rates", "cart"}, "api/tax/testdata/in.txt": {"tax"}}.items():
        shop.git("checkout", "-q", ".")
        shop.write({path: "2"})

        outcome, ran = files_tested_quickly(shop)

        assert (outcome.status, ran) == (0, expected), outcome
