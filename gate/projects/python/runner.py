"""Starts pytest or unittest with the gate's recorder inside it."""

import json
import os
import shlex
from itertools import chain

from gate.core.errors import CannotVerify
from gate.core.findings import Finding
from gate.projects.invocation import Invocation, Launch
from gate.projects.manifests import folder_tree
from gate.projects.project import Project
from gate.projects.protocol import DECLARE_TESTS, Runner, Suite
from gate.projects.python.detect import TestStyle, style_of_tests
from gate.projects.python.environment import PythonEnvironment
from gate.projects.python.events import LiveCount, load_error
from gate.projects.python.startup import INJECTED
from gate.projects.results import SuiteRun, load_failure
from gate.system.shell import shell

_UNITTEST_MAIN = str(INJECTED / "verify_gate_unittest.py")


def choose(project: Project, suite: Suite, tree: str) -> Runner:
    repo, settings = project.repo, suite.settings
    python = project.environment(PythonEnvironment).interpreter
    tree = folder_tree(repo, tree, suite)
    if settings.command:
        return Runner(settings.command, tuple(shell(settings.command)))

    style = TestStyle() if settings.args else style_of_tests(repo, tree)
    if style is None:
        cause = "This repository has no pytest or unittest tests, and none in JavaScript, Go or Rust."
        raise CannotVerify(cause, DECLARE_TESTS, "no-tests")
    if python is None:
        raise CannotVerify("No Python was found to run the tests.", "Create .venv, or set `tests.python`.", "no-runner")

    shown = shlex.quote(python.executable.removeprefix(f"{repo.root}/"))
    pytest_can_run_them = python.has_pytest and style.pytest_finds_all
    if style.unittest_searches and not pytest_can_run_them:
        command = (python.executable, _UNITTEST_MAIN, *chain(*style.unittest_searches))
        return Runner(f"{shown} -m unittest discover", command)
    if not python.has_pytest:
        has_uv = "uv.lock" in repo.entries(tree)
        install = "Run `uv sync`" if has_uv else "Install the project's test dependencies there"
        raise CannotVerify(
            f"pytest is not installed for {python.executable} (chosen by: {python.found_by}).",
            f"{install}, activate the right environment, or set `tests.python` in the policy.",
            "no-runner",
        )
    arguments = ("-m", "pytest", *settings.args)
    return Runner(f"{shown} {shlex.join(arguments)}", (python.executable, *arguments), f"{shown} -m pytest")


def prepare(invocation: Invocation) -> Launch:
    orders_file = invocation.report.with_suffix(".json")
    orders = {
        "events": str(invocation.report),
        "top": str(invocation.top),
        "selection": invocation.selection and vars(invocation.selection),
        "watch": None,
    }
    if invocation.watch and invocation.watch.lines:
        from gate.projects.python.measuring import watch_orders

        orders["watch"] = watch_orders(invocation, invocation.watch)
    orders_file.write_text(json.dumps(orders))

    variables = {"VERIFY_GATE_ORDERS": str(orders_file)}
    if _UNITTEST_MAIN not in invocation.runner.command:
        inherited = invocation.env
        variables["PYTHONPATH"] = os.pathsep.join(filter(None, [str(INJECTED), inherited.get("PYTHONPATH")]))
        variables["PYTEST_PLUGINS"] = ",".join(filter(None, ["verify_gate_probe", inherited.get("PYTEST_PLUGINS")]))
    return Launch(list(invocation.runner.command), variables, LiveCount(invocation.report))


def explain_no_start(run: SuiteRun) -> Finding:
    if "while loading conftest" in run.excerpt or "conftest.py" in run.excerpt:
        return load_failure(load_error("conftest.py", "", run.excerpt, run.folder))
    return Finding.of(
        "no-runner",
        f"`{run.runner.display}` ended with status {run.status} before it began to collect tests.\n{run.excerpt}",
        "Fix what it reports. If it reports nothing, look for a file that is named like pytest.",
    )
