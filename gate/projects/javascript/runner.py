"""A package's `test` script, with a report asked of each vitest, jest or `node --test` in it."""

import os
import re
import shlex
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from gate.core.errors import CannotVerify
from gate.projects.invocation import Invocation, Launch
from gate.projects.javascript.package import Package
from gate.projects.javascript.reports import read_jest, read_node
from gate.projects.protocol import Runner, Suite
from gate.projects.results import SuiteResult

_NODE_REPORTER = Path(__file__).with_name("verify_gate_node.mjs")
_WORD = r"""(?:"[^"]*"|'[^']*'|\\.|[^\s;&|()<>"'\\])++"""
_COMMAND = re.compile(rf"{_WORD}(?:[ \t]+(?!\d>){_WORD})*")
_PROGRAM = re.compile(r"(?:\S*/)?(vitest|jest|react-scripts|node|tsx)(?:\.[cm]?js)?")
# What may stand before a runner: a variable, an option, or a program that starts another.
_WRAPPER = re.compile(r"\w+=.*|-.*|\.env.*|(?:\S*/)?(?:cross-env|env|dotenv|c8|nyc|node|npx|yarn|pnpm|exec|time)")
# The runner is on PATH without these, and they may install.
_LAUNCHER = re.compile(r"(?<!\S)(?:npx(?: -y| --yes| --no| --no-install)*|(?:yarn|pnpm)(?: exec)?) (?!-)")
# These build nothing, and would stop a comparison over the style or types of an old or a planted test.
_CHECKER = re.compile(
    r"(?:npx )?(?:eslint|standard|xo|prettier|oxlint|oxfmt|biome|tsd|(?:tsc|tsgo|vue-tsc)\b.* --noEmit)(?!\S)"
)
_PLAIN_FILE = re.compile(r"\w[\w./-]*")
_NODE_FINDS = re.compile(r"\w[\w./-]*[._-]test\.[cm]?js")
# Options that would keep the run from ending, end it early, or take its report elsewhere.
_OVERRIDDEN = re.compile(
    r"(?<!\S)(?:--(?:watch(?:All)?|ui|run|ci|json|allowOnly)(?:=\S+)?|--bail(?:[= ]\d+)?"
    r"|--(?:outputFile(?:\.json)?|test-reporter(?:-destination)?)[= ]\S+)(?!\S)"
)
_LEAVES_TESTS_OUT = re.compile(r"""--test-only\b|--test-(?:name-pattern|skip-pattern|shard)[= ](?:"[^"]*"|\S+)""")
_INSTALL = "Install the package's dependencies (`npm ci`, or the like), or list the suites to run in `tests.suites`."


def choose(manifest: bytes, suite: Suite) -> Runner:
    package = Package.parse(manifest)
    if package.is_broken:
        raise CannotVerify(f"{suite.manifest} is not valid JSON.", "Correct it.")
    if not package.has_tests:
        raise CannotVerify(f"{suite.manifest} has no test script.", "Add one.", "no-tests")
    return Runner(package.script(arguments=shlex.join(suite.settings.args)))


def require(invocation: Invocation) -> None:
    invocation.need("node")
    for runner in set(_runners(invocation)) - {"node"}:
        if not any((folder / ".bin" / runner).exists() for folder in _node_modules(invocation)):
            raise CannotVerify(
                f"{runner} is not in the node_modules of {invocation.suite.manifest}.", _INSTALL, "no-runner"
            )


def prepare(invocation: Invocation) -> Launch:
    numbers = count()
    is_side_run = invocation.selection is not None and bool(_runners(invocation))

    def reporting(command: re.Match[str]) -> str:
        if (call := _runner_call(command[0])) is None:
            return "true" if is_side_run and _CHECKER.match(command[0]) else command[0]
        runner, start, rest = call
        rest = _OVERRIDDEN.sub("", rest)
        # Runners add files to the script's own choice, which would bring in tests that it leaves out.
        chooses = "attern" in rest or not all(word.startswith("-") for word in rest.split())
        can_name = _NODE_FINDS if runner == "node" else _PLAIN_FILE
        files = invocation.chosen if not chooses and all(map(can_name.fullmatch, invocation.chosen)) else []
        options = _options(runner, f"{invocation.report}.{next(numbers)}")
        return " ".join([start, shlex.join(options), *([*files, rest] if runner != "node" else [rest, *files])])

    package = _package(invocation)
    env = {
        "PATH": os.pathsep.join(
            [*(str(folder / ".bin") for folder in _node_modules(invocation)), invocation.env["PATH"]]
        ),
        "npm_lifecycle_event": "test",
        **{f"npm_package_{key}": str(package.fields[key]) for key in ("name", "version") if key in package.fields},
        # Neither npx nor corepack may download what is missing.
        "npm_config_yes": "false",
        "COREPACK_ENABLE_NETWORK": "0",
    }
    if options := invocation.env.get("NODE_OPTIONS"):
        env["NODE_OPTIONS"] = _LEAVES_TESTS_OUT.sub("", options)
    if "vitest" in _runners(invocation):
        env["CI"] = "true"  # Its only switch against writing the snapshots that are missing.
    return Launch(["/bin/sh", "-c", _COMMAND.sub(reporting, _script(invocation))], env)


def read(invocation: Invocation) -> SuiteResult | None:
    if not (runners := _runners(invocation)):
        return None
    suite = SuiteResult()
    ended = []
    for number, runner in enumerate(runners):
        if (report := Path(f"{invocation.report}.{number}")).exists():
            suite.started = True
            ended.append((read_node if runner == "node" else read_jest)(invocation, report, suite))
    # A later runner rightly never starts once an earlier one has failed.
    is_explained = len(ended) == len(runners) or suite.collection_errors or suite.with_outcome("failed")
    suite.finished = bool(ended and all(ended) and (is_explained or "||" in _script(invocation)))
    if not any(folder.is_dir() for folder in _node_modules(invocation)):
        errors = "\n".join(error.message for error in suite.collection_errors.values())
        for name in _package(invocation).table("dependencies") | _package(invocation).table("devDependencies"):
            if re.search(rf"Cannot find \w+ '{re.escape(name)}['/]", errors):
                raise CannotVerify(f"The tests need {name}, and there is no node_modules.", _INSTALL, "no-runner")
    return suite


def _options(runner: str, report: str) -> list[str]:
    if runner == "node":
        pairs = (("spec", "stdout"), (_NODE_REPORTER.as_uri(), report))
        return [word for name, to in pairs for word in (f"--test-reporter={name}", f"--test-reporter-destination={to}")]
    if runner == "vitest":
        # With `.only` allowed, `integrity` can tell whether it hides a failure.
        return ["run", "--allowOnly", "--reporter=default", "--reporter=json", f"--outputFile.json={report}"]
    return ["--ci", "--watchAll=false", "--json", "--testLocationInResults", f"--outputFile={report}"]


def _runner_call(command: str) -> tuple[str, str, str] | None:
    """The runner that a simple command starts, the words up to it, and its arguments."""
    words = re.findall(_WORD, command)
    for index, word in enumerate(words):
        name = found[1] if (found := _PROGRAM.fullmatch(word)) else None
        start, rest = _LAUNCHER.sub("", " ".join(words[: index + 1])), words[index + 1 :]
        if name in ("node", "tsx") and "--test" in rest:
            return "node", start, " ".join(rest)
        if name == "vitest" and rest[:1] not in (["bench"], ["typecheck"], ["list"], ["related"]):
            return name, start, " ".join(rest[rest[:1] in (["run"], ["watch"], ["dev"]) :])
        if name == "react-scripts" and rest[:1] == ["test"]:
            return name, f"{start} test", " ".join(rest[1:])
        if name == "jest" and "--clearCache" not in rest:
            return name, start, " ".join(rest)
        if not _WRAPPER.fullmatch(word):
            break
    return None


def _runners(invocation: Invocation) -> list[str]:
    return [call[0] for command in _COMMAND.findall(_script(invocation)) if (call := _runner_call(command))]


def _package(invocation: Invocation) -> Package:
    return Package.parse(invocation.text(invocation.suite.manifest).encode())


def _script(invocation: Invocation) -> str:
    return _package(invocation).script(arguments=shlex.join(invocation.suite.settings.args))


def _node_modules(invocation: Invocation) -> Iterator[Path]:
    return (
        folder / "node_modules"
        for folder in (invocation.folder, *invocation.folder.parents)
        if folder.is_relative_to(invocation.top)
    )
