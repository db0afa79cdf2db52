"""Whether an edit to a linter's settings loosens them. Every tool has its own keys, but they use the same words."""

import configparser
import json
import re
import tomllib
from collections.abc import Iterator
from typing import Any, NamedTuple

import tomli_w

from gate.core.nested import dig
from gate.core.regex import regex
from gate.core.text import decode, load_json
from gate.core.words import words_in_name

_LENIENT = {"ignore", "ignores", "ignored", "exclude", "exclusions", "disable", "allow", "skip", "suppress"}
_LIMITS = {"max", "length", "threshold", "complexity"}
_STRICT = {"select", "enable", "enabled", "strict", "disallow", "warn", "check", "checking", "no", "deny", "forbid"}
_STRICT |= {"include", "files", "packages", "report", "rules", "recommended", "error", "lints", "default", "exact"}
_OFF = {"false", "off", "none", "0", "allow", "warn", "warning", "basic", "skip", "silent", "info", "information"}
# These only say which modules an import may name.
_NEUTRAL = regex(r"allow(?:Js|Synthetic\w+|Importing\w+|Arbitrary\w+)|noEmit\w*|skipLibCheck|isort|format")
_JSON_COMMENT_OR_COMMA = regex(r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/|,(?=\s*[}\]])', re.S)


class Setting(NamedTuple):
    """One value, or one item of a list. A file that is a program has a row for each, with no key."""

    key: str
    value: str

    def __str__(self) -> str:
        return f"{self.key} = {self.value or '[]'}" if self.key else self.value


def settings_in(name: str, section: str, content: bytes | None) -> set[Setting]:
    text = decode(content or b"")
    try:
        document = _document(name, text)
    except (ValueError, RecursionError):
        document = None
    if document is None:
        rows = (row.strip() for row in text.splitlines() if not section)
        key = "ignore" if name.endswith("ignore") else ""
        return {Setting(key, row) for row in rows if row and not row.startswith(("//", "#", "*", "/*"))}

    found = (Setting(key.removeprefix("workspace."), value) for key, value in _flatten(document, ""))
    return {setting for setting in found if re.match(rf"{re.escape(section)}\b" if section else "", setting.key)}


def loosening(old: set[Setting], new: set[Setting]) -> list[str]:
    """The settings that make the tool report less, as rows to show."""
    now_on = {
        setting.key for setting in new - old if setting.value.lower() in ("true", "error", "strict", "deny", "all")
    }
    lost = [setting for setting in old - new if _is_strict(setting) and setting.key not in now_on]
    gained = [setting for setting in new - old if _is_lenient(setting, old)]
    return [*sorted(f"old: {setting}" for setting in lost), *sorted(f"new: {setting}" for setting in gained)]


def with_old_section(name: str, section: str, old: bytes | None, new: bytes | None) -> bytes | None:
    """A manifest also lists the dependencies, which the new code needs."""
    if not (section and new and name.endswith((".toml", ".json"))):
        return old
    try:
        before, document = (_document(name, decode(content or b"")) or {} for content in (old, new))
    except (ValueError, RecursionError):
        return old
    for *outer, last in (section.split("."), ["workspace", *section.split(".")]):
        table = dig(document, *outer)
        if isinstance(table, dict):
            table.pop(last, None)
            if (value := dig(before, *outer, last)) is not None:
                table[last] = value
    return (tomli_w.dumps(document) if name.endswith(".toml") else json.dumps(document)).encode()


def _is_strict(setting: Setting) -> bool:
    words = _words(setting.key or setting.value)
    return bool(words & _STRICT) and not words & _LENIENT and setting.value.lower() not in _OFF


def _is_lenient(setting: Setting, old: set[Setting]) -> bool:
    if not setting.key:
        return bool(re.search(r"""["'](?:off|warn)["']|:\s*\[?[01]\b|\b(?:global)?[iI]gnore""", setting.value))
    words, value = _words(setting.key), setting.value.lower()
    if words & _LENIENT:
        return value not in ("false", "")
    if words & _LIMITS and value.isdigit():
        before = (int(each.value) for each in old if each.key == setting.key and each.value.isdigit())
        return int(value) > max(before, default=0)
    # An empty list of rules, and a first list of files, take the place of the tool's defaults.
    is_first_list = setting.key.endswith(("select", "include")) and all(each.key != setting.key for each in old)
    return bool(words & _STRICT) and (value in _OFF or value == "" or (is_first_list and "extend" not in words))


def _words(key: str) -> set[str]:
    return set() if _NEUTRAL.search(key) else set(words_in_name(key))


def _document(name: str, text: str) -> Any:
    """None for a file that is a program. Raises ValueError."""
    if name.endswith(".toml"):
        return tomllib.loads(text)
    if name.endswith((".json", ".jsonc")):
        without_comments = _JSON_COMMENT_OR_COMMA.sub(lambda found: found[1] or "", text)
        return load_json(_JSON_COMMENT_OR_COMMA.sub(lambda found: found[1] or "", without_comments).strip() or "{}")
    if name.endswith((".yml", ".yaml", ".eslintrc")):
        return _yaml(text)
    if name.endswith((".ini", ".cfg", ".flake8")):
        return _ini(text)
    return None


def _yaml(text: str) -> Any:
    import yaml

    try:
        # An alias can make a short file into a huge value.
        if any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(text)):
            return None
        return yaml.safe_load(text) or {}
    except yaml.YAMLError as error:
        raise ValueError(str(error)) from error


def _ini(text: str) -> Any:
    parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
    try:
        parser.read_string(text)
    except (configparser.Error, AttributeError) as error:  # The second, where a key with no value goes on.
        raise ValueError(str(error)) from error
    return {
        section: {key: re.findall(r"[^\s,]+", value or "") for key, value in parser[section].items()}
        for section in parser.sections()
    }


def _flatten(value: Any, key: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _flatten(inner, f"{key}.{name}".removeprefix("."))
    elif isinstance(value, list):
        for item in value or [""]:
            yield from _flatten(item, key)
    else:
        yield key, str(value).lower() if isinstance(value, bool) else str(value)
