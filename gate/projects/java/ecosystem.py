"""`mvn test` or `gradle test`, on each build that has tests."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from gate.core.regex import regex
from gate.projects.manifests import nearest_prefixes, suites_by_manifest
from gate.projects.protocol import Ecosystem, Observer, Role, Runner, Suite
from gate.projects.wrappers import asks_for_junit

if TYPE_CHECKING:
    from gate.core.findings import Finding
    from gate.core.policy import SuitePolicy
    from gate.projects.invocation import Invocation, Launch
    from gate.projects.layout import Layout
    from gate.projects.project import Project
    from gate.projects.results import SuiteResult, SuiteRun
    from gate.projects.syntax import Syntax
    from gate.system.git import Repository

_TEST_SIDE = regex(r"(?:^|/)src/(?:test\w*|\w+Test|it)/")
_TEST_CODE = regex(r"(?:^|/)(?:src/)?(?:test|jvmTest|commonTest)/.*\.(?:java|kt|groovy|scala)$")
_HARNESS = regex(
    r"(?:^|/)(?:\.mvn/maven\.config|mvnw|gradlew|junit-platform\.properties|testng\.xml|services/org\.junit\.[\w.]+)$"
)


class Java(Ecosystem):
    suffixes = (".java", ".kt", ".groovy", ".scala")
    manifest = "pom.xml"
    other_manifests = ("settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts")
    program = "java"
    read_from_above = ("pom.xml", ".mvn", "settings.gradle", "settings.gradle.kts")
    user_settings = (".m2/settings.xml", ".mavenrc", ".gradle/gradle.properties", ".gradle/init.d")
    manifest_chooses_tests = True

    def detect(self, repo: Repository, tree: str, listed: SuitePolicy | None) -> list[Suite]:
        suites = []
        for suite in suites_by_manifest(self, repo, tree, listed, _builds_with_tests):
            suites.append(suite._replace(marker=self._manifest_in(repo, tree, suite.prefix)))
        return suites

    def runner_name(self, repo: Repository, tree: str) -> str:
        return "maven" if any(path.endswith(self.manifest) for path in repo.entries(tree)) else "gradle"

    def check_environment(self, invocation: Invocation) -> None:
        from gate.projects.java import runner

        runner.require(invocation)

    def choose_runner(self, project: Project, suite: Suite, tree: str) -> Runner:
        from gate.projects.java import runner

        return runner.choose(project, suite, tree)

    def prepare(self, invocation: Invocation) -> Launch:
        from gate.projects.java import runner

        return runner.prepare(invocation)

    def read_results(self, invocation: Invocation) -> SuiteResult:
        from gate.projects.java import runner

        return runner.read(invocation)

    def explain_no_start(self, run: SuiteRun) -> Finding | None:
        from gate.projects.java import runner

        return runner.explain_no_start(run)

    def observer(self, invocation: Invocation) -> Observer | None:
        from gate.projects.java.reports import ReportObserver

        return None if asks_for_junit(invocation.suite) else ReportObserver(invocation)

    def role_of(self, path: str, layout: Layout) -> Role | None:
        if _HARNESS.search(path):
            return "harness"
        if _TEST_SIDE.search(path):
            return "test"
        return "source" if "src/main/" in path else None

    def with_old_harness(self, path: str, old: str, new: str, exists: Callable[[str], bool]) -> str:
        from gate.projects.java import harness

        return harness.with_old_harness(path, old, new)

    def syntax(self) -> Syntax:
        from gate.projects.java.syntax import JavaSyntax

        return JavaSyntax()

    def _manifest_in(self, repo: Repository, tree: str, prefix: str) -> str:
        """Maven comes first, where a project keeps both builds."""
        return next(name for name in (self.manifest, *self.other_manifests) if prefix + name in repo.entries(tree))


def _builds_with_tests(repo: Repository, tree: str, prefixes: list[str]) -> set[str]:
    entries = repo.entries(tree)

    def is_module(prefix: str) -> bool:
        """It is tested with the build around it."""
        if any(f"{prefix}settings.gradle{ending}" in entries for ending in ("", ".kts")):
            return False
        return any(other != prefix and prefix.startswith(other) for other in prefixes)

    # The Android shell of a React Native, Flutter or Capacitor app comes with a sample test, and needs the SDK.
    tops = [prefix for prefix in prefixes if not is_module(prefix)]
    tested = nearest_prefixes(filter(_TEST_CODE.search, entries), tops)
    return {prefix for prefix in tested if not prefix.endswith("android/")}
