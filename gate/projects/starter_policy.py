"""A first policy, from what the working tree shows."""

import json
from pathlib import Path

from gate.core.policy import POLICY_VERSION, TestsPolicy
from gate.core.text import decode
from gate.projects.discovery import find_suites
from gate.projects.manifests import package_scripts
from gate.projects.recipes import read_recipes
from gate.system.git import Repository

# By name: a file, a word in it, and the command that they suggest.
_OTHER_COMMANDS = {
    "lint": (("pyproject.toml", "[tool.ruff", "ruff check ."), ("ruff.toml", "", "ruff check .")),
    "types": (("pyproject.toml", "[tool.mypy", "mypy ."), ("mypy.ini", "", "mypy ."), ("tsconfig.json", "", "npx tsc")),
}
_SCRIPT_NAMES = {"lint": ("lint",), "types": ("typecheck", "type-check", "check-types", "types", "mypy")}
_LOCKS = {"pnpm": "pnpm-lock.yaml", "yarn": "yarn.lock", "bun": "bun.lock"}

_TEMPLATE = """\
# verify-gate's policy. The gate reads it from the target branch, so a change cannot loosen its own rules.
# Every setting is optional. After an edit, run `verify-gate init` at a terminal to adopt it.
version = {version}

# With "person", forbidden paths only warn, unless there is a sign of an agent.
# profile = "agent"

[paths]
# Gitignore-style. deploy/, .github/, .env files and this policy are forbidden already.
# forbid = ["migrations/"]
# allow = [".github/dependabot.yml"]

[secrets]
# exclude = ["tests/fixtures/"]

[tests]
{tests}
# timeout = {timeout}
{setup}
# teardown = ["docker compose down"]
# Variables that look secret are withheld from the suite, and so are most ignored files, unless listed here.
# pass_env = ["STRIPE_TEST_KEY"]
# borrow = ["/data/"]

[commands]
# Further checks, each under its own name.
{commands}

[rules]
# Raise or lower any rule: "error", "warning" or "note".
# possible-secret = "error"
"""


def detected_runners(repo: Repository, tree: str) -> str | None:
    """The names of those that run with no setting, such as "pytest, cargo"."""
    names = [suite.ecosystem.runner_name(repo, tree) for suite in find_suites(repo, tree, TestsPolicy())]
    return ", ".join(dict.fromkeys(filter(None, names))) or None


def detect_test_command(root: Path, runners: str | None) -> str | None:
    """None where the gate needs no telling, or where there is nothing to tell."""
    return None if runners else _first_match(root, (("Makefile", "\ntest:", "make test"),))


def starter_policy(root: Path, runners: str | None, *, has_tests: bool, setup: str | None) -> str:
    """`setup` is the command that starts the servers of the project's compose file."""
    if command := detect_test_command(root, runners):
        tests = (
            f"command = {json.dumps(command)}\n# For failures by file and line, have it write JUnit XML to {{junit}}."
        )
    elif runners:
        tests = (
            f"# Detected: {runners} tests, which need no setting. `verify-gate doctor` shows their command.\n"
            '# To run something else:\n# command = "make test"'
        )
    elif has_tests:
        tests = '# No tests were found. Set one of these:\n# command = "make test"\n# enabled = false'
    else:
        tests = "# This repository has no tests.\nenabled = false"
    found = {name: _own_script(root, name) or _first_match(root, signs) for name, signs in _OTHER_COMMANDS.items()}
    commands = [f"# {name} = {json.dumps(text)}" for name, text in found.items() if text] or ['# lint = "make lint"']
    timeout = TestsPolicy().timeout
    setup_lines = f"# setup = [{json.dumps(setup or 'docker compose up -d --wait db')}]"
    if setup:
        setup_lines = f"# Your compose file has servers. If the tests need them, turn this on:\n{setup_lines}"
    return _TEMPLATE.format(
        version=POLICY_VERSION, tests=tests, timeout=timeout, setup=setup_lines, commands="\n".join(commands)
    )


def _own_script(root: Path, kind: str) -> str | None:
    """The project's own way to lint or to check types, which comes before any guess from its settings."""
    scripts = package_scripts(_read(root / "package.json"))
    manager = next((name for name, lock in _LOCKS.items() if (root / lock).is_file()), "npm")
    for name in _SCRIPT_NAMES[kind]:
        if name in scripts:
            return f"{manager} run {name}"
        for program, file in (("make", "Makefile"), ("just", "justfile")):
            if name in read_recipes(decode(_read(root / file)), is_just=program == "just"):
                return f"{program} {name}"
    return None


def _read(file: Path) -> bytes:
    return file.read_bytes() if file.is_file() else b""


def _first_match(root: Path, signs: tuple[tuple[str, str, str], ...]) -> str | None:
    for name, word, command in signs:
        if (root / name).is_file() and word in "\n" + decode(_read(root / name)):
            return command
    return None
