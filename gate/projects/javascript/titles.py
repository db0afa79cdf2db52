"""Finds the `test(...)` behind a reported title, which the runner may have made from a template."""

import re
from collections import defaultdict
from functools import cached_property

from gate.core.regex import regex
from gate.projects.reading.parsed import ParsedFile, ParsedFunction

# `%s` and `$name` in the title of `test.each`, and `${name}` in a template string.
_PLACEHOLDER = regex(r"%[sdifjoOp#$]|\$\{[^}]*\}|\$[\w.#]+")
_NAMESAKE_NUMBER = regex(r"\[\d+\]$")
_GROUP = regex(r"(?:[fx]?describe|context|suite|test\.describe)\b")


class JavaScriptFile(ParsedFile):
    @cached_property
    def tests(self) -> dict[str, ParsedFunction]:
        """By their own title, after those of the groups around them."""
        tests: dict[str, ParsedFunction] = {}
        around: list[ParsedFunction] = []
        for candidate in self.candidates:
            while around and around[-1].node.end_byte <= candidate.node.start_byte:
                around.pop()
            # Inside a test, only `t.test` makes another. Anything else is a call such as `on("close", ...)`.
            is_inside_a_test = bool(around) and not _GROUP.match(around[-1].text)
            if is_inside_a_test and not re.match(r"(?:\w+\.)?(?:test|it)\b", candidate.text):
                continue
            around.append(candidate)
            if not _GROUP.match(candidate.text) and not re.match(r"(?:jest|vi|mock)\.", candidate.text):
                tests.setdefault("::".join(map(_title, around)), candidate)
        return tests

    def name_of(self, reported: str) -> str:
        if reported in self.tests:
            return reported
        title = reported.rpartition("::")[2]
        for own_title in (title, _NAMESAKE_NUMBER.sub("", title)):
            if names := self._by_title.get(own_title):
                return _closest(names, reported)
        names = [name for name, pattern in self._templates.items() if pattern.fullmatch(title)]
        return _closest(names, reported) if names else reported

    def test(self, name: str) -> ParsedFunction | None:
        return self.tests.get(name)

    @cached_property
    def _by_title(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for name, test in self.tests.items():
            names[_title(test)].append(name)
        return names

    @cached_property
    def _templates(self) -> dict[str, re.Pattern[str]]:
        """The most particular first."""
        fixed_parts = {}
        for name, test in self.tests.items():
            is_written_out = test.name_node.type in ("string", "template_string")
            parts = _PLACEHOLDER.split(_title(test)) if is_written_out else ["", ""]
            if len(parts) > 1:
                fixed_parts[name] = parts
        names = sorted(fixed_parts, key=lambda name: -len("".join(fixed_parts[name])))
        return {name: _pattern(fixed_parts[name]) for name in names}


def _title(test: ParsedFunction) -> str:
    title = test.name[1:-1] if test.name[:1] in "'\"`" else test.name
    return " ".join(re.sub(r"\\(\W)", r"\1", title).split())


def _pattern(fixed_parts: list[str]) -> re.Pattern[str]:
    # Each part but the last takes its first place, so that no title can make the search go back and forth.
    first, *middle, last = map(re.escape, fixed_parts)
    return re.compile(first + "".join(f"(?>.*?{part})" for part in middle) + f".*{last}", re.S)


def _closest(names: list[str], reported: str) -> str:
    groups = set(reported.split("::")[:-1])
    return max(names, key=lambda name: len(groups.intersection(name.split("::"))))
