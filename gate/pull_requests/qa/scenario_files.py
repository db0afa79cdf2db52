"""Scenarios from TOML or from a model's JSON, with errors that name the key; and back to TOML."""

import json
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from gate.core.errors import UsageError
from gate.core.nested import dig
from gate.core.schema import load_toml, read_as
from gate.core.text import load_json
from gate.pull_requests.qa.expectations import compile_pattern
from gate.pull_requests.qa.scenario import (
    ACTIONS,
    PAGE_ACTIONS,
    SCENARIO_VERSION,
    Plan,
    Scenario,
    Setup,
    Step,
    numbers_as_text,
)

_SERVER_KEYS = ("start", "port", "ready", "ready_timeout")
_ONLY_FOR = {
    "exit": ("run",),
    "status": ("request", "visit"),
    "json": ("run", "request"),
    "value": ("fill",),
    **dict.fromkeys(("body", "headers", "has_headers"), ("request",)),
    **dict.fromkeys(("within", "wait", "clean_console"), PAGE_ACTIONS),
}
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_PATH_FIX = "Write a path such as /health: QA talks only to the server that it started."


@dataclass(frozen=True)
class _File:
    scenarios: tuple[Scenario, ...] = ()
    version: int = SCENARIO_VERSION
    setup: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict, metadata={"prepare": numbers_as_text})
    start: str | None = None
    port: int | None = field(default=None, metadata={"range": (1, 65535)})
    ready: str | None = None
    ready_timeout: float | None = None


def parse_scenarios(content: bytes, path: str) -> list[Plan]:
    table = load_toml(content, path)
    try:
        return read_plans(table)
    except UsageError as error:
        raise UsageError(f"{path}: {error.cause}", error.next_step) from None


def read_plans(table: dict[str, Any]) -> list[Plan]:
    version = next((value for key, value in table.items() if key.lower() == "version"), None)
    if isinstance(version, int) and version > SCENARIO_VERSION:
        raise UsageError(f"scenario version {version} is newer than this gate reads.", "Upgrade verify-gate.")
    _refuse_late_settings(table)
    file = read_as(_File, table)
    if not file.scenarios:
        raise UsageError("it holds no scenario.", "Add a [[scenarios]] table with a `name` and `steps`.")
    setup, plans = check_setup(Setup(file.setup, file.env)), dict[str, Plan]()
    for index, own in enumerate(file.scenarios):
        server = {key: getattr(file if getattr(own, key) is None else own, key) for key in _SERVER_KEYS}
        scenario = Scenario(own.name.strip(), own.steps, **server)
        check_scenario(scenario, f"scenarios[{index}]")
        if scenario.name in plans:
            raise UsageError(f"two scenarios are named {scenario.name!r}.", "Rename one.")
        plans[scenario.name] = Plan(setup, scenario)
    return list(plans.values())


def _refuse_late_settings(table: dict[str, Any]) -> None:
    """In TOML, whatever follows a table's header belongs to that table."""
    scenarios = table.get("scenarios")
    for scenario in scenarios if isinstance(scenarios, list) else ():
        steps = dig(scenario, "steps")
        for part in (scenario, *(steps if isinstance(steps, list) else ())):
            for key in ("setup", "env", "version"):
                if dig(part, key) is not None:
                    raise UsageError(f"`{key}` stands inside a scenario.", "Move it above the first [[scenarios]].")


def read_scenario(table: dict[str, Any]) -> Scenario:
    """From a model. Some fill in every parameter that they are offered, with empty text for those they do not mean."""

    def meant(given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        can_be_empty = ("name", "equals", *(["value"] if given.get("fill") else []))
        return {key: value for key, value in given.items() if value != "" or key in can_be_empty}

    steps = {"steps": list(map(meant, table["steps"]))} if isinstance(table.get("steps"), list) else {}
    scenario = read_as(Scenario, well_formed(meant(table) | steps), "scenario")
    check_scenario(scenario, "scenario")
    return scenario


def read_setup(table: object) -> Setup:
    return check_setup(read_as(Setup, well_formed(table), "setup"))


def check_setup(setup: Setup) -> Setup:
    for name in setup.env:
        if not _VARIABLE.fullmatch(name):
            raise UsageError(f"`env` has an impossible variable name, {name!r}.", "Rename it.")
    return setup


def check_scenario(scenario: Scenario, key: str) -> None:
    if not scenario.name or not scenario.steps:
        raise UsageError(f"`{key}` has no {'steps' if scenario.name else 'name'}.", "Give it a name and a step.")
    if scenario.ready is not None and not scenario.ready.startswith("/"):
        raise UsageError(f"`{key}.ready` is not a path.", _PATH_FIX)
    has_page = False
    for index, step in enumerate(scenario.steps):
        where = f"{key}.steps[{index}]"
        _check_step(step, where)
        has_page = has_page or step.kind == "visit"
        if step.kind != "run" and not scenario.start:
            raise UsageError(f"`{where}` needs a server.", "Set `start` to a command that listens on $PORT.")
        if step.kind in PAGE_ACTIONS and not has_page:
            raise UsageError(f"`{where}` has no page to act on.", "Put a `visit` step before it.")


def write_scenarios(plans: Sequence[Plan]) -> str:
    """The plans share one setup."""
    import tomli_w

    setup = plans[0].setup
    scenarios = []
    for plan in plans:
        steps = [_only_set(asdict(step)) for step in plan.scenario.steps]
        scenarios.append(_only_set(asdict(plan.scenario)) | {"steps": steps})
    file = {"version": SCENARIO_VERSION, "setup": setup.commands, "env": setup.env, "scenarios": scenarios}
    return tomli_w.dumps(_only_set(file))


def well_formed(value: object) -> Any:
    """JSON can hold half of a surrogate pair, which no file or command can. It becomes `?`."""
    try:
        return load_json(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    except (ValueError, RecursionError):
        raise UsageError("the JSON is nested too deeply.", "Write it with fewer levels.") from None


def _check_step(step: Step, key: str) -> None:
    _check_action(step, key)
    _check_expectations(step, key)


def _check_action(step: Step, key: str) -> None:
    if sum(getattr(step, name) is not None for name in ACTIONS) != 1 or not step.target.strip():
        raise UsageError(f"`{key}` must have exactly one action.", f"Give it one of: {', '.join(ACTIONS)}.")
    for name, kinds in _ONLY_FOR.items():
        if step.kind not in kinds and _is_set(getattr(step, name)):
            raise UsageError(f"`{key}.{name}` means nothing for `{step.kind}`.", f"Use it with {' or '.join(kinds)}.")
    if step.kind == "fill" and step.value is None:
        raise UsageError(f"`{key}` has nothing to fill in.", "Add `value`.")
    path = {"request": step.method_and_path[1], "visit": step.target}.get(step.kind, "/")
    if not path.startswith("/"):
        raise UsageError(f"`{key}.{step.kind}` does not name a path.", _PATH_FIX)


def _check_expectations(step: Step, key: str) -> None:
    if not all((*step.contains, *step.lacks)) or step.matches == "":
        raise UsageError(f"`{key}` expects empty text, which says nothing.", 'For no output, write `equals = ""`.')
    if not all(map(_VARIABLE.fullmatch, step.save)):
        raise UsageError(f"`{key}.save` has an impossible name.", "Use letters, digits and _.")
    try:
        for pattern in filter(None, (step.matches, *step.save.values())):
            compile_pattern(pattern)
    except ValueError as error:
        fix = "Use RE2's syntax, which has no look-around, in 'single quotes'."
        raise UsageError(f"`{key}` has an invalid pattern: {error}.", fix) from None
    try:
        load_json(re.sub(r"\$\{\w+\}", "0", "null" if step.json is None else step.json))
    except ValueError:
        raise UsageError(f"`{key}.json` is not JSON.", "Write it as a table, or as JSON in 'single quotes'.") from None


def _is_set(value: object) -> bool:
    return value is not False and value not in (None, (), {})


def _only_set(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if _is_set(value)}
