"""`cargo test`, on each workspace that has tests."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from gate.core.regex import regex
from gate.projects.manifests import nearest_prefixes, read_manifest, suites_by_manifest
from gate.projects.protocol import Ecosystem, Observer, Role, Runner, Suite
from gate.projects.wrappers import asks_for_junit, wrapper_files, wrapper_runner

if TYPE_CHECKING:
    from collections.abc import Sequence

    from gate.core.policy import SuitePolicy
    from gate.projects.invocation import Invocation, Launch
    from gate.projects.layout import Layout
    from gate.projects.linters import Linter
    from gate.projects.project import Project
    from gate.projects.results import SuiteResult
    from gate.projects.syntax import Syntax
    from gate.system.git import Repository

_TEST_OR_DOCTEST = r"#\[([a-z_]+::)?(rs)?test|^[[:space:]]*//[/!] ?```"
_TEST_SIDE = regex(r"(?:^|/)(?:tests|test_?data|fixtures|snapshots)/|(?:^|/|_)tests?\.rs$")
_HARNESS = regex(r"(?:^|/)\.cargo/config(?:\.toml)?$")


class Rust(Ecosystem):
    suffixes = (".rs",)
    manifest = "Cargo.toml"
    program = "cargo"
    read_from_above = ("Cargo.toml", "rust-toolchain", "rust-toolchain.toml")
    user_settings = (".cargo/config.toml", ".cargo/config")
    has_tests_in_source = True
    manifest_chooses_tests = True

    def detect(self, repo: Repository, tree: str, listed: SuitePolicy | None) -> list[Suite]:
        return suites_by_manifest(self, repo, tree, listed, _workspaces_with_tests)

    def choose_runner(self, project: Project, suite: Suite, tree: str) -> Runner:
        from gate.projects.rust import runner

        bare = runner.choose(read_manifest(project.repo, tree, suite), suite)
        return wrapper_runner(project, suite, tree, "rust", bare) or bare

    def prepare(self, invocation: Invocation) -> Launch:
        from gate.projects.rust import runner

        return runner.prepare(invocation)

    def read_results(self, invocation: Invocation) -> SuiteResult | None:
        from gate.projects.rust import runner

        return runner.read(invocation)

    def observer(self, invocation: Invocation) -> Observer | None:
        from gate.projects.rust.observer import CargoObserver

        return None if asks_for_junit(invocation.suite) else CargoObserver(invocation)

    def loaded_by_runner(self, layout: Layout) -> set[str]:
        return wrapper_files(layout, "rust")

    def role_of(self, path: str, layout: Layout) -> Role:
        if _HARNESS.search(path):
            return "harness"
        return "test" if _TEST_SIDE.search(layout.inner(path)) else "source"

    def with_old_harness(self, path: str, old: str, new: str, exists: Callable[[str], bool]) -> str:
        from gate.projects.rust import manifest

        return manifest.with_old_harness(path, old, new, exists)

    def linters(self) -> Sequence[Linter]:
        from gate.projects.rust.linters import LINTERS

        return LINTERS

    def syntax(self) -> Syntax:
        from gate.projects.rust.syntax import RustSyntax

        return RustSyntax()


def _workspaces_with_tests(repo: Repository, tree: str, prefixes: list[str]) -> set[str]:
    declaring = repo.grep(tree, ["-E", "-e", r"^\[workspace[].]"], "*Cargo.toml")
    workspaces = tuple({path.removesuffix("Cargo.toml") for path in declaring} & set(prefixes))
    # A workspace's members are tested with it.
    tops = [prefix for prefix in prefixes if prefix in workspaces or not prefix.startswith(workspaces)]
    return nearest_prefixes(repo.grep(tree, ["-E", "-e", _TEST_OR_DOCTEST], "*.rs"), tops)
