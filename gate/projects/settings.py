"""The settings that say how tests are chosen and how much coverage is demanded, whichever file holds them."""

import configparser
import re
import tomllib
from collections.abc import Iterator
from typing import Any

from gate.core.regex import regex
from gate.core.text import decode, load_json
from gate.projects import ECOSYSTEMS

Settings = dict[str, str]

_SECTIONS = {name: sections for ecosystem in ECOSYSTEMS for name, sections in ecosystem.test_settings.items()}
_THRESHOLD = regex(r"fail[-_]under\W+([\d.]+)|(?i:threshold)\S*\.(?:lines|statements|branches|functions) ([\d.]+)")
_COSMETIC = regex(r"\.(minversion|log_\w+|console_output_style|junit_\w+|show_missing|skip_covered|precision|sort)$")


def holds_settings(path: str) -> bool:
    return path.rpartition("/")[2] in _SECTIONS


def read_settings(path: str, content: bytes | None) -> Settings:
    """Flat, with names that are the same whichever file holds them. Raises ValueError."""
    name = path.rpartition("/")[2]
    text = decode(content or b"")
    if not text.strip():
        return {}
    prefix = "coverage." if name == ".coveragerc" else ""
    settings = {}
    for key, value in _flatten(_tables(name, text), ""):
        if key.startswith(_SECTIONS[name]):
            settings[re.sub(r"^tool\.|ini_options\.", "", prefix + key.replace(":", "."))] = value
    return settings


def changed_keys(old: Settings, new: Settings) -> list[str]:
    return sorted(key for key in old.keys() | new.keys() if old.get(key) != new.get(key) and not _COSMETIC.search(key))


def coverage_thresholds(settings: Settings) -> list[float]:
    thresholds = []
    for key, value in settings.items():
        for groups in _THRESHOLD.findall(f"{key} {value}"):
            number = "".join(groups)
            if re.fullmatch(r"\d+(\.\d*)?", number) and float(number):
                thresholds.append(float(number))
    return thresholds


def _tables(name: str, text: str) -> Any:
    if name.endswith(".toml"):
        return tomllib.loads(text)
    if name.endswith(".json"):
        return load_json(text)
    parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
    try:
        parser.read_string(text)
    except configparser.Error as error:
        raise ValueError(str(error)) from error
    return {section: dict(parser[section]) for section in parser.sections()}


def _flatten(value: Any, key: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _flatten(inner, f"{key}.{name}".removeprefix("."))
    else:
        items = value if isinstance(value, list) else [value]
        yield key, " ".join(" ".join(map(str, items)).split())
