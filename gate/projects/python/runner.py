"""Chooses how a Python suite is started, and starts it with the gate's recorder inside."""

import os
import posixpath
import shlex
import shutil
from itertools import chain
from pathlib import Path

from gate.core.errors import CannotVerify
from gate.core.findings import Finding
from gate.projects.invocation import Invocation, Launch
from gate.projects.manifests import folder_tree
from gate.projects.project import Project
from gate.projects.protocol import DECLARE_TESTS, Runner, Suite
from gate.projects.python.detect import TestStyle, is_plain_pytest, project_folders, style_of_tests
from gate.projects.python.environment import PythonEnvironment
from gate.projects.python.events import load_error
from gate.projects.python.interpreter import Interpreter
from gate.projects.python.orders import write_orders
from gate.projects.python.parallel import parallel_options
from gate.projects.python.startup import INJECTED
from gate.projects.python.wrappers import django_folder, find_wrappers
from gate.projects.results import SuiteRun, load_failure
from gate.system.shell import shell

_UNITTEST_MAIN = str(INJECTED / "verify_gate_unittest.py")


def choose(project: Project, suite: Suite, tree: str) -> Runner:
    """The policy's command, or else the project's own wrapper, or else the plain runner."""
    settings = suite.settings
    folder_tree(project.repo, tree, suite)
    if settings.command:
        is_plain = is_plain_pytest(settings)
        return Runner(settings.command, tuple(shell(settings.command)), is_wrapper=not is_plain, takes_turns=is_plain)
    if settings.args:
        return _plain_runner(project, suite, tree)

    wrappers = find_wrappers(project.repo, tree, suite.prefix)
    search_path = project.variables["PATH"]
    usable = [each for each in wrappers if not each.program or shutil.which(each.program, path=search_path)]
    if not usable:
        return _plain_runner(project, suite, tree)
    try:
        fallback = _plain_runner(project, suite, tree)
    except CannotVerify as error:
        if error.rule != "no-tests":
            raise
        fallback = None
    command, source = usable[0].command, usable[0].files[0]
    return Runner(command, tuple(shell(command)), is_wrapper=True, source=source, fallback=fallback)


def _plain_runner(project: Project, suite: Suite, tree: str) -> Runner:
    repo = project.repo
    python = project.environment(PythonEnvironment).interpreter
    style = TestStyle() if suite.settings.args else style_of_tests(repo, folder_tree(repo, tree, suite))
    if style is None:
        cause = "This repository has no pytest or unittest tests, and none in another language that the gate knows."
        raise CannotVerify(cause, DECLARE_TESTS, "no-tests")
    if python is None:
        raise CannotVerify("No Python was found to run the tests.", "Create .venv, or set `tests.python`.", "no-runner")

    django = django_folder(repo, tree, suite.prefix) if style.unittest_searches else None
    if django:
        workers = parallel_options(repo, tree, posixpath.normpath(suite.prefix + django), "django")
        command = " ".join([os.path.basename(python.executable), "manage.py test --noinput", *workers])
        command = command if django == "." else f"cd {django} && {command}"
        return Runner(command, tuple(shell(command)), is_wrapper=True, takes_turns=True)

    pytest_can_run_them = python.has_pytest and style.pytest_finds_all
    if style.unittest_searches and not pytest_can_run_them:
        words = (python.executable, _UNITTEST_MAIN, *chain(*style.unittest_searches))
        return Runner(f"{_shown(python, project)} -m unittest discover", words, takes_turns=True)
    return _pytest(project, suite, tree, python)


def _pytest(project: Project, suite: Suite, tree: str, python: Interpreter) -> Runner:
    if not python.has_pytest:
        has_uv = f"{suite.prefix}uv.lock" in project.repo.entries(tree)
        install = "Run `uv sync`" if has_uv else "Install the project's test dependencies there"
        raise CannotVerify(
            f"pytest is not installed for {python.executable} (chosen by: {python.found_by}).",
            f"{install}, activate the right environment, or set `tests.python` in the policy.",
            "no-runner",
        )
    arguments = ["-m", "pytest", *suite.settings.args]
    policy = project.machine.policy
    if suite.folder == "." and not (policy.suites or policy.args or policy.python):
        arguments += [f"--ignore={member}" for member in project_folders(project.repo, tree) if member != "."]
    if not suite.settings.args and any(os.path.isdir(f"{folder}/xdist") for folder in python.search_path):
        workers = parallel_options(project.repo, tree, suite.folder, "pytest")
        if workers and project.variables.get("PYTEST_DISABLE_PLUGIN_AUTOLOAD"):
            arguments += ["-p", "xdist.plugin"]
        arguments += workers
    shown = _shown(python, project)
    command = (python.executable, *arguments)
    return Runner(f"{shown} {shlex.join(arguments)}", command, f"{shown} -m pytest", takes_turns=True)


def _shown(python: Interpreter, project: Project) -> str:
    return shlex.quote(python.executable.removeprefix(f"{project.repo.root}/"))


def prepare(invocation: Invocation) -> Launch:
    runner, inherited = invocation.runner, invocation.env
    if runner.is_wrapper:  # Its observer brings the recorder in.
        return Launch(list(runner.command), _for_wrapper(invocation))

    variables = {"VERIFY_GATE_ORDERS": write_orders(invocation, invocation.report, is_wrapped=False)}
    if _UNITTEST_MAIN not in runner.command:
        variables["PYTHONPATH"] = os.pathsep.join(filter(None, [str(INJECTED), inherited.get("PYTHONPATH")]))
        variables["PYTEST_PLUGINS"] = ",".join(filter(None, ["verify_gate_probe", inherited.get("PYTEST_PLUGINS")]))
    return Launch(list(runner.command), variables)


def _for_wrapper(invocation: Invocation) -> dict[str, str]:
    """A wrapper that the gate chose by itself uses the environment as it is, and asks no server for news."""
    if invocation.suite.settings.command:
        return {}
    temp = invocation.report.with_suffix(".temp")
    temp.mkdir()
    variables = {"VERIFY_GATE_TEMP": str(temp), "UV_NO_SYNC": "1", "UV_OFFLINE": "1", "PDM_CHECK_UPDATE": "false"}
    if virtualenv := invocation.env.get("VIRTUAL_ENV"):
        variables |= {"UV_PROJECT_ENVIRONMENT": virtualenv, "PDM_PYTHON": f"{virtualenv}/bin/python"}
    if virtualenv and Path(virtualenv).is_relative_to(invocation.report.parent):
        # This overlay finds the subject by itself. On PYTHONPATH, the subject would also shadow pdm's or nox's modules.
        folders = invocation.env.get("PYTHONPATH", "").split(os.pathsep)
        others = [folder for folder in folders if not Path(folder).is_relative_to(invocation.report.parent)]
        variables["PYTHONPATH"] = os.pathsep.join(others)
    return variables


def explain_no_start(run: SuiteRun) -> Finding:
    if "while loading conftest" in run.excerpt or "conftest.py" in run.excerpt:
        return load_failure(load_error("conftest.py", "", run.excerpt, run.folder))
    return Finding.of(
        "no-runner",
        f"`{run.runner.display}` ended with status {run.status} before it began to collect tests.\n{run.excerpt}",
        "Fix what it reports. If it reports nothing, look for a file that is named like pytest.",
    )
