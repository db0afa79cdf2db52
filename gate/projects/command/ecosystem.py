"""The policy's own test command, judged by its JUnit report, or else by its exit status."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from gate.projects.manifests import folder_tree
from gate.projects.protocol import Ecosystem, Role, Runner, Suite

if TYPE_CHECKING:
    from gate.core.policy import SuitePolicy
    from gate.projects.invocation import Invocation, Launch
    from gate.projects.layout import Layout
    from gate.projects.project import Project
    from gate.projects.results import SuiteResult
    from gate.system.git import Repository

_TASK_RUNNER_FILE = (
    r"(?:^|/)(?:(?:GNUm|M|m)akefile|[^/]*\.mk|[jJ]ustfile|Rakefile|Taskfile\.ya?ml|noxfile\.py|tox\.ini|conftest\.py)$"
)
# Python loads these unasked, whichever command starts it.
_PYTHON_HOOK = r"(?:^|/)(?:site|user)customize\.py$|\.pth$|^(?:src/)?_?(?:pytest|unittest|pluggy)(?:\.py$|/)"


class Command(Ecosystem):
    # The languages that have no ecosystem of their own.
    suffixes = (".rb", ".sh", ".c", ".cc", ".cpp", ".h", ".php", ".cs", ".swift", ".ex", ".exs")
    is_opaque = True

    def detect(self, repo: Repository, tree: str, listed: SuitePolicy | None) -> list[Suite]:
        return [Suite(self, listed)] if listed and listed.command else []

    def check_environment(self, invocation: Invocation) -> None:
        """The shell says so when a program is missing."""

    def choose_runner(self, project: Project, suite: Suite, tree: str) -> Runner:
        folder_tree(project.repo, tree, suite)
        return Runner(suite.command)

    def prepare(self, invocation: Invocation) -> Launch:
        from gate.projects.command import runner

        return runner.prepare(invocation)

    def read_results(self, invocation: Invocation) -> SuiteResult | None:
        from gate.projects.command import runner

        return runner.read(invocation)

    def role_of(self, path: str, layout: Layout) -> Role | None:
        from gate.projects.layout import TEST_FILE_NAME

        if re.search(_TASK_RUNNER_FILE, path):
            return "harness"
        inner = layout.inner(path)
        return "test" if TEST_FILE_NAME.search(inner) or re.search(_PYTHON_HOOK, inner) else None

    def loaded_by_runner(self, layout: Layout) -> set[str]:
        from gate.projects.tasks import follow, started_files

        suite = layout.suite
        task = follow(layout.repo, layout.old_tree, suite.prefix, suite.command)
        return {*started_files(suite.prefix, suite.command), *task.files}
