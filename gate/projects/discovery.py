"""Which suites a tree has. Every cached run asks this, so it reads little."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from gate.core.change import Change
from gate.core.policy import SuitePolicy, TestsPolicy
from gate.projects import ECOSYSTEMS
from gate.projects.protocol import Suite
from gate.repo.changes import tree_of
from gate.system.git import Repository

if TYPE_CHECKING:
    from gate.projects.layout import Layout


def find_suites(repo: Repository, tree: str, policy: TestsPolicy) -> list[Suite]:
    """Those that the policy lists, or else all that the ecosystems detect."""
    listed = policy.suites
    if policy.top_suite() != SuitePolicy():
        listed = (policy.top_suite(),)
    if not listed:
        return _detect(repo, tree, None)
    return [suite for settings in listed for suite in _detect(repo, tree, settings)]


def lost_suites(before: list[Suite], now: list[Suite]) -> list[Suite]:
    """A suite that loses its script or its last test is simply no longer found."""
    if not any(suite.manifest for suite in before):
        return []  # Without manifests, suites merge and split as files move, and that loses no test.
    return [suite for suite in before if suite not in now]


def suite_layout(repo: Repository, change: Change, suite: Suite, reporting: Collection[str] = ()) -> "Layout":
    from gate.projects.layout import Layout

    return Layout(ECOSYSTEMS, suite, repo, (tree_of(repo, change.before), change.tree), reporting)


def repository_layout(repo: Repository, change: Change) -> "Layout":
    """For a check that looks at files of every language at once."""
    return suite_layout(repo, change, Suite(ECOSYSTEMS[-1], SuitePolicy()))


def _detect(repo: Repository, tree: str, listed: SuitePolicy | None) -> list[Suite]:
    suites = [suite for ecosystem in ECOSYSTEMS for suite in ecosystem.detect(repo, tree, listed)]
    if listed and listed.command:
        return suites[:1]  # An ecosystem that knows the command comes before the one that takes any.

    if len({suite.ecosystem for suite in suites}) > 1:
        suites = [suite for suite in suites if suite.ecosystem.has_tests(repo, tree, suite)]
    if listed and listed.args and not suites[0].manifest:
        return suites[:1]  # Arguments are for one runner.
    return suites
