"""The service's file of settings. It holds no secret: those come from the environment."""

import posixpath
import re
from dataclasses import dataclass, field, fields, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal, get_args

from gate.core.errors import UsageError
from gate.core.policy_parser import policy_table
from gate.core.schema import MAX_TOML_BYTES, read_as
from gate.core.words import suggest
from gate.forges.protocol import PullRequest

CONFIG_VERSION = 1
CONFIG_FILE = "verify-gate-service.toml"
# An App's token lasts an hour, of which some is gone when a job starts.
_MOST_APP_MINUTES = 50

Kind = Literal["gate", "review", "qa"]
Trigger = Literal["opened", "pushed", "ready", "labeled", "review_requested", "target_moved"]
TARGET_MOVED = "target_moved"
"""Only the gate heeds it. The review and QA would pay a model again for the same diff."""
ACCEPT_LABEL = "qa-accept"
_ASKING_LABELS = {"gate": ("review-this", "qa-this"), "review": ("review-this",), "qa": ("qa-this",)}


@dataclass(frozen=True)
class Automation:
    run: Kind
    events: tuple[Trigger, ...] = get_args(Trigger)
    repositories: tuple[str, ...] = ("*",)
    base_branches: tuple[str, ...] = ("*",)
    skip_authors: tuple[str, ...] = ()
    drafts: bool = False
    labels: tuple[str, ...] | None = None
    """Those that ask for it."""
    model: str | None = None
    base_url: str | None = None
    max_budget: float = 5
    timeout_minutes: float = 30
    network: bool = False
    """For the gate's sandbox."""
    pass_env: tuple[str, ...] = ()
    readable: tuple[str, ...] = ()
    """Variables and paths that the sandbox gets, such as a package index's address or a cache."""

    @property
    def asking_labels(self) -> tuple[str, ...]:
        return _ASKING_LABELS[self.run] if self.labels is None else self.labels

    def covers(self, repository: str) -> bool:
        return matches(repository.lower(), tuple(map(str.lower, self.repositories)))


@dataclass(frozen=True)
class ForgeSettings:
    kind: Literal["github", "gitea", "forgejo"] | None = None
    url: str | None = None
    app_id: int | None = None
    app_key_file: str | None = None
    poll_seconds: float = field(default=300, metadata={"range": (0, 86400)})


@dataclass(frozen=True)
class Limits:
    jobs_per_repository: int = 2
    jobs_per_worker: int = 2
    daily_budget: float = 50
    """In dollars, for each repository."""
    lease_seconds: float = field(default=30, metadata={"range": (3, 3600)})


@dataclass(frozen=True)
class Config:
    version: int = CONFIG_VERSION
    listen: str = "127.0.0.1:8765"
    public_url: str | None = None
    folder: str = field(default="verify-gate-service", metadata={"normalise": posixpath.normpath})
    forge: ForgeSettings = ForgeSettings()
    limits: Limits = Limits()
    automations: tuple[Automation, ...] = (Automation("review"),)

    def covers(self, repository: str) -> bool:
        return any(automation.covers(repository) for automation in self.automations)

    def follows_targets(self, repository: str) -> bool:
        gates = (each for each in self.automations if each.run == "gate" and each.covers(repository))
        return any(TARGET_MOVED in gate.events for gate in gates)

    def automations_for(self, repository: str, pull: PullRequest) -> dict[str, Automation]:
        """Of each kind, the first whose filters fit."""
        chosen: dict[str, Automation] = {}
        for each in self.automations:
            is_skipped = pull.author.lower() in map(str.lower, each.skip_authors)
            if each.covers(repository) and matches(pull.base_branch, each.base_branches) and not is_skipped:
                chosen.setdefault(each.run, each)
        return chosen


_SECTIONS = {"": Config, "forge.": ForgeSettings, "limits.": Limits, "automations.": Automation}


def matches(name: str, patterns: tuple[str, ...]) -> bool:
    """The last pattern that fits decides, and one that starts with `!` says no."""
    fitting = [pattern for pattern in patterns if fnmatchcase(name, pattern.removeprefix("!"))]
    return not fitting[-1].startswith("!") if fitting else bool(patterns) and patterns[0].startswith("!")


def read_config(file: Path) -> Config:
    """Its paths are made absolute, from the file's own folder."""
    try:
        with file.open("rb") as stream:
            config = parse_config(stream.read(MAX_TOML_BYTES + 1), str(file))
    except OSError as error:
        raise UsageError(f"Cannot read {file}: {error.strerror}.", "Check its path.") from None

    def placed(path: str) -> str:
        return str(file.absolute().parent / Path(path).expanduser())

    key_file = config.forge.app_key_file and placed(config.forge.app_key_file)
    return replace(config, folder=placed(config.folder), forge=replace(config.forge, app_key_file=key_file))


def parse_config(content: bytes, file: str) -> Config:
    if not (table := policy_table(content, file)):  # The defaults cover every repository: too much for an accident.
        raise UsageError(f"{file} holds no setting.", f"Write `version = {CONFIG_VERSION}` in it to take the defaults.")
    try:
        version = next((value for key, value in table.items() if key.lower() == "version"), CONFIG_VERSION)
        if isinstance(version, int) and version > CONFIG_VERSION:
            raise UsageError(f"version {version} is newer than this service reads.", "Upgrade verify-gate.")
        config = read_as(Config, table)
        _check(config)
    except UsageError as error:
        unknown = re.match(r"unknown key `(?:.*\.)?(.*)`", error.cause, re.S)
        raise UsageError(f"{file}: {error.cause}", _nearest_key(unknown[1]) if unknown else error.next_step) from None
    return config


def listening_address(text: str) -> tuple[str, int]:
    found = re.fullmatch(r"(?:\[([0-9a-fA-F:]+)\]|([\w.-]+)):([0-9]{1,5})", text.strip(), re.ASCII)
    if not found or int(found[3]) > 65535:
        raise UsageError(f"{text!r} is no address to listen on.", "Write it as HOST:PORT, such as 0.0.0.0:8765.")
    return found[1] or found[2], int(found[3])


def _nearest_key(key: str) -> str:
    if re.search("token|secret|password|api.?key|database", key, re.I):
        return "Secrets come from the environment: `verify-gate serve --help` names the variables."
    known = {each.name: prefix + each.name for prefix, kind in _SECTIONS.items() for each in fields(kind)}
    if key in known:
        section = known[key].rpartition(".")[0]
        return f"It belongs under `{section}`." if section else "Move it above the first table."
    return suggest(key, known)


def _check(config: Config) -> None:
    listening_address(config.listen)
    forge = config.forge
    if (forge.app_id is None) != (forge.app_key_file is None):
        raise UsageError("an App needs both `forge.app_id` and `forge.app_key_file`.", "Add the other.")
    if 0 < forge.poll_seconds < 1:
        raise UsageError("`forge.poll_seconds` is under a second.", "Use 1 or more, or 0 for no polling.")
    if not config.automations:
        raise UsageError("there is no automation.", 'Add [[automations]] with `run = "review"`.')
    _check_address(config.public_url, "public_url")
    for index, automation in enumerate(config.automations):
        _check_automation(automation, key := f"automations[{index}]")
        if forge.app_id and automation.timeout_minutes > _MOST_APP_MINUTES:
            cause = f"`{key}.timeout_minutes` would outlast an App's token."
            raise UsageError(cause, f"Use {_MOST_APP_MINUTES} or less.")


def _check_automation(automation: Automation, key: str) -> None:
    _check_address(automation.base_url, f"{key}.base_url")
    for pattern in automation.repositories:
        if pattern.count("/") > 1 or not ("/" in pattern or "*" in pattern):
            raise UsageError(f"`{key}.repositories` has {pattern!r}, which fits none.", "Write OWNER/NAME or OWNER/*.")
    if automation.run == "gate" and (automation.model or automation.base_url):
        raise UsageError(f"`{key}` runs the gate, which takes no model.", "Remove `model` and `base_url`.")
    if automation.run != "gate" and automation.network:
        raise UsageError(f"`{key}.network` is only for the gate.", "Remove it.")
    if automation.run == "review" and (automation.pass_env or automation.readable):
        raise UsageError(f"`{key}` runs the review, which takes no `pass_env` or `readable`.", "Remove them.")
    if any(
        re.fullmatch(r"(VERIFY_GATE|LLM|DBOS|GH|GITHUB|GITEA|FORGEJO|GIT)_.*|.*_API_KEY", name)
        for name in automation.pass_env
    ):
        raise UsageError(f"`{key}.pass_env` would hand one of the service's secrets to a repository.", "Remove it.")
    if not all(path.startswith("/") for path in automation.readable):
        raise UsageError(f"`{key}.readable` has a relative path.", "Write it from the root.")


def _check_address(url: str | None, key: str) -> None:
    if url is not None and not re.fullmatch(r"https?://[^\s@/?#]+(/[^\s?#]*)?", url):
        raise UsageError(f"`{key}` is not an address.", "Start it with https://, and leave out any password or query.")
