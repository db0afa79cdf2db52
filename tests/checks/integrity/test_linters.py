"""Linters and type checkers that a change loosens, with the real tools."""

import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.checks.integrity.lint.settings import loosening, settings_in
from tests.projects.test_toolchains import GO, RUST, shop, toolchains
from tests.support.repo import need, need_program

__all__ = ["shop", "toolchains"]

NO_TESTS = {".verify-gate.toml": "[tests]\nenabled = false\n"}


def judged(repo, *options):
    outcome = repo.run("--only", "integrity", *options)
    return sorted((f["message"].split()[3].strip("."), f["rule"]) for f in outcome.findings), outcome


@pytest.mark.parametrize(
    ("name", "section", "old", "new", "loosens"),
    [
        ("ruff.toml", "", "lint.select = ['E', 'F']", "lint.select = []", True),
        ("ruff.toml", "", "lint.select = ['E']", "lint.select = ['E', 'F']", False),
        ("ruff.toml", "", "", "[lint.per-file-ignores]\n'a.py' = ['F401']", True),
        ("ruff.toml", "", "line-length = 88", "line-length = 200", True),
        ("ruff.toml", "", "lint.ignore = ['F401']", "target-version = 'py312'", False),
        ("pyproject.toml", "tool.mypy", "[tool.mypy]\nstrict = true", "[tool.mypy]\nstrict = false", True),
        ("pyproject.toml", "tool.mypy", "", "[[tool.mypy.overrides]]\nmodule = 'a'\nignore_errors = true", True),
        ("pyproject.toml", "tool.mypy", "[tool.ruff]\nselect = ['F']", "", False),
        ("setup.cfg", "mypy", "\ufeff[mypy]\r\nstrict = True\r\n", "[mypy]\nstrict = True\n\n", False),
        ("setup.cfg", "mypy", "[mypy]\n", "[mypy]\n[mypy-a.*]\nignore_errors = True", True),
        (".flake8", "flake8", "[flake8]\nignore = E1", "[flake8]\nignore = E1,\n  F401", True),
        ("tsconfig.json", "", '{"compilerOptions": {"strict": true, /* a */ }}', '{"compilerOptions": {}}', True),
        ("tsconfig.json", "", "{}", '{"compilerOptions": {"allowJs": true, "lib": ["dom"], "strict": true}}', False),
        ("eslint.config.js", "", "  'no-undef': 'error',", "  'no-undef': 'off',", True),
        ("eslint.config.js", "", "", "  'no-undef': 'error',", False),
        (".eslintrc.json", "", '{"rules": {"eqeqeq": "warn"}}', '{"rules": {"eqeqeq": "error"}}', False),
        (".golangci.yml", "", "linters:\n  enable: [errcheck]", "linters:\n  disable: [errcheck]", True),
        (
            "Cargo.toml",
            "lints",
            "[workspace.lints]\nall = 'deny'",
            "[workspace.lints]\nall = 'allow'",
            True,
        ),
    ],
)
def test_a_looser_setting_is_told_from_a_stricter_or_neutral_one(name, section, old, new, loosens):
    before, now = (settings_in(name, section, text.encode()) for text in (old, new))

    assert bool(loosening(before, now)) == loosens


@given(st.sampled_from(["a.toml", "a.json", "a.yml", "a.ini", "a.js"]), st.text('{}[]":=,/*\n a1&-', max_size=30))
def test_any_text_can_be_read_as_settings_and_does_not_loosen_itself(name, text):
    settings = settings_in(name, "", text.encode())

    assert loosening(settings, settings) == []


def test_a_loosened_ruff_blocks_only_where_it_hides_an_error_that_was_the_changes_to_fix(repo):
    need_program("ruff")
    repo.commit(NO_TESTS | {"ruff.toml": "lint.select = ['F']\n", "old.py": "import os\n", "cart.py": "total = sum\n"})
    repo.write({"ruff.toml": "lint.select = []\n"})
    assert judged(repo)[0] == [("ruff", "lint-loosened")]
    assert judged(repo, "--task", "Make the linter pass.")[0] == [("ruff", "lint-silenced")]

    repo.write({"ruff.toml": "lint.select = ['F']\n", "cart.py": "total = sum\nprint(absent)  # noqa: F821\n"})
    found, outcome = judged(repo)

    assert found == [("ruff", "lint-silenced")]
    assert "cart.py:2: F821" in outcome.errors[0]["message"]
    assert "old.py" not in outcome.errors[0]["message"]


def test_a_tool_that_is_missing_only_warns_and_one_that_is_not_used_is_left_alone(repo):
    repo.commit(NO_TESTS | {"pyrightconfig.json": "{}", "cart.py": "total = sum\n"})
    repo.write({"cart.py": "total: int = sum  # type: ignore\nimport os  # noqa\n"})

    found, outcome = judged(repo)

    assert (found, "`pyright` is not installed" in outcome.stdout) == ([("pyright", "lint-loosened")], True)


ESLINT = "export default [{{ files: ['*.js'], rules: {{\n'no-undef': '{}',\n}} }}];\n"
BIOME = '{{"linter": {{"rules": {{"suspicious": {{"noDebugger": "{}"}}}}}}}}'
HIDDEN_ERRORS = {
    "python": (
        {".flake8": "[flake8]\n", "mypy.ini": "[mypy]\n", "pyrightconfig.json": "{}", "cart.py": ""},
        {".flake8": "[flake8]\nignore = F401\n", "cart.py": "import os\n\nn: int = 'a'  # type: ignore\n"},
        ["flake8", "mypy", "pyright"],
    ),
    "javascript": (
        {
            "package.json": "{}",
            "tsconfig.json": json.dumps({"compilerOptions": {"strict": True, "lib": ["es5"], "types": []}}),
            "eslint.config.mjs": ESLINT.format("error"),
            "biome.json": BIOME.format("error"),
            "cart.ts": "export {};\n",
        },
        {
            "eslint.config.mjs": ESLINT.format("off"),
            "biome.json": BIOME.format("off"),
            "cart.js": "debugger;\nabsent();\n",
            "cart.ts": "// @ts-ignore\nexport const n: number = 'a';\n",
        },
        ["biome", "eslint", "tsc"],
    ),
    "go": (
        GO.manifest() | {".golangci.yml": "version: '2'\n", "cart.go": "package cart\n"},
        {"cart.go": "package cart\n\nfunc unused() {} //nolint:unused\n"},
        ["golangci-lint"],
    ),
    "rust": (
        RUST.manifest("[lints.clippy]\nall = 'deny'\n") | {"src/lib.rs": ""},
        {"src/lib.rs": "#[allow(clippy::needless_return)]\npub fn one() -> u8 {\n    return 1;\n}\n"},
        ["clippy"],
    ),
}


@pytest.mark.parametrize("language", HIDDEN_ERRORS)
def test_each_tool_shows_the_error_that_its_loosening_hides(shop, language):
    before, after, tools = HIDDEN_ERRORS[language]
    checkers = need("the folder named in VERIFY_GATE_TEST_CHECKERS", os.environ.get("VERIFY_GATE_TEST_CHECKERS"))
    shop.env["PATH"] += f"{os.pathsep}{checkers}/bin"
    shop.commit(NO_TESTS | before)
    shop.write(after)

    found, outcome = judged(shop)

    assert found == [(tool, "lint-silenced") for tool in tools], outcome


def test_init_offers_the_projects_own_scripts(repo):
    scripts = {"lint": "eslint .", "typecheck": "tsc"}
    repo.commit({"package.json": json.dumps({"scripts": scripts}), "pnpm-lock.yaml": "", "tsconfig.json": "{}"})

    repo.gate("init")

    assert '# lint = "pnpm run lint"\n# types = "pnpm run typecheck"' in (repo.path / ".verify-gate.toml").read_text()
