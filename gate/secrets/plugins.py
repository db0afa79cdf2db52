"""detect-secrets' own plugins, a line at a time. Only `analyze_string` is called, which never goes online."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING, NamedTuple, cast

from gate.secrets.baseline import Baseline
from gate.secrets.prefilter import is_switched_on, is_worth_a_warning

if TYPE_CHECKING:
    from detect_secrets.plugins.base import BasePlugin

# An address is not a credential.
_OFF = {"IPPublicDetector"}
# The scan itself judges these, with the key's body or the URL's host in view.
_JUDGED_ELSEWHERE = {"PrivateKeyDetector", "BasicAuthDetector"}
# These go by the name that a value is given, so the value itself may be all letters.
_NAMED_VALUES = {"KeywordDetector", "CloudantDetector"}


class PluginReport(NamedTuple):
    plugin: str
    kind: str
    value: str
    """As a baseline hashes it. Some plugins give only a fragment, such as `ghp`."""


@cache
def installed() -> "dict[str, BasePlugin]":
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class

    classes = cast("Iterable[type[BasePlugin]]", get_mapping_from_secret_type_to_class().values())
    return {plugin.__name__: plugin() for plugin in classes if plugin.__name__ not in _OFF}


def reports(line: str, bare_values: bool) -> Iterator[PluginReport]:
    line = line.replace(":=", "=")
    # The keyword and entropy plugins see only what is in quotes.
    readings = dict.fromkeys([line, _quote_value(line)] if bare_values else [line])
    for name, plugin in installed().items():
        for reading in readings:
            for value in plugin.analyze_string(reading):
                yield PluginReport(name, str(plugin.secret_type), value)


def guesses(line: str, bare_values: bool, baseline: Baseline) -> Iterator[PluginReport]:
    for report in reports(line, bare_values):
        value = report.value.strip(' \t\r=:"') if report.plugin == "ArtifactoryDetector" else report.value
        if (
            report.plugin not in _JUDGED_ELSEWHERE
            and is_switched_on(report.plugin, line, baseline)
            and is_worth_a_warning(report.plugin, value, line.partition(value)[0], baseline)
            and (report.plugin in _NAMED_VALUES or _looks_generated(value))
        ):
            yield report._replace(value=value)


def _looks_generated(value: str) -> bool:
    """Rules out the constants and dotted names that the looser provider patterns also match."""
    return bool(re.search(r"\d", value)) and not re.search(r"[a-z]{4}_[a-z]{4}|[A-Z]{3}_[A-Z]{3}", value)


def _quote_value(line: str) -> str:
    return re.sub(r"""(\w["']?[ \t]*(?:=|: )[ \t]*)([^\s"']+)(?=\s|$)""", r'\1"\2"', line)
