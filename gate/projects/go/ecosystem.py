"""`go test`, on each module that has tests."""

from __future__ import annotations

import posixpath
import shlex
from typing import TYPE_CHECKING

from gate.core.regex import regex
from gate.projects.manifests import nearest_prefixes, read_manifest, suites_by_manifest
from gate.projects.protocol import Ecosystem, Observer, Role, Runner, Suite
from gate.projects.wrappers import asks_for_junit, wrapper_files, wrapper_runner

if TYPE_CHECKING:
    from collections.abc import Sequence

    from gate.core.policy import SuitePolicy
    from gate.projects.affected.question import Affected, Question
    from gate.projects.invocation import Invocation, Launch
    from gate.projects.layout import Layout
    from gate.projects.linters import Linter
    from gate.projects.project import Project
    from gate.projects.results import SuiteResult
    from gate.projects.syntax import Syntax
    from gate.system.git import Repository

_TEST_SIDE = regex(r"_test\.go$|(?:^|/)testdata/|\.golden$")
# These override GOFLAGS, through which the machine could leave tests out. The policy's `args` override them.
_WHOLE_SUITE = ("-run=", "-skip=", "-short=false")


class Go(Ecosystem):
    suffixes = (".go",)
    manifest = "go.mod"
    program = "go"
    test_names = regex(r"_test\.go$")
    read_from_above = ("go.work",)
    user_settings = (".config/go/env", "Library/Application Support/go/env")
    runs_chosen_files = True
    nests_projects = True
    imports_folders = True

    def detect(self, repo: Repository, tree: str, listed: SuitePolicy | None) -> list[Suite]:
        return suites_by_manifest(self, repo, tree, listed, _modules_with_tests)

    def choose_runner(self, project: Project, suite: Suite, tree: str) -> Runner:
        read_manifest(project.repo, tree, suite)
        bare = Runner(shlex.join(["go", "test", "-count=1", *suite.settings.args, "./..."]))
        return wrapper_runner(project, suite, tree, "go", bare) or bare

    def prepare(self, invocation: Invocation) -> Launch:
        from gate.projects.invocation import Launch

        if invocation.runner.is_wrapper:
            return Launch(list(invocation.runner.command))
        packages = sorted({f"./{posixpath.dirname(file)}" for file in invocation.chosen}) or ["./..."]
        command = ["go", "test", "-json", "-count=1", *_WHOLE_SUITE, *invocation.suite.settings.args, *packages]
        return Launch(invocation.recorded(command))

    def read_results(self, invocation: Invocation) -> SuiteResult | None:
        from gate.projects.go.report import GoReport

        return None if invocation.runner.is_wrapper else GoReport(invocation).read()

    def observer(self, invocation: Invocation) -> Observer | None:
        from gate.projects.go.observer import GoObserver

        return None if asks_for_junit(invocation.suite) else GoObserver(invocation, _WHOLE_SUITE)

    def affected_tests(self, question: Question) -> Affected:
        from gate.projects.go.affected import affected_tests

        return affected_tests(question)

    def loaded_by_runner(self, layout: Layout) -> set[str]:
        return wrapper_files(layout, "go")

    def role_of(self, path: str, layout: Layout) -> Role:
        return "test" if _TEST_SIDE.search(layout.inner(path)) else "source"

    def linters(self) -> Sequence[Linter]:
        from gate.projects.go.linters import LINTERS

        return LINTERS

    def syntax(self) -> Syntax:
        from gate.projects.go.syntax import GoSyntax

        return GoSyntax()


def _modules_with_tests(repo: Repository, tree: str, prefixes: list[str]) -> set[str]:
    tests = [path for path in repo.entries(tree) if path.endswith("_test.go")]
    return nearest_prefixes(tests, prefixes)
