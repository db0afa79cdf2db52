"""The base's detect-secrets baseline, read as data. Its custom plugins and filters are never loaded."""

import hashlib
import re
from dataclasses import dataclass, field
from typing import Any

from gate.core.errors import GateError
from gate.core.text import load_json
from gate.secrets.matching import to_bytes
from gate.system.git import Repository

_FILTERS = "detect_secrets.filters.regex.should_exclude_"
DEFAULT_LIMITS = {"Base64HighEntropyString": 4.5, "HexHighEntropyString": 3.0}


@dataclass(frozen=True)
class Baseline:
    hashes: dict[str, frozenset[str]] = field(default_factory=dict)
    exclusions: dict[str, list[re.Pattern[str]]] = field(default_factory=dict)
    """By what they apply to: "file", "line", "secret", or "keyword" for lines that the keyword plugin skips."""
    plugins: frozenset[str] | None = None
    """The plugins that may guess; None for all of them."""
    limits: dict[str, float] = field(default_factory=DEFAULT_LIMITS.copy)

    def lists(self, path: str | None, value: str) -> bool:
        hashed = hashlib.sha1(to_bytes(value), usedforsecurity=False).hexdigest()
        return hashed in self.hashes.get(path or "", ())

    def excludes(self, what: str, text: str) -> bool:
        return any(pattern.search(text) for pattern in self.exclusions.get(what, ()))


class Unreadable(GateError):
    pass


def load(repo: Repository, base: str | None, path: str) -> Baseline:
    content = repo.read_file(base, path) if path else None
    if content is None:
        return Baseline()
    try:
        return _parse(load_json(content))
    except (ValueError, TypeError, KeyError, AttributeError, re.error) as error:
        why = f"It has no {error}." if isinstance(error, KeyError) else f"{error}."
        raise Unreadable(
            f"The base's {path} is not a detect-secrets baseline, so it excuses nothing.\n{why}",
            f"Repair or delete it on the base branch. `detect-secrets scan > {path}` writes a new one.",
        ) from error


def _parse(document: Any) -> Baseline:
    hashes = {
        path.replace("\\", "/").removeprefix("./"): frozenset(entry["hashed_secret"] for entry in entries)
        for path, entries in document["results"].items()
    }
    plugins = {plugin["name"]: plugin for plugin in document.get("plugins_used", ())}
    patterns = {entry["path"]: entry.get("pattern") for entry in document.get("filters_used", ())}
    before_1_0 = document.get("exclude") or {}
    exclusions = {
        what: _compile(patterns.get(_FILTERS + what) or before_1_0.get(f"{what}s"))
        for what in ("file", "line", "secret")
    }
    exclusions["keyword"] = _compile(plugins.get("KeywordDetector", {}).get("keyword_exclude"), re.IGNORECASE)
    limits = {name: float(plugins.get(name, {}).get("limit", limit)) for name, limit in DEFAULT_LIMITS.items()}
    if not all(0 <= limit <= 8 for limit in limits.values()):
        raise ValueError("An entropy limit is not between 0 and 8")
    return Baseline(hashes, exclusions, frozenset(plugins) or None, limits)


def _compile(patterns: str | list[str] | None, flags: int = 0) -> list[re.Pattern[str]]:
    listed = [patterns] if isinstance(patterns, str) else patterns or []
    return [re.compile(pattern, flags) for pattern in listed if pattern]
