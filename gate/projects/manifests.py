"""Finding projects by their manifest, for the ecosystems that have one."""

import posixpath
from collections.abc import Callable, Iterable

from gate.core.errors import CannotVerify
from gate.core.policy import SuitePolicy
from gate.core.regex import regex
from gate.core.text import load_json
from gate.projects.protocol import DECLARE_TESTS, Ecosystem, Suite
from gate.system.git import Repository

_NO_PROJECT = regex(
    r"(?:^|/)(?:[._][^/]*|docs?|examples?|samples?|templates?|vendor|third_party|node_modules|site-packages"
    r"|tests?|test_?data|fixtures?|fuzz)/"
)

WithTests = Callable[[Repository, str, list[str]], Iterable[str]]
"""Given the path prefixes of a tree's projects, it returns those that have tests."""


def suites_by_manifest(
    ecosystem: Ecosystem, repo: Repository, tree: str, listed: SuitePolicy | None, with_tests: WithTests
) -> list[Suite]:
    if listed and (listed.command or listed.python):
        return []  # The policy has chosen the runner.

    names = (ecosystem.manifest, *ecosystem.other_manifests)
    parts = (path.rpartition("/") for path in repo.entries(tree))
    prefixes = sorted({folder + slash for folder, slash, name in parts if name in names})
    if listed:
        prefixes = [prefix for prefix in prefixes if prefix == listed.prefix]
    else:
        prefixes = [prefix for prefix in prefixes if not _NO_PROJECT.search(prefix)]
    if not prefixes:
        return []

    folders = [prefix.removesuffix("/") or "." for prefix in sorted(with_tests(repo, tree, prefixes))]
    return [Suite(ecosystem, listed or SuitePolicy(folder)) for folder in folders]


def nearest_prefixes(paths: Iterable[str], prefixes: list[str]) -> set[str]:
    """The prefixes that are the nearest to at least one of the paths."""
    deepest_first = sorted(prefixes, key=len, reverse=True)
    nearest = set()
    for folder in {posixpath.dirname(path) + "/" for path in paths}:
        around = [prefix for prefix in deepest_first if folder.startswith(prefix)]
        nearest.update(around[:1])
    return nearest


def read_manifest(repo: Repository, tree: str, suite: Suite) -> bytes:
    if suite.manifest not in repo.entries(tree):
        raise CannotVerify(f"{suite.manifest} is missing.", DECLARE_TESTS, "no-tests")
    return repo.read_file(tree, suite.manifest) or b""


def folder_tree(repo: Repository, tree: str, suite: Suite) -> str:
    """The tree of the suite's own folder, for a suite that has no manifest to show that it is there."""
    if suite.folder == ".":
        return tree
    subtree = repo.resolve(f"{tree}:{suite.folder}", "tree")
    if subtree is None:
        raise CannotVerify(f"The suite's folder, {suite.folder}, is missing.", "Correct `tests.suites`.", "no-tests")
    return subtree


def package_scripts(content: bytes | None) -> dict[str, str]:
    """The scripts of a package.json, which projects of any language use as a task runner."""
    try:
        return {name: str(script) for name, script in load_json(content or b"{}").get("scripts", {}).items()}
    except (ValueError, AttributeError):
        return {}
