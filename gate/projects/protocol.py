"""What the gate asks of each ecosystem, and the values that it gets back.

Every cached run loads each ecosystem's class. So a class imports its runner and its parser late.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

from gate.core.policy import POLICY_FILE, SuitePolicy

if TYPE_CHECKING:
    from pathlib import Path

    from gate.core.errors import CannotVerify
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
    from gate.repo.workspace import Workspace
    from gate.system.git import Repository

Role = Literal["test", "harness", "source"]
"""`test` includes helpers, fixtures and snapshots. `harness` is what decides how the tests are run."""

DECLARE_TESTS = (
    f'In {POLICY_FILE}, under [tests], set `command = "..."`; or `enabled = false` if this repository has no tests.'
)


class Suite(NamedTuple):
    """The tests of one folder, in one ecosystem."""

    ecosystem: Ecosystem
    settings: SuitePolicy
    marker: str = ""
    """The name of its manifest, where that is not the ecosystem's usual one."""

    @property
    def folder(self) -> str:
        return self.settings.folder

    @property
    def prefix(self) -> str:
        """What the paths of the suite's files start with."""
        return self.settings.prefix

    @property
    def manifest(self) -> str:
        """The path of the file that marks the project, or "" where there is none."""
        name = self.marker or self.ecosystem.manifest
        return name and self.prefix + name

    @property
    def command(self) -> str:
        """The policy's command, or else the toolchain's program, or "" where the environment decides."""
        return self.settings.command or self.ecosystem.program


class Runner(NamedTuple):
    """How a suite is started on one tree."""

    display: str
    """The command as a person would type it."""
    command: tuple[str, ...] = ()
    """Empty where the ecosystem makes the command anew for each run."""
    one_test: str | None = None
    """The command that runs a single test, given its id."""
    is_wrapper: bool = False
    """The command starts the test runner somehow, and the ecosystem's observer has to find it."""
    source: str = ""
    """The file in which the gate found a command that nobody told it to run, such as a Makefile."""
    fallback: Runner | None = None
    """What to run if that command is broken on the base too."""
    takes_turns: bool = False
    """The command does nothing but run tests, and can be told to leave alone what it could share with another run."""


class Isolation(Protocol):
    """Keeps the commands of one checkout from loading another checkout's code."""

    def variables(self) -> dict[str, str]:
        """The variables to add for those commands."""

    def prove(self, modules: Mapping[str, str]) -> None:
        """Raises `CannotVerify` unless each of these loaded files is the checkout's own."""

    def program(self, path: str) -> str:
        """The program to start in place of one of the environment's."""


class Observer(Protocol):
    """Watches for one ecosystem's runners inside a command that the gate does not know."""

    def variables(self) -> dict[str, str]:
        """The variables to add for the command."""

    def results(self) -> SuiteResult | None:
        """What those runners reported. None if the command started none."""

    def require_complete(self, output: str) -> None:
        """For a command that exited with 0. Raises `CannotVerify` if a runner in it did not come to its end."""


class Installer(Protocol):
    """What the gate lends to a mismatch's `install`."""

    folder: Path
    """Empty at first. All that is in it is kept for later runs."""
    allows_downloads: bool

    def check_out(self, folder: Path) -> None:
        """Puts the tree there, with none of the user's ignored files. Its `.git` works only as long as this run."""

    def run(self, command: Sequence[str], folder: Path, variables: Mapping[str, str] | None = None) -> None:
        """Raises `CannotVerify` if the command fails. Unless downloads are allowed, its proxy refuses them."""

    def failure(self, details: str) -> CannotVerify:
        """The error to raise for any other trouble. It has the remedy."""


class Mismatch(NamedTuple):
    """How the installed packages differ from a tree's dependencies, and how to get those."""

    reason: str
    """Such as "packaging is 21.3, and uv.lock has 25.0"."""
    remedy: str
    """What the user can do about it, as a sentence with no full stop: "Run `uv sync`"."""
    key: str
    """A digest of all that decides what is installed. It names the gate's folder for the environment."""
    install: Callable[[Installer], None] | None
    """Fills that folder, once. None if the user has another environment that suits the tree."""
    open: Callable[[Path], Environment]
    """Given that folder, the environment to use. Its `isolate` only ever gets a scratch checkout."""


class Environment(Protocol):
    """What is installed for a project beside its sources, such as a virtualenv."""

    def activate(self, variables: dict[str, str]) -> dict[str, str]:
        """The variables as they would be with the environment activated."""

    def fingerprint(self) -> object:
        """Changes when something is installed or removed, which voids a cached pass."""

    def describe(self) -> dict[str, str]:
        """Facts for `doctor`, by topic."""

    def compare(self, tree: str, before: str) -> Mismatch | None:
        """None if it suits the tree, or the suite does not use it. `before` is the code before the change.

        It is asked for every tree that is run, and never for a cached pass.
        """

    def isolate(self, workspace: Workspace) -> Isolation: ...

    def installed_folders(self) -> list[Path]:
        """What a sandbox must be able to read to use it, besides the ignored folders that a checkout is lent."""


class Ecosystem(Protocol):
    """A language with its test runners. Subclass it to get the defaults, and list it in `ECOSYSTEMS`."""

    suffixes: tuple[str, ...]
    """The endings of its source files."""
    manifest: str = ""
    """The name of the file that marks a project."""
    other_manifests: tuple[str, ...] = ()
    """The names that another build tool of the language uses for it."""
    program: str = ""
    """The toolchain's program. An upgrade of it voids a cached pass."""
    test_names: re.Pattern[str] | None = None
    """The paths that are tests in any project, whichever suite looks at them."""
    test_settings: Mapping[str, tuple[str, ...]] = {}
    """By file name, the tables or sections that say how tests are chosen and measured."""

    read_from_above: tuple[str, ...] = ()
    """The names that its tools also look for in the folders above the project."""
    user_settings: tuple[str, ...] = ()
    """Its tools' settings in the home folder. An edit of one voids a cached pass."""

    is_traced: bool = False
    """The gate runs inside the test process, so it can choose, trace and alter single tests."""
    replays_calls: bool = False
    """It has a `replayer`, so `behaviour` can try nearby inputs."""
    is_opaque: bool = False
    """The gate does not know the runner. It cannot choose tests, and they may be in any language."""
    runs_chosen_files: bool = False
    """The runner can leave out the test files that are not asked for."""
    has_tests_in_source: bool = False
    """A file of the product can hold tests too, such as doctests."""
    manifest_chooses_tests: bool = False
    """The manifest is partly harness, and `with_old_harness` takes it apart."""
    nests_projects: bool = False
    """A folder with a manifest of its own is no part of the project around it."""
    imports_folders: bool = False
    """Code imports a folder and not a file, so a test reaches every file beside it."""

    # Detection

    def detect(self, repo: Repository, tree: str, listed: SuitePolicy | None) -> list[Suite]:
        """Its suites in the tree, or in the one folder that the policy lists."""

    def has_tests(self, repo: Repository, tree: str, suite: Suite) -> bool:
        """A closer look at a detected suite. It is asked only where several ecosystems detect one."""
        return True

    def runner_name(self, repo: Repository, tree: str) -> str | None:
        """What `init` calls the runner of a detected suite. None if the suite has nothing to run."""
        return self.program

    # The environment

    def find_environment(self, project: Project) -> Environment | None:
        """It is asked for every suite, since one language's tests may start another's programs."""
        return None

    def check_environment(self, invocation: Invocation) -> None:
        """Raises `CannotVerify` unless all that a run needs is installed. It runs none of the project's code."""
        invocation.need(self.program)

    # Running

    def choose_runner(self, project: Project, suite: Suite, tree: str) -> Runner:
        """Raises `CannotVerify` if the tree gives the suite nothing to run."""

    def prepare(self, invocation: Invocation) -> Launch: ...

    def read_results(self, invocation: Invocation) -> SuiteResult | None:
        """None where the runner gives no report, and only its exit status counts."""

    def read_reach(
        self, invocation: Invocation, result: SuiteResult, uncommitted: Sequence[str], redact: Callable[[str], str]
    ) -> object:
        """What each test of a whole run reached, as JSON for the suite's map. Git will not keep `uncommitted` files."""
        return None

    def affected_tests(self, question: Question) -> Affected:
        """The tests that the changed files can affect."""
        from gate.projects.affected.question import all_or_nothing

        return all_or_nothing(question)

    def replayer(self, suite: Suite) -> Replayer:
        """Asked only where it `replays_calls`."""
        raise TypeError(f"{type(self).__name__} replays no calls.")

    def observer(self, invocation: Invocation) -> Observer | None:
        """It is asked for each run of an opaque suite, and of a wrapper in this ecosystem's own suite."""
        return None

    def explain_no_start(self, run: SuiteRun) -> Finding | None:
        """Why the runner ended before it looked for tests, if the ecosystem can tell."""
        return None

    def missing_builds(self, project: Project, run: SuiteRun) -> list[Suite]:
        """The folders to build, in order, if the subject's run may have failed for want of their ignored output."""
        return []

    def prepare_build(self, invocation: Invocation) -> Launch | None:
        """For one of those folders. None if it has nothing to build in this tree."""
        return None

    def examples(self, layout: Layout) -> ExampleRunner | None:
        """What reads and runs the code in a task's text. None where the gate cannot."""
        return None

    # Files

    def role_of(self, path: str, layout: Layout) -> Role | None:
        """None leaves it to the conventions that all languages share. Ask `Layout.role_of` for the answer."""

    def loaded_by_runner(self, layout: Layout) -> set[str]:
        """The files that are harness because the runner's settings name them."""
        return set()

    def with_old_harness(self, path: str, old: str, new: str, exists: Callable[[str], bool]) -> str:
        """The new manifest with the old one's choice of tests. `exists` says whether the new tree has a path."""
        return new

    def linters(self) -> Sequence[Linter]:
        """Its linters and type checkers, whose settings a change must not loosen unseen."""
        return ()

    def syntax(self) -> Syntax:
        """The reader of its source files."""
        from gate.projects.syntax import Syntax

        return Syntax()
