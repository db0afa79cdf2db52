"""What to do to the software, and what to expect of it. The annotations are the schema of a scenario file."""

from dataclasses import dataclass, field

SCENARIO_VERSION = 1
PAGE_ACTIONS = ("visit", "click", "fill", "press")
ACTIONS = ("run", "request", *PAGE_ACTIONS)


@dataclass(frozen=True)
class Step:
    """One of the `ACTIONS`, and what must be true afterwards."""

    run: str | None = None
    request: str | None = None
    """A path, after a method if that is not GET."""
    visit: str | None = None
    click: str | None = None
    fill: str | None = None
    press: str | None = None
    value: str | None = None
    body: str | None = None
    headers: dict[str, str] = field(default_factory=dict)
    timeout: float | None = None

    exit: int | None = field(default=None, metadata={"range": (0, 255)})
    status: int | None = field(default=None, metadata={"range": (100, 599)})
    contains: tuple[str, ...] = ()
    lacks: tuple[str, ...] = ()
    equals: str | None = None
    matches: str | None = None
    json: str | None = None
    has_headers: dict[str, str] = field(default_factory=dict)
    within: str | None = None
    wait: float | None = field(default=None, metadata={"range": (0, 3600)})
    """For how many seconds a page may take to show what is expected."""
    clean_console: bool = False
    save: dict[str, str] = field(default_factory=dict)
    """Names, each with a pattern that finds its value in the output. Later steps use them as ${NAME}."""

    @property
    def kind(self) -> str:
        return next(name for name in ACTIONS if getattr(self, name) is not None)

    @property
    def target(self) -> str:
        return str(getattr(self, self.kind))

    @property
    def method_and_path(self) -> tuple[str, str]:
        first, _, rest = self.target.strip().partition(" ")
        return (first.upper(), rest.strip()) if first.isalpha() and rest else ("GET", self.target.strip())

    def describe(self) -> str:
        if self.kind == "run":
            return self.target.strip()
        if self.kind == "request":
            headers = "".join(f" [{name}: {value}]" for name, value in self.headers.items())
            return " ".join(self.method_and_path) + headers + (f" {self.body}" if self.body else "")
        return f"{self.kind} {self.target}" + (f" with {self.value!r}" if self.kind == "fill" else "")


@dataclass(frozen=True)
class Scenario:
    name: str
    steps: tuple[Step, ...]
    start: str | None = None
    """Starts a server on $PORT."""
    port: int | None = field(default=None, metadata={"range": (1, 65535)})
    """For a server that takes no $PORT."""
    ready: str | None = None
    """A path that answers once the server is ready. Without it, an open port is enough."""
    ready_timeout: float | None = None


@dataclass(frozen=True)
class Setup:
    commands: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict)
    """For these commands, and for the scenarios after them."""


@dataclass(frozen=True)
class Plan:
    """All that it takes to run one scenario again."""

    setup: Setup
    scenario: Scenario
