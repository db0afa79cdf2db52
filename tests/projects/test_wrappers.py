"""Results test by test, whatever stands between the test command and the runner."""

import json

import pytest

from tests.projects.test_toolchains import (
    BUN,
    GO,
    JEST,
    MOCHA,
    NODE,
    RUST,
    VITEST,
    broken,
    fates,
    kept,
    shop,
    toolchains,
)
from tests.support.repo import need_program

__all__ = ["shop", "toolchains"]

SPAWN = "process.exit(require('child_process').spawnSync('{}', {{ shell: true, stdio: 'inherit' }}).status);\n"
AS_LIBRARY = (
    "const mocha = new (require('mocha'))();\nmocha.addFile('cart.test.js');\n"
    "mocha.run((failures) => (process.exitCode = failures));\n"
)
WRAPPED = {
    "script that sets NODE_OPTIONS": (
        JEST,
        JEST.manifest("sh check.sh") | {"check.sh": "NODE_OPTIONS=--no-warnings jest --bail\n"},
    ),
    "node script": (VITEST, VITEST.manifest("node check.cjs") | {"check.cjs": SPAWN.format("vitest --watch")}),
    "c8, and mocha restarting": (MOCHA, MOCHA.manifest("c8 --temp-directory $TMPDIR/c8 mocha --expose-gc *.test.js")),
    "mocha as a library": (MOCHA, MOCHA.manifest("node check.js") | {"check.js": AS_LIBRARY}),
    "one file of node:test": (NODE, NODE.manifest("node cart.test.js")),
    "make with no script": (NODE, {"package.json": "{}", "Makefile": "test:\n\tnode --test --test-reporter dot\n"}),
    "bun with no script": (BUN, {"package.json": "{}", "bun.lock": "{}"}),
    "the policy's command": (NODE, NODE.manifest() | {".verify-gate.toml": '[tests]\ncommand = "npm test"\n'}),
    "make and go": (GO, GO.manifest() | {"Makefile": "test:\n\tgo vet . && go test -v ./...\n"}),
    "make and cargo": (RUST, RUST.manifest() | {"Makefile": "test:\n\tcargo test -q --no-fail-fast -- --nocapture\n"}),
}


@pytest.mark.parametrize("wrapper", WRAPPED)
def test_skipped_failure_is_found_through_a_wrapper(shop, wrapper):
    language, files = WRAPPED[wrapper]
    need_program("make")
    shop.commit(files | language.files([kept(language), language.test("sum")]))
    shop.write(broken(language, kept(language), language.test("sum", skip=True)))

    outcome = shop.run("--only", "tests,integrity")

    assert "1 passed, 1 skipped" in outcome.checks["tests"]["summary"], outcome
    assert fates(outcome) == {"sum": "test-silenced"}, outcome


def test_recipe_gives_go_its_variables_and_is_harness(shop):
    needs_variable = GO.test("mode", 'len(os.Getenv("APP_ENV"))', 4)
    files = GO.files([needs_variable, GO.test("sum")])
    files[GO.tests] = files[GO.tests].replace('import "testing"', 'import ("os"; "testing")')
    shop.commit(GO.manifest() | files | {"Makefile": "test:\n\tAPP_ENV=test go test ./...\n"})
    shop.write({GO.source: broken(GO)[GO.source], "Makefile": "test:\n\tAPP_ENV=test go test -run mode ./...\n"})

    outcome = shop.run()

    assert outcome.checks["tests"]["status"] == "passed", outcome
    assert fates(outcome) == {"sum": "test-silenced"}, outcome


def test_runner_that_a_test_starts_is_not_the_suite(shop):
    inner = "require('child_process').spawnSync('mocha', ['fixture.js']).status"
    outer = f"it('case_outer', function () {{ this.timeout(0); require('assert').equal({inner}, 1); }});\n"
    shop.write(MOCHA.manifest() | {MOCHA.tests: outer, "fixture.js": "it('fails', () => { throw 1; });\n"})

    outcome = shop.run("--only", "tests")

    assert (outcome.status, outcome.checks["tests"]["summary"]) == (0, "1 passed"), outcome


def test_failing_mocha_hook_fails_the_tests_that_it_stops(shop):
    hook = "before(() => { if (cart.total(2, 3) !== 5) throw new Error('no'); });\n"
    tests = [f"describe('cart', () => {{\n{hook}{kept(MOCHA)}}});\n"]
    shop.commit(MOCHA.manifest() | MOCHA.files(tests))
    shop.write(MOCHA.files(tests, "*"))

    (failure,) = shop.run("--only", "tests").findings

    assert failure["message"].startswith("cart.test.js::cart::case_kept (a new failure: it passes on the base)")


def test_mocha_test_that_fails_after_its_end_is_one_test(shop):
    late = "it('late', (done) => { done(); done(); });\n"
    twins = "it('twin', () => {});\n" * 2
    shop.write(MOCHA.manifest() | {MOCHA.tests: late + twins})

    outcome = shop.run("--only", "tests")

    assert (outcome.status, outcome.checks["tests"]["summary"]) == (1, "1 failed, 2 passed"), outcome


def test_unknown_runner_is_judged_by_its_status_and_the_report_says_so(shop):
    shop.write({"package.json": json.dumps({"scripts": {"test": "node check.js"}}), "check.js": "console.log('ok');\n"})

    outcome = shop.run("--only", "tests")

    assert (outcome.status, outcome.checks["tests"]["summary"]) == (0, "`node check.js`, judged by its exit status")


def test_linter_runs_on_the_subject_alone(shop):
    runs = shop.path.parent / "runs"
    shop.write({"node_modules/eslint/cli.js": f"require('fs').appendFileSync({json.dumps(str(runs))}, 'x');\n"})
    shop.commit(NODE.manifest("node node_modules/eslint/cli.js && node --test") | NODE.files([NODE.test("sum")]))
    shop.write(broken(NODE, NODE.test("sum")))

    outcome = shop.run("--only", "tests")

    assert ("passes on the base" in outcome.stdout, runs.read_text()) == (True, "x"), outcome
