"""What to do to the software, and what to expect of it. The annotations are the schema of a scenario file."""

import json
from dataclasses import dataclass, field
from typing import Any

SCENARIO_VERSION = 1
PAGE_ACTIONS = ("visit", "click", "fill", "press")
ACTIONS = ("run", "request", *PAGE_ACTIONS)


def as_json_text(value: object) -> str:
    """JSON may be written as a table."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def numbers_as_text(value: object) -> object:
    """People leave out the quotes around a whole number, alone or in a list or table."""

    def quoted(item: object) -> object:
        return str(item) if type(item) is int else item

    if isinstance(value, list):
        return [quoted(item) for item in value]
    if isinstance(value, dict):
        return {name: quoted(item) for name, item in value.items()}
    return quoted(value)


def _setting(description: str, default: object = None, **metadata: object) -> Any:
    """A model is offered the settings that have a description. `core.schema` reads the other metadata."""
    return field(default=default, metadata={"description": description, **metadata})


def _pairs(description: str) -> dict[str, object]:
    return {"description": description, "prepare": numbers_as_text}


@dataclass(frozen=True)
class Step:
    """One of the `ACTIONS`, and what must be true afterwards."""

    run: str | None = _setting("A bash command, with -e and pipefail, at the top of the checkout.")
    request: str | None = _setting("To the started server, such as `POST /items`. Redirects are not followed.")
    visit: str | None = _setting("A path on the started server, to open in Chromium.")
    click: str | None = _setting('A Playwright selector, such as `#save` or `role=button[name="Save"]`.')
    fill: str | None = _setting("The selector of a field or a list, to set to `value`.")
    press: str | None = _setting("A key, such as `Enter`.")
    value: str | None = _setting("What `fill` enters.", prepare=numbers_as_text)
    body: str | None = _setting("The request's body.", prepare=as_json_text)
    headers: dict[str, str] = field(default_factory=dict, metadata=_pairs("The request's headers."))
    timeout: float | None = _setting("In seconds.")

    exit: int | None = _setting("The expected exit status. Default 0.", range=(0, 255))
    status: int | None = _setting("The expected HTTP status. Default: any under 400.", range=(100, 599))
    contains: tuple[str, ...] = _setting(
        "Expected in the output, the response's body, or the page's text.", (), prepare=numbers_as_text
    )
    lacks: tuple[str, ...] = _setting("Must not be there.", (), prepare=numbers_as_text)
    equals: str | None = _setting("The whole text, but for space at its ends.", prepare=numbers_as_text)
    matches: str | None = _setting("An RE2 pattern to find.")
    json: str | None = _setting(
        "JSON that the output must hold. Its objects may have further keys.", prepare=as_json_text
    )
    has_headers: dict[str, str] = field(
        default_factory=dict, metadata=_pairs("Response headers, each with text that it must contain.")
    )
    within: str | None = _setting("A selector: read only this part of the page.")
    wait: float | None = field(default=None, metadata={"range": (0, 3600)})
    """For how many seconds a page may take to show what is expected."""
    clean_console: bool = _setting("Expect no error in the browser's console.", False)
    save: dict[str, str] = field(
        default_factory=dict,
        metadata=_pairs("Names, each with a pattern whose first group later steps can use as ${NAME}."),
    )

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
    steps: tuple[Step, ...] = field(
        metadata={"description": "In order. Each has exactly one of run, request, visit, click, fill and press."}
    )
    start: str | None = _setting("A command that starts the server on $PORT. Requests and pages need it.")
    port: int | None = _setting("Only for a server that cannot take $PORT.", range=(1, 65535))
    ready: str | None = _setting("A path that answers once the server is ready. Default: wait for the port.")
    ready_timeout: float | None = None


@dataclass(frozen=True)
class Setup:
    commands: tuple[str, ...] = _setting("Shell commands, in order. Empty if nothing needs installing.", ())
    env: dict[str, str] = field(
        default_factory=dict, metadata=_pairs("Variables, for these commands and for every scenario.")
    )


@dataclass(frozen=True)
class Plan:
    """All that it takes to run one scenario again."""

    setup: Setup
    scenario: Scenario
