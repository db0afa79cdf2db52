"""Guesses. Importing detect-secrets takes longer than most scans, so few lines are shown to it.

Its keyword and entropy guesses, which ordinary code sets off, are made here. That saves the import, which takes
a third of a second, and finds forms that its plugins miss, such as `DB_PASS:value`. A test holds that none is lost.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from gate.secrets.baseline import DEFAULT_LIMITS, Baseline
from gate.secrets.formats import DISCORD_MARK
from gate.secrets.plausibility import is_credible, is_random


class Trigger(NamedTuple):
    cue: str
    pattern: str
    """Matches wherever its plugins could. Group 1 is the value."""
    plugin: str = ""
    """Named where the match is itself the guess. Without a name, the line goes to the plugins."""
    is_for_bare_values: bool = False


KINDS = {
    "KeywordDetector": "Secret Keyword",
    "Base64HighEntropyString": "Base64 High Entropy String",
    "HexHighEntropyString": "Hex High Entropy String",
}


_KEYWORD = (
    r"(?i:(?:api|auth|service|account|db|database|priv|private|client)_?key|(?:db|database|key)_?pass"
    r"|password|passwd|pwd|secret|contrase(?:n|ñ|Ñ)a)"
)
_QUOTE = "[\"'`]"
_NAME = r"(?i:key|pwd?|password|pass|token)"
_IS = r"""["']?\]? *(?:=>|:=|::|[=: ]) *["']?"""
_NAMED = rf"{_NAME}{_IS}[\w-]{{20}}"
_ENTROPY_CLASSES = {"HexHighEntropyString": "[0-9a-fA-F]", "Base64HighEntropyString": r"[\w+/=\\-]"}

_PROVIDERS = (
    Trigger(
        r'[\s=:"]A(?:KC|P[\dA-F])[A-Za-z0-9]{8}|^A[KP]', r'(?m)(?:^|[\s=:"])(A(?:KC|P[\dA-F])[A-Za-z0-9]{8,})'
    ),  # Artifactory
    Trigger("A3T[A-Z0-9]{4}", r"(A3T[A-Z0-9]{17})"),  # AWS
    Trigger("(?i:aws)", r"""(?i:aws).{0,20}(?i:key|pwd?|pass|token).{0,24}["']([0-9a-zA-Z/+]{40})["']"""),
    Trigger(_NAMED, rf"(?i:cl(?:ou|oudant)?[_-]?(?:api)?){_NAME}{_IS}([A-Za-z0-9]{{24,}})"),  # Cloudant
    Trigger(_NAMED, rf"{_NAME}{_IS}([\w-]{{44,}})"),  # IBM, SoftLayer
    Trigger("(?i:softlayer)", r"(?i:softlayer\.com/soap/v3(?:\.1)?/)(\w{64})"),
    Trigger(DISCORD_MARK, r"([MNO][\w-]{23,25}\.[\w-]{6}\.[\w-]{27})"),
    Trigger("gh[pousr]_", r"\b(gh[pousr]_\w{36,})"),
    Trigger("eyJ", r"(eyJ[\w=-]+\.[\w=-]+)"),  # JSON Web Token
    Trigger(r"-us\d", r"([0-9a-z]{32}-us\d)"),  # Mailchimp
    Trigger(":_authToken=", r":_authToken=\s*(npm_\S+)"),
    Trigger("(?i:xox.-)", r"((?i:xox[abposr])-(?:\d+-)+[A-Za-z0-9]+)"),  # Slack
    Trigger(r"(?i:hooks\.slack)", r"(?i:hooks\.slack\.com/services/)(\w+/\w+/\w+)"),
    Trigger(r"\d{4}:[\w-]{8}", r"(\d{8}:[\w-]{35})"),  # Telegram
    Trigger("(?:AC|SK)[a-z0-9]{12}", r"((?:AC|SK)[a-z0-9]{32})"),  # Twilio
)
_CONFIG_FILE = (
    r"(?i)(?:^|/)(?:\.env[^/]*|\.\w+rc|credentials|config|Dockerfile[^/]*)$"
    r"|\.(?:env|e?ya?ml|ini|cfg|cnf|conf|cf|properties|toml|sh|bash|zsh)(?:\.(?:example|sample|template|dist))?$"
)
_GENERATED_FILE = (
    r"(?i)(?:[.-]lock(?:\.\w+)?|\.lockfile|\.sum|\.resolved|shrinkwrap\.json|(?:^|/)RECORD|\.map|\.svg|\.min\.\w+)$"
)
_HASH_LABEL = r"(?i)sha-?\d|md5|hash|digest|checksum|integrity|commit|fingerprint|etag|base64,|(?:\b|_)u?u?id\b"
_SECRET_LABEL = (
    r"(?i:key|token|secret|pass(?:word|wd)?|auth|credential)(?:[sS]|_\w+)?[\"'\]]*[ \t]*[=:,(][=> \t]*[\"']?"
)
# Longer strings are embedded data, not credentials.
_LONGEST_GUESS = 256
_SHORTEST_RANDOM = 20


def _triggers() -> Iterator[Trigger]:
    keyword, quoted = "KeywordDetector", rf"""{_QUOTE}(\w[^\n"']*){_QUOTE}"""
    assigned = rf"""{_KEYWORD}\w*[\]'"]{{0,2}}[ \t]*(?::|:=|=>|[!=]=*)[ \t]*"""
    yield Trigger(assigned + _QUOTE, assigned + quoted, keyword)
    yield Trigger(rf"{_KEYWORD}\w*\W{{0,3}}{_QUOTE}\w", rf"{_KEYWORD}\w*[^\w\s]{{0,2}}[ \t]*{quoted};", keyword)
    compared = rf"[ \t]*[!=]{{2,3}}[ \t]*\w*{_KEYWORD}"
    yield Trigger(_QUOTE + compared, quoted + compared, keyword)
    bare = rf"""{_KEYWORD}\w*["']?[ \t]*[=:][ \t]*"""
    yield Trigger(bare, rf"""{bare}(\w[^\s"']*)""", keyword, is_for_bare_values=True)
    for plugin, characters in _ENTROPY_CLASSES.items():
        cue = rf"{_SECRET_LABEL}[\w+/=\\-]{{{_SHORTEST_RANDOM}}}"
        value = f"{_SECRET_LABEL}({characters}{{{_SHORTEST_RANDOM},}})"
        yield Trigger(cue, value + _QUOTE, plugin)
        yield Trigger(cue, rf"{value}(?:\s|\z)", plugin, is_for_bare_values=True)
    yield from _PROVIDERS


TRIGGERS = tuple(_triggers())


def is_switched_on(plugin: str, line: str, baseline: Baseline) -> bool:
    is_listed = baseline.plugins is None or plugin in baseline.plugins
    return is_listed and not (plugin == "KeywordDetector" and baseline.excludes("keyword", line))


def is_worth_a_warning(plugin: str, value: str, before: str, baseline: Baseline) -> bool:
    """`before` is the text of the line up to the value."""
    if len(value) > _LONGEST_GUESS:
        return False
    if plugin not in _ENTROPY_CLASSES:
        return is_credible(value)
    # Randomness alone describes every hash, id and test vector, so the value must be named like a secret too.
    return _is_named_as_secret(value, before) and _is_random_enough(plugin, value, baseline) and is_credible(value)


def _is_named_as_secret(value: str, before: str) -> bool:
    label = before[-60:]
    is_hash = re.search(_HASH_LABEL, label + value[:7])
    return bool(re.search(_SECRET_LABEL + "$", label)) and not is_hash


def _is_random_enough(plugin: str, value: str, baseline: Baseline) -> bool:
    if len(value) < _SHORTEST_RANDOM:
        return False
    if _entropy(value) > baseline.limits[plugin]:
        return True
    if baseline.limits[plugin] != DEFAULT_LIMITS[plugin]:  # A limit that the project chose is final.
        return False
    # Half of all random 32-character keys are under the default limit, so a mix of digits and both cases counts too.
    is_mixed = re.fullmatch(r"(?=.*\d)(?=.*[a-z])(?=.*[A-Z])[\w-]+", value)
    return bool(is_mixed) and is_random(value, strictly=True)


def has_bare_values(path: str) -> bool:
    return bool(re.search(_CONFIG_FILE, path))


def is_generated(path: str) -> bool:
    return bool(re.search(_GENERATED_FILE, path))


def _entropy(value: str) -> float:
    return -sum(times / len(value) * math.log2(times / len(value)) for times in Counter(value).values())
