"""The `test` script of each package that has tests."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from gate.core.errors import CannotVerify
from gate.core.regex import regex
from gate.projects.manifests import nearest_prefixes, read_manifest, suites_by_manifest
from gate.projects.protocol import Ecosystem, Environment, Observer, Role, Runner, Suite
from gate.projects.wrappers import asks_for_junit, own_task, wrapper_files, wrapper_runner

if TYPE_CHECKING:
    from collections.abc import Sequence

    from gate.core.policy import SuitePolicy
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

SCRIPTS = (".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx")
_RUNNERS_FIND = regex(
    r"(?:[._-](?:test|spec)|(?:^|/)test(?:-[^/]*)?|(?:^|/)(?:__tests__|tests?|spec)/.*)\.[cm]?[jt]sx?$"
)


class JavaScript(Ecosystem):
    suffixes = (*SCRIPTS, ".vue", ".svelte")
    manifest = "package.json"
    program = "node"
    test_names = regex(r"\.(?:test|spec)\.[cm]?[jt]sx?$")
    test_settings = {
        "package.json": ("scripts.test", "scripts.pretest", "scripts.posttest", "jest", "mocha", "nyc", "c8")
    }
    read_from_above = (
        "package.json",
        "node_modules",
        "tsconfig.json",
        *(f".mocharc.{kind}" for kind in ("js", "cjs", "json", "jsonc", "yaml", "yml")),
        *(f"{tool}.config.{kind}" for tool in ("jest", "vite", "vitest") for kind in ("js", "cjs", "mjs", "ts", "mts")),
    )
    replays_calls = True
    runs_chosen_files = True
    manifest_chooses_tests = True

    def detect(self, repo: Repository, tree: str, listed: SuitePolicy | None) -> list[Suite]:
        return suites_by_manifest(self, repo, tree, listed, _packages_with_tests)

    def find_environment(self, project: Project) -> Environment | None:
        from gate.projects.javascript.environment import NodeEnvironment

        suite = project.suite
        return NodeEnvironment(project) if suite and (suite.ecosystem is self or suite.ecosystem.is_opaque) else None

    def check_environment(self, invocation: Invocation) -> None:
        from gate.projects.javascript import runner

        runner.require(invocation)

    def choose_runner(self, project: Project, suite: Suite, tree: str) -> Runner:
        from gate.projects.javascript import runner

        manifest = read_manifest(project.repo, tree, suite)
        own = runner.choose(manifest, suite, has_bun_lock=_has_bun_lock(project.repo, tree, suite.prefix))
        chosen = wrapper_runner(project, suite, tree, "javascript", own) or own
        if chosen is None:
            raise CannotVerify(f"{suite.manifest} has no test script.", "Add one.", "no-tests")
        return chosen

    def prepare(self, invocation: Invocation) -> Launch:
        from gate.projects.javascript import runner

        return runner.prepare(invocation)

    def read_results(self, invocation: Invocation) -> SuiteResult | None:
        from gate.projects.javascript import runner

        return runner.read(invocation)

    def missing_builds(self, project: Project, run: SuiteRun) -> list[Suite]:
        from gate.projects.javascript.builds import missing_builds

        return missing_builds(project, run)

    def prepare_build(self, invocation: Invocation) -> Launch | None:
        from gate.projects.javascript import runner

        return runner.prepare_build(invocation)

    def observer(self, invocation: Invocation) -> Observer | None:
        from gate.projects.javascript.observer import RunnerObserver

        return None if asks_for_junit(invocation.suite) else RunnerObserver(invocation)

    def affected_tests(self, question: Question) -> Affected:
        from gate.projects.javascript.affected import affected_tests

        return affected_tests(question)

    def examples(self, layout: Layout) -> ExampleRunner:
        from gate.projects.javascript.examples import JavaScriptExamples

        return JavaScriptExamples(layout)

    def replayer(self, suite: Suite) -> Replayer:
        from gate.projects.javascript.calls.replayer import JavaScriptReplayer

        return JavaScriptReplayer(suite)

    def role_of(self, path: str, layout: Layout) -> Role | None:
        from gate.projects.javascript.harness import RUNNER_SETTINGS
        from gate.projects.layout import TEST_FILE_NAME

        if RUNNER_SETTINGS.fullmatch(path.rpartition("/")[2]):
            return "harness"
        owner = layout.ecosystem_of(path)
        if owner is not self and not owner.is_opaque:
            return "source"  # Another ecosystem's tests are not this suite's.
        inner = layout.inner(path)
        if _RUNNERS_FIND.search(inner) or TEST_FILE_NAME.search(inner):
            return "test"
        return None

    def loaded_by_runner(self, layout: Layout) -> set[str]:
        from gate.projects.javascript import harness

        loaded = {stem + suffix for stem in harness.loaded_by_runner(layout) for suffix in ("", *SCRIPTS)}
        return loaded | wrapper_files(layout, "javascript")

    def with_old_harness(self, path: str, old: str, new: str, exists: Callable[[str], bool]) -> str:
        from gate.projects.javascript import harness

        return harness.with_old_harness(old, new)

    def linters(self) -> Sequence[Linter]:
        from gate.projects.javascript.linters import LINTERS

        return LINTERS

    def syntax(self) -> Syntax:
        from gate.projects.javascript.syntax import JavaScriptSyntax

        return JavaScriptSyntax()


def _has_bun_lock(repo: Repository, tree: str, prefix: str) -> bool:
    """Bun's projects need no script, since `bun test` is built in."""
    return any(prefix + name in repo.entries(tree) for name in ("bun.lock", "bun.lockb"))


def _needs_no_script(repo: Repository, tree: str, prefix: str) -> bool:
    return _has_bun_lock(repo, tree, prefix) or own_task(repo, tree, prefix, "javascript") is not None


def _packages_with_tests(repo: Repository, tree: str, prefixes: list[str]) -> list[str]:
    from gate.projects.javascript.package import Package

    with_test_files = nearest_prefixes(filter(_RUNNERS_FIND.search, repo.entries(tree)), prefixes)
    tested = {}
    for prefix in prefixes:
        if prefix == "" or prefix in with_test_files:
            package = Package.parse(repo.read_file(tree, f"{prefix}package.json"))
            if package.has_tests or (prefix in with_test_files and _needs_no_script(repo, tree, prefix)):
                tested[prefix] = package

    def has_tested_members(prefix: str) -> bool:
        return any(other != prefix and other.startswith(prefix) for other in tested)

    # A script that only starts its members' scripts gives way to them: they report test by test.
    return [prefix for prefix, package in tested.items() if not (package.delegates and has_tested_members(prefix))]
