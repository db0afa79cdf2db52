"""The policy's settings and their defaults. The annotations are its schema: `schema` reads them."""

import posixpath
from dataclasses import dataclass, field
from typing import Literal

from gate.core.rules import JUDGEMENTS, Profile, Severity

POLICY_FILE = ".verify-gate.toml"
POLICY_VERSION = 1
FORBIDDEN_PATHS = ("deploy/", ".github/")
HARMLESS_PATHS = tuple(
    f"**/.github/{name}"
    for name in (
        "*_TEMPLATE/",
        "*_TEMPLATE.md",
        "*_TEMPLATE.txt",
        "CODE_OF_CONDUCT.md",
        "CONTRIBUTING.md",
        "FUNDING.yml",
        "README.md",
        "SECURITY.md",
        "SUPPORT.md",
    )
)
"""Exceptions to the defaults, though not to `paths.forbid`."""
ENV_FILES = (".env", ".env[._-]*", *(f"!.env*[._-]{kind}" for kind in ("example", "sample", "template", "dist")))
# Ignored files that a suite gets unasked, and whose values are redacted. Each is matched against `/PATH`.
LOCAL_SETTINGS = (
    *("*.env", "*/.env[._-]*", "*/.envrc", "*/.flaskenv", "*/.dev.vars"),
    *("*/local_settings.py", "*/settings_local.py", "*/settings/local.py"),
)

Backend = Literal["embedded", "llm", "hosted"]


@dataclass(frozen=True)
class PathsPolicy:
    """The table [paths]."""

    forbid: tuple[str, ...] = ()
    """Patterns forbidden on top of the defaults."""
    allow: tuple[str, ...] = ()
    """Exceptions, to the defaults too."""


@dataclass(frozen=True)
class SecretRule:
    """One of [[secrets.rules]]."""

    name: str
    pattern: str
    """In RE2's syntax. Its first group, if it has one, is the secret."""
    blocks: bool = True


@dataclass(frozen=True)
class SecretsPolicy:
    """The table [secrets]."""

    baseline: str = ".secrets.baseline"
    exclude: tuple[str, ...] = ()
    max_file_mb: float = 50
    rules: tuple[SecretRule, ...] = ()


@dataclass(frozen=True)
class SuitePolicy:
    """One of [[tests.suites]]."""

    folder: str = field(default=".", metadata={"normalise": posixpath.normpath})
    command: str | None = None
    junit: str | None = None
    """Where `command` writes JUnit XML: a path or glob, relative to `folder`."""
    python: str | None = None
    args: tuple[str, ...] = ()
    """Further arguments for the detected runner."""
    inputs: tuple[str, ...] = ()
    """Patterns of all that it reads, besides its folder and the files at the top. Without any, the gate infers it."""

    @property
    def prefix(self) -> str:
        """What the paths of the suite's files start with."""
        return "" if self.folder == "." else f"{self.folder}/"


@dataclass(frozen=True)
class TestsPolicy:
    """The table [tests]."""

    enabled: bool = True
    command: str | None = None
    junit: str | None = None
    python: str | None = None
    args: tuple[str, ...] = ()
    suites: tuple[SuitePolicy, ...] = ()
    """In place of the four settings above, which describe one suite at the top."""
    timeout: float = 1800
    setup: tuple[str, ...] = ()
    teardown: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict)
    pass_env: tuple[str, ...] = ()
    borrow: tuple[str, ...] = ()
    may_change: tuple[str, ...] = ()
    """Tracked files that the suite is known to rewrite."""
    skip_branches: tuple[str, ...] = ()
    known_failures: dict[str, str] = field(default_factory=dict)
    """By test id, why it may go on failing as it does on the base."""
    try_merge: bool = True
    """Whether to test the merge with a target that has moved."""
    run_ahead: bool = True
    """Whether likely failures may run ahead of their turn, and side runs may start while the suite runs."""
    independent: bool = False
    """The suites share no port, database or file that one of them writes, so they may run side by side."""
    match_dependencies: bool = True
    """Whether the installed packages must be those that the tree locks or requires."""
    allow_downloads: bool = False
    """Whether the gate may download packages to build a tree's environment."""

    def top_suite(self) -> SuitePolicy:
        return SuitePolicy(".", self.command, self.junit, self.python, self.args)


@dataclass(frozen=True)
class CommandPolicy:
    """One entry of [commands]."""

    run: str = field(metadata={"shorthand": True})
    timeout: float = 600
    independent: bool = False
    """It shares nothing with the suites or the later commands, so it may run beside them."""
    reads_history: bool = False
    """Its result depends on the commits, in a way that the gate cannot see."""


@dataclass(frozen=True)
class IntegrityPolicy:
    """The table [integrity]. With a model, the gate asks it about the expectations that it can only warn of."""

    model: str | None = None
    url: str | None = None
    key_variable: str | None = None
    timeout: float = 120
    max_cost: float | None = None
    price: float | None = field(default=None, metadata={"range": (0, 10**6)})
    max_answer_tokens: int | None = field(default=None, metadata={"range": (1, 10**7)})


@dataclass(frozen=True)
class CoveragePolicy:
    """The table [coverage]."""

    enabled: bool = True
    minimum: float | None = field(default=None, metadata={"range": (0, 100)})
    """The percentage of changed lines that must run."""
    report: str | None = None
    """Where the suite writes LCOV or Cobertura: a path or glob, from the top of the repository."""
    exclude: tuple[str, ...] = ()


@dataclass(frozen=True)
class MutationPolicy:
    """The table [mutation]."""

    enabled: bool = False
    budget: float = 120


@dataclass(frozen=True)
class BehaviourPolicy:
    """The table [behaviour]."""

    enabled: bool = True
    nearby: bool = True
    """Whether to try inputs near those of the tests. The task's example runs either way."""
    inputs: int = 2400
    budget: float = 20
    """In seconds. It is only a cap: the number of inputs decides how long the check takes."""
    steer: bool = True
    """Without it, arguments are drawn at random. That is the baseline of the benchmark."""
    require_proof: bool = False
    """A fix needs a test that fails without it."""
    without_sandbox: bool = False
    """Where there is no sandbox, try nearby inputs under a guard. A task's code never runs so."""


@dataclass(frozen=True)
class CriticPolicy:
    """The table [critic]."""

    threshold: float | None = field(default=None, metadata={"range": (0, 1)})
    find: bool = False
    """Act as if `--trajectory auto` were given, when none is."""
    backend: Backend = "embedded"
    fallback: Literal["embedded"] | None = None
    weights: str | None = None
    """A model that `critic train` wrote, as a path in the repository."""
    model: str | None = None
    url: str | None = None
    key_variable: str | None = None
    timeout: float = 120
    retries: int = field(default=2, metadata={"range": (0, 10)})
    max_cost: float | None = None
    price: float | None = field(default=None, metadata={"range": (0, 10**6)})
    max_answer_tokens: int | None = field(default=None, metadata={"range": (1, 10**7)})
    max_characters: int = field(default=100_000, metadata={"range": (2000, 10**7)})


@dataclass(frozen=True)
class ArchivePolicy:
    """The table [archive]."""

    keep_days: float = 30
    keep_mb: float = 200


@dataclass(frozen=True)
class LoopPolicy:
    """The table [loop]."""

    attempts: int = field(default=5, metadata={"range": (1, 100)})
    refine_below: float = field(default=0.6, metadata={"range": (0, 1)})
    issue_above: float = field(default=0.75, metadata={"range": (0, 1)})
    refinements: int = field(default=3, metadata={"range": (0, 100)})
    max_minutes: float | None = None
    max_cost: float | None = None
    max_tokens: int | None = None


@dataclass(frozen=True)
class BotPolicy:
    """What [review] and [qa] share."""

    max_budget: float = 10
    timeout_minutes: float = 30
    max_iterations: int = 500
    max_answer_tokens: int | None = field(default=None, metadata={"range": (1, 10**7)})


@dataclass(frozen=True)
class ReviewPolicy(BotPolicy):
    """The table [review]."""

    exclude: tuple[str, ...] = ()
    max_comments: int = field(default=25, metadata={"range": (0, 100)})
    max_complexity: int = 20
    approve: bool = True


@dataclass(frozen=True)
class QaPolicy(BotPolicy):
    """The table [qa]."""

    scenarios: str = ".verify-gate/qa"
    """The folder of scenario files."""
    network: Literal["setup", "always", "never"] = "setup"
    setup_timeout: float = 900
    """In seconds, for each command."""
    prose: tuple[str, ...] = ("*.md", "*.rst", "LICENSE*")
    """A change to these alone gives a model nothing to run."""


@dataclass(frozen=True)
class Policy:
    """The whole file."""

    version: int = POLICY_VERSION
    profile: Profile | None = None
    paths: PathsPolicy = PathsPolicy()
    secrets: SecretsPolicy = SecretsPolicy()
    tests: TestsPolicy = field(default_factory=TestsPolicy)
    commands: dict[str, CommandPolicy] = field(default_factory=dict)
    checks: dict[str, dict[str, object]] = field(default_factory=dict)
    """Other packages' checks, each with its settings. Only the check itself knows their schema."""
    integrity: IntegrityPolicy = IntegrityPolicy()
    coverage: CoveragePolicy = CoveragePolicy()
    mutation: MutationPolicy = MutationPolicy()
    behaviour: BehaviourPolicy = BehaviourPolicy()
    critic: CriticPolicy = CriticPolicy()
    archive: ArchivePolicy = ArchivePolicy()
    loop: LoopPolicy = LoopPolicy()
    review: ReviewPolicy = ReviewPolicy()
    qa: QaPolicy = QaPolicy()
    rules: dict[str, Severity] = field(default_factory=dict)

    def severity(self, rule: str, profile: Profile) -> Severity:
        """Of a built-in rule."""
        return self.rules.get(rule, JUDGEMENTS[rule].severity(profile))
