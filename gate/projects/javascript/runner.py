"""Starts a package's `test` script as its package manager would. `observer.py` gets the reports."""

import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from gate.core.errors import CannotVerify
from gate.core.regex import regex
from gate.projects.invocation import Invocation, Launch
from gate.projects.javascript.members import find_members
from gate.projects.javascript.observer import RunnerObserver
from gate.projects.javascript.package import Package
from gate.projects.protocol import Runner, Suite
from gate.projects.results import SuiteResult

_INSTALLED_RUNNER = r"(?:vitest|jest|mocha|react-scripts)(?!\S)"
# The runner is on PATH without these, and they may install.
_LAUNCHER = regex(rf"(?<!\S)(?:npx(?: -y| --yes| --no| --no-install)*|(?:yarn|pnpm)(?: exec)?) (?={_INSTALLED_RUNNER})")
_COMMAND_START = r"(?:^|[;&|(])\s*(?:\w+=\S*\s+)*"
_PLAINLY_STARTED = regex(rf"{_COMMAND_START}({_INSTALLED_RUNNER}|node(?= --test\b)|bun(?= test\b))")
_INSTALL = "Install the package's dependencies (`npm ci`, or the like), or list the suites to run in `tests.suites`."


def choose(manifest: bytes, suite: Suite, *, has_bun_lock: bool) -> Runner | None:
    package = Package.parse(manifest)
    if package.is_broken:
        raise CannotVerify(f"{suite.manifest} is not valid JSON.", "Correct it.")
    if package.has_tests:
        return Runner(package.script(arguments=shlex.join(suite.settings.args)))
    if has_bun_lock:
        return Runner(shlex.join(["bun", "test", *suite.settings.args]))
    return None


def require(invocation: Invocation) -> None:
    script = _script(invocation)
    invocation = replace(invocation, env=_variables(invocation))
    invocation.need("bun" if re.search(rf"{_COMMAND_START}bun\b", script) else "node")
    if _is_plug_and_play(invocation):
        invocation.need("yarn")
        return
    for runner in set(_PLAINLY_STARTED.findall(script)) - {"node", "bun"}:
        if not any((folder / ".bin" / runner).exists() for folder in _node_modules(invocation)):
            raise CannotVerify(
                f"{runner} is not in the node_modules of {invocation.suite.manifest}.", _INSTALL, "no-runner"
            )


def prepare(invocation: Invocation) -> Launch:
    variables = _variables(invocation)
    if not invocation.runner.is_wrapper:  # A wrapper is given its observer by the suite's runner.
        variables |= RunnerObserver(replace(invocation, env=variables)).variables()
    return Launch(_shell(invocation, _script(invocation)), variables)


def prepare_build(invocation: Invocation) -> Launch | None:
    package = _package(invocation)
    if "build" not in package.table("scripts"):
        return None
    variables = _variables(invocation) | {"npm_lifecycle_event": "build"}
    return Launch(_shell(invocation, package.script("build")), variables)


def read(invocation: Invocation) -> SuiteResult | None:
    suite = RunnerObserver(invocation).results()
    if suite is None and _PLAINLY_STARTED.search(_script(invocation)):
        return SuiteResult()  # The script ended before it came to its runner.
    return suite


def _variables(invocation: Invocation) -> dict[str, str]:
    fields = _package(invocation).fields
    programs = [str(folder / ".bin") for folder in _node_modules(invocation)]
    return {
        **invocation.env,
        "PATH": os.pathsep.join([*programs, invocation.env["PATH"]]),
        "npm_lifecycle_event": "test",
        **{f"npm_package_{key}": str(fields[key]) for key in ("name", "version") if key in fields},
        # Neither npx nor corepack may download what is missing.
        "npm_config_yes": "false",
        "COREPACK_ENABLE_NETWORK": "0",
        # pnpm would take a scratch checkout's node_modules for outdated, and install over them.
        "pnpm_config_verify_deps_before_run": "false",
    }


def _shell(invocation: Invocation, script: str) -> list[str]:
    """Under Plug'n'Play only yarn knows where the packages and their programs are."""
    command = ["/bin/sh", "-c", script]
    return ["yarn", "exec", *command] if _is_plug_and_play(invocation) else command


def _is_plug_and_play(invocation: Invocation) -> bool:
    members = find_members(invocation.repo, invocation.tree, invocation.suite.prefix)
    return members is not None and members.is_plug_and_play


def _package(invocation: Invocation) -> Package:
    return Package.parse(invocation.text(invocation.suite.manifest).encode())


def _script(invocation: Invocation) -> str:
    return _LAUNCHER.sub("", invocation.runner.display)


def _node_modules(invocation: Invocation) -> Iterator[Path]:
    return (
        folder / "node_modules"
        for folder in (invocation.folder, *invocation.folder.parents)
        if folder.is_relative_to(invocation.top)
    )
