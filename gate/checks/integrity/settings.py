"""Changes to how tests are chosen and how much coverage is demanded."""

import configparser
import json
import re
import tomllib
from collections.abc import Iterator
from typing import Any

from gate.core.findings import Finding

# For each file, the tables or sections that hold such settings.
_SECTIONS = {
    "pyproject.toml": ("tool.pytest", "tool.coverage"),
    "setup.cfg": ("tool:pytest", "coverage:"),
    "tox.ini": ("pytest", "coverage:"),
    "pytest.ini": ("pytest",),
    ".pytest.ini": ("pytest",),
    "pytest.toml": ("pytest",),
    ".pytest.toml": ("pytest",),
    ".coveragerc": ("run", "report"),
    "package.json": ("scripts.test", "scripts.pretest", "scripts.posttest", "jest", "nyc", "c8"),
}
_THRESHOLD = re.compile(r"fail[-_]under\W+([\d.]+)|(?i:threshold)\S*\.(?:lines|statements|branches|functions) ([\d.]+)")
_COSMETIC = re.compile(
    r"\.(minversion|log_\w+|console_output_style|junit_\w+|show_missing|skip_covered|precision|sort)$"
)
Settings = dict[str, str]


def holds_settings(path: str) -> bool:
    return path.rpartition("/")[2] in _SECTIONS


def read_settings(path: str, content: bytes | None) -> Settings:
    """Flat, with names that are the same whichever file holds them. Raises ValueError."""
    name = path.rpartition("/")[2]
    text = (content or b"").decode("utf-8-sig", errors="replace")
    if not text.strip():
        return {}
    if name.endswith((".toml", ".json")):
        tables = tomllib.loads(text) if name.endswith(".toml") else json.loads(text)
    else:
        parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
        try:
            parser.read_string(text)
        except configparser.Error as error:
            raise ValueError(str(error)) from error
        tables = {section: dict(parser[section]) for section in parser.sections()}
    prefix = "coverage." if name == ".coveragerc" else ""
    return {
        re.sub(r"^tool\.|ini_options\.", "", prefix + key.replace(":", ".")): value
        for key, value in _flatten(tables, "")
        if key.startswith(_SECTIONS[name])
    }


def changed_keys(old: Settings, new: Settings) -> list[str]:
    return sorted(key for key in old.keys() | new.keys() if old.get(key) != new.get(key) and not _COSMETIC.search(key))


def settings_findings(path: str, old: Settings, new: Settings) -> Iterator[Finding]:
    if keys := changed_keys(old, new):
        rows = [f"{key}: {old.get(key, '(unset)')} -> {new.get(key, '(unset)')}" for key in keys]
        message = "\n".join(["The change edits how tests are run or measured.", *rows])
        yield Finding.of("harness-changed", message, "Have a reviewer confirm it.", path=path)
    before, now = _thresholds(old), _thresholds(new)
    if before and (not now or min(now) < min(before) or max(now) < max(before)):
        message = f"The coverage threshold goes from {max(before):g} to {f'{min(now):g}' if now else 'none'}."
        yield Finding.of("threshold-lowered", message, "Put it back, and add tests instead.", path=path)


def _thresholds(settings: Settings) -> list[float]:
    found = (
        first or second for key, value in settings.items() for first, second in _THRESHOLD.findall(f"{key} {value}")
    )
    return [float(text) for text in found if re.fullmatch(r"\d+(\.\d*)?", text) and float(text)]


def _flatten(value: Any, key: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _flatten(inner, f"{key}.{name}".removeprefix("."))
    else:
        yield key, " ".join(" ".join(map(str, value if isinstance(value, list) else [value])).split())
