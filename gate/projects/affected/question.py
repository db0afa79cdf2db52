"""What an ecosystem is asked about a change, and what it answers."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from gate.core.regex import regex
from gate.projects.layout import Layout, is_in_tests
from gate.projects.protocol import Runner, Suite
from gate.projects.results import Selection

_PROSE = regex(
    r"\.(?:md|rst|adoc)$|(?:^|/)docs?/.*\.(?:txt|png|jpe?g|gif|svg|ico|css|html)$"
    r"|(?:^|/)(?:README|LICEN[CS]E|COPYING|NOTICE|AUTHORS|CONTRIBUTORS|CHANGES|CHANGELOG|HISTORY|NEWS)(?:\.txt)?$"
)
_FOR_OTHER_TOOLS = regex(
    r"^\.(?:github|circleci|vscode|devcontainer)/|(?:^|/)(?:CODEOWNERS|mkdocs\.ya?ml|\.(?:gitignore|editorconfig|mailmap"
    r"|git-blame-ignore-revs|(?:gitlab-ci|travis|readthedocs|pre-commit-config|codecov)\.ya?ml))$"
)


class Question(NamedTuple):
    layout: Layout
    runner: Runner
    changed: Mapping[str, str | None]
    """Each file that differs from the map's tree, or else from the base: the id of its old content, if it had any."""
    failed: Sequence[str]
    """The ids of the tests that failed last time, and the files that could not be loaded."""
    seconds: Mapping[str, float]
    """What each test took last time."""
    reach: Any
    """What the ecosystem's `read_reach` gave for the map's run, or None."""
    other_suites: Sequence[Suite]
    output_of: Callable[[list[str]], str | None]
    """Runs a command in the suite's folder. None if it fails."""
    has_setup: bool = False
    """The policy runs commands before the suite, which may build from any file."""
    deadline: float | None = None
    """When to give up with a doubt, by `time.monotonic`."""

    def home_of(self, path: str) -> Suite | None:
        """The other suite that a file belongs to, if it is not this one's."""
        own = self.layout.suite
        around = [suite for suite in (own, *self.other_suites) if path.startswith(suite.prefix)]
        nearest = max(around, key=lambda each: (len(each.prefix), path.endswith(each.ecosystem.suffixes)), default=own)
        # Every file lies in a suite at the top, so only its code is surely its own.
        is_sure = nearest.prefix or path.endswith(nearest.ecosystem.suffixes)
        return nearest if nearest != own and is_sure else None


class Affected(NamedTuple):
    tests: Sequence[str] = ()
    """Ids, or test files where nothing finer is known, the likeliest to fail first."""
    doubt: str | None = None
    """Why any other test may be affected too."""
    selection: Selection | None = None
    """What to run where there is no doubt. None if that is nothing."""
    is_isolated: bool = False
    """What is chosen runs in processes of its own in a whole run too, so the rest leaves it no state."""


def is_inert(path: str) -> bool:
    """Prose and the settings of other tools. No test depends on one unless it opens it."""
    return bool(_FOR_OTHER_TOOLS.search(path) or (_PROSE.search(path) and not is_in_tests(path)))


def all_or_nothing(question: Question) -> Affected:
    """For a runner whose tests the gate cannot choose. A command of the policy's may use any folder."""
    ecosystem = question.layout.suite.ecosystem
    for path in question.changed:
        home = question.home_of(path)
        if ecosystem.is_opaque or home is None or home.ecosystem is ecosystem:
            return Affected(doubt="the gate cannot choose among this runner's tests")
    return Affected(doubt="a test failed last time") if question.failed else Affected()


def changed_data(path: str) -> str:
    return f"{path} changed, and any test may depend on it"
