"""The parts of a pom.xml or a Gradle script that choose the tests."""

import re

from gate.core.regex import regex
from gate.projects.syntax import Syntax

_PLUGIN = regex(r"<plugin>.*?</plugin>", re.S)
_PROPERTY = regex(
    r"<(skipTests|maven\.test\.[\w.]+|surefire\.(?![\w.]*version)[\w.]+|test|groups|excludedGroups)>[^<]*</\1>"
)
_SUREFIRE = "maven-surefire-plugin"
_TEST_BLOCK = regex(
    r"^(?:(?:tasks\.)?test|tasks\.(?:named|withType|getByName)\b[^{\n]*\b[tT]est\b[^{\n]*)(?:\s*\{|\.\w+[ =(].*)", re.M
)


def with_old_harness(path: str, old: str, new: str) -> str:
    """The new file with the old one's settings for the tests, if they differ."""
    return _maven(old, new) if path.endswith(".xml") else _gradle(old, new)


def _maven(old: str, new: str) -> str:
    old_plugins, new_plugins = _surefire(old), _surefire(new)
    if list(map(_settings, old_plugins)) != list(map(_settings, new_plugins)):
        for index, plugin in enumerate(new_plugins):
            # A plugin that is new here keeps its version, which the other version's files may not be there for.
            earlier = old_plugins[index] if index < len(old_plugins) else _without_settings(plugin)
            new = new.replace(plugin, earlier, 1)

    old_properties = {found[1]: found[0] for found in _PROPERTY.finditer(_PLUGIN.sub("", old))}

    def with_old_values(properties: re.Match[str]) -> str:
        return _PROPERTY.sub(lambda found: old_properties.get(found[1], ""), properties[0])

    return re.sub(r"<properties>.*?</properties>", with_old_values, new, flags=re.S)


def _surefire(text: str) -> list[str]:
    return [plugin for plugin in _PLUGIN.findall(text) if _SUREFIRE in plugin]


def _settings(plugin: str) -> str:
    return "".join(re.sub(r"<version>[^<]*</version>", "", plugin).split())


def _without_settings(plugin: str) -> str:
    return re.sub(r"<(configuration|executions)>.*</\1>", "", plugin, flags=re.S)


def _gradle(old: str, new: str) -> str:
    old_blocks, new_blocks = _test_blocks(old), _test_blocks(new)
    if "".join(old_blocks).split() == "".join(new_blocks).split():
        return new
    for block in new_blocks:
        new = new.replace(block, "", 1)
    return "\n".join([new, *old_blocks, ""])


def _test_blocks(text: str) -> list[str]:
    """Each statement at the top of the script that configures the test task."""
    code = Syntax().code_only("", text)
    blocks = []
    for start in _TEST_BLOCK.finditer(text):
        end, depth = start.end(), code[start.start() : start.end()].count("{") - start[0].count("}")
        while depth > 0 and end < len(code):
            depth += {"{": 1, "}": -1}.get(code[end], 0)
            end += 1
        blocks.append(text[start.start() : end])
    return blocks
