"""pytest, unittest and Django's runner, in the project's own interpreter."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gate.core.policy import SuitePolicy
from gate.core.regex import regex
from gate.projects.protocol import Ecosystem, Observer, Role, Runner, Suite
from gate.projects.python import detect
from gate.projects.python.environment import PythonEnvironment

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from gate.core.findings import Finding
    from gate.projects.affected.question import Affected, Question
    from gate.projects.calls.replayer import Replayer
    from gate.projects.examples import ExampleRunner
    from gate.projects.invocation import Invocation, Launch
    from gate.projects.layout import Layout
    from gate.projects.linters import Linter
    from gate.projects.project import Project
    from gate.projects.results import SuiteResult, SuiteRun
    from gate.projects.syntax import Syntax
    from gate.system.git import Repository


_TEST_SCRIPTS = (
    "tool.pdm.scripts.test",
    "tool.poe.tasks.test",
    "tool.hatch.envs.default.scripts.test",
    "tool.hatch.envs.test.scripts",
    "tool.hatch.envs.hatch-test.scripts",
    "tool.hatch.envs.hatch-test.extra-args",
    "tool.tox.env_run_base.commands",
    "tool.tox.legacy_tox_ini",
)


class Python(Ecosystem):
    suffixes = (".py",)
    test_names = regex(r"(?:^|/)(?:test_[^/]*|tests?|[^/]*_test)\.py$")
    test_settings = {
        "pyproject.toml": ("tool.pytest", "tool.coverage", *_TEST_SCRIPTS),
        "setup.cfg": ("tool:pytest", "coverage:"),
        "tox.ini": ("pytest", "coverage:"),
        "pytest.ini": ("pytest",),
        ".pytest.ini": ("pytest",),
        "pytest.toml": ("pytest",),
        ".pytest.toml": ("pytest",),
        ".coveragerc": ("run", "report"),
    }
    read_from_above = (*(name for name in test_settings if name != ".coveragerc"), "conftest.py", "__init__.py")
    is_traced = True
    replays_calls = True
    runs_chosen_files = True
    has_tests_in_source = True

    def detect(self, repo: Repository, tree: str, listed: SuitePolicy | None) -> list[Suite]:
        """Python needs no manifest, so any folder may hold a suite. `has_tests` takes the closer look."""
        if listed is None:
            return [Suite(self, SuitePolicy(folder)) for folder in detect.project_folders(repo, tree)]
        if listed.command and not detect.runs_only_python_tests(repo, tree, listed):
            return []
        return [Suite(self, listed)]

    def has_tests(self, repo: Repository, tree: str, suite: Suite) -> bool:
        return detect.has_tests(repo, tree, suite.prefix)

    def runner_name(self, repo: Repository, tree: str) -> str | None:
        from gate.projects.python.wrappers import django_folder

        style = detect.style_of_tests(repo, tree)
        if style is None:
            return None
        if style.unittest_searches and django_folder(repo, tree, ""):
            return "Django"
        return "unittest" if style.unittest_searches else "pytest"

    def find_environment(self, project: Project) -> PythonEnvironment:
        return PythonEnvironment(project)

    def check_environment(self, invocation: Invocation) -> None:
        """`choose_runner` has looked at the interpreter, since its choice depends on what is installed."""

    def choose_runner(self, project: Project, suite: Suite, tree: str) -> Runner:
        from gate.projects.python import runner

        return runner.choose(project, suite, tree)

    def prepare(self, invocation: Invocation) -> Launch:
        from gate.projects.python import runner

        return runner.prepare(invocation)

    def read_results(self, invocation: Invocation) -> SuiteResult | None:
        from gate.projects.python.events import read_events

        return None if invocation.runner.is_wrapper else read_events(invocation.report, invocation.top)

    def read_reach(
        self, invocation: Invocation, result: SuiteResult, uncommitted: Sequence[str], redact: Callable[[str], str]
    ) -> object:
        from gate.projects.python.reach.record import read_reach

        reach = read_reach(invocation, result, uncommitted, redact)
        return reach and vars(reach)

    def affected_tests(self, question: Question) -> Affected:
        from gate.projects.python.reach.choosing import affected_tests

        return affected_tests(question)

    def replayer(self, suite: Suite) -> Replayer:
        from gate.projects.python.calls.replayer import PythonReplayer

        return PythonReplayer()

    def observer(self, invocation: Invocation) -> Observer | None:
        from gate.projects.python.sessions import SessionObserver

        has_python_code = any(path.endswith(".py") for path in invocation.files)
        return SessionObserver(invocation) if has_python_code else None

    def missing_builds(self, project: Project, run: SuiteRun) -> list[Suite]:
        from gate.projects.python import builds

        return builds.missing_builds(project, run)

    def prepare_build(self, invocation: Invocation) -> Launch | None:
        from gate.projects.python import builds

        return builds.prepare_build(invocation)

    def explain_no_start(self, run: SuiteRun) -> Finding:
        from gate.projects.python import runner

        return runner.explain_no_start(run)

    def examples(self, layout: Layout) -> ExampleRunner:
        from gate.projects.python.examples.runner import PythonExamples

        return PythonExamples(layout)

    def role_of(self, path: str, layout: Layout) -> Role | None:
        from gate.projects.python import roles

        return roles.role_of(path, layout)

    def loaded_by_runner(self, layout: Layout) -> set[str]:
        from gate.projects.python import roles

        return roles.wrapper_files(layout)

    def linters(self) -> Sequence[Linter]:
        from gate.projects.python.linters import LINTERS

        return LINTERS

    def syntax(self) -> Syntax:
        from gate.projects.python.syntax import PythonSyntax

        return PythonSyntax()
