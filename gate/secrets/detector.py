"""From a file's content to the secrets in it: one pass for the cues, then the rules whose cue was there."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from typing import Literal, NamedTuple

from gate.core.policy import SecretsPolicy
from gate.secrets import allowlist, credentials, encoded, prefilter
from gate.secrets.allowlist import AllowComment
from gate.secrets.baseline import Baseline
from gate.secrets.blobs import Window, narrow
from gate.secrets.credentials import Hit, Reader, Text
from gate.secrets.matching import Match, Matcher, regex, to_text

# Some plugins take quadratic time, so of a long line they see only this much to either side.
_REACH = 300
_WARNED, _BLOCKED = b"w", b"b"
_TEST_KEY_FILE = (
    r"(?i)(?:^|[/_.-])(?:tests?|testing|testdata|spec|fixtures?|mocks?|examples?|samples?|dummy\w*)(?:[/_.-].*)?"
    r"\.(?:pem|key|crt|cert|p8|pkcs8|ppk|priv|asc)$"
)


class Secret(NamedTuple):
    kind: str
    parts: tuple[str, ...]
    """The value; for a private key, each line of it."""
    blocks: bool
    position: int
    line: str
    """The text around it."""
    is_from_environment: bool = False
    member: str | None = None
    """As `Window.member`."""

    @property
    def value(self) -> str:
        return "".join(self.parts)

    def __repr__(self) -> str:
        return f"<{self.kind}>"


class SuspectLine(NamedTuple):
    """A line on which a plugin may find something."""

    position: int
    line: str


Sighting = Secret | SuspectLine | AllowComment
_Scope = Literal["any", "encoded", "comment", "source", "config"]
_Use = tuple[_Scope, Reader | None]
_EVERYWHERE: tuple[_Scope, ...] = ("any", "encoded")
_IN_TEXT: tuple[_Scope, ...] = (*_EVERYWHERE, "comment")


def identity(sighting: Sighting) -> int:
    """The same in any version of the file that has this too, however it is indented."""
    if isinstance(sighting, AllowComment):
        return hash((sighting.covered, sighting.places[0]))
    return hash(sighting.parts if isinstance(sighting, Secret) else sighting.line.strip())


class Detector:
    def __init__(self, policy: SecretsPolicy, baseline: Baseline, variables: Mapping[str, str]) -> None:
        self._policy = policy
        self._baseline = baseline
        self._variables = variables

    def sightings(self, path: str | None, window: Window) -> Iterator[Sighting]:
        rules = self._matcher.triggered(window.data)
        if not rules:
            return
        scopes = self._scopes(path, window)
        for hit in _distinct(self._hits(Text(window.data, name=_name(path, window)), rules, scopes), len(window.data)):
            if window.owns(hit.start):
                yield _sighting(path, window, hit)
        if "comment" in scopes and any(scope == "comment" for _, (scope, _) in rules):
            yield from allowlist.comments_in(window)

    def guesses(self, path: str, candidate: SuspectLine) -> Iterator[Secret]:
        from gate.secrets import plugins

        for report in plugins.guesses(candidate.line, prefilter.has_bare_values(path), self._baseline):
            yield Secret(report.kind, (report.value,), False, candidate.position, candidate.line)

    def _hits(
        self, text: Text, rules: list[tuple[str, _Use]], scopes: tuple[_Scope, ...], depth: int = 0
    ) -> Iterator[Hit]:
        for pattern, (scope, read) in rules:
            if read and scope in scopes:
                yield from filter(None, (read(text, match) for match in regex(pattern).finditer(text.data)))
            elif scope == "encoded" and depth < encoded.DEEPEST:
                yield from self._hidden(text.data, depth + 1)

    def _hidden(self, data: bytes, depth: int) -> Iterator[Hit]:
        for decoded in encoded.texts(data):
            text = narrow(decoded.text)
            for hit in self._hits(Text(text, True), self._matcher.triggered(text), _EVERYWHERE, depth):
                spans = decoded.sources(hit.start, hit.end)
                kind = f"{hit.kind.removesuffix(',').partition(', in ')[0]}, in {decoded.encoding},"
                yield hit._replace(kind=kind, start=spans[0][0], end=spans[-1][1])

    def _scopes(self, path: str | None, window: Window) -> tuple[_Scope, ...]:
        if not window.is_text:
            return _EVERYWHERE
        if path is None or path == self._policy.baseline or prefilter.is_generated(path):
            return _IN_TEXT
        return (*_IN_TEXT, "source", "config") if prefilter.has_bare_values(path) else (*_IN_TEXT, "source")

    @cached_property
    def _matcher(self) -> Matcher[_Use]:
        rules: list[tuple[_Scope, tuple[str, str, Reader | None]]] = [
            *(("any", rule) for rule in credentials.rules(self._policy.rules, self._variables)),
            ("encoded", (encoded.CUE, "", None)),
            ("comment", (allowlist.CUE, "", None)),
            *(("source", rule) for rule in credentials.doubtful_rules()),
        ]
        for trigger in prefilter.TRIGGERS:
            scope: _Scope = "config" if trigger.is_for_bare_values else "source"
            rules.append((scope, (trigger.cue, trigger.pattern, partial(self._guess, trigger.plugin))))
        return Matcher((cue, pattern, (scope, read)) for scope, (cue, pattern, read) in rules)

    def _guess(self, plugin: str, text: Text, match: Match) -> Hit | None:
        start, end = match.span(1)
        before = to_text(text.data[max(0, start - _REACH) : start].rpartition(b"\n")[2])
        after = to_text(text.data[start : end + _REACH].partition(b"\n")[0])
        value = to_text(match[1])
        if not prefilter.is_worth_a_warning(plugin, value, before, self._baseline):
            return None
        if plugin and not prefilter.is_switched_on(plugin, before + after, self._baseline):
            return None
        return Hit(prefilter.KINDS.get(plugin, ""), (value,), False, start, end)


def _distinct(hits: Iterator[Hit], size: int) -> Iterator[Hit]:
    """Bytes are reported once, unless a rule that blocks comes after one that warns."""
    taken = bytearray()  # For each byte of the text: 0, or the kind of hit that has it.
    for hit in hits:
        taken = taken or bytearray(size)  # Most texts have no hit, so it is made late.
        overlaps_block = taken.find(_BLOCKED, hit.start, hit.end) >= 0
        overlaps_warning = taken.find(_WARNED, hit.start, hit.end) >= 0
        if overlaps_block or (overlaps_warning and not hit.blocks):
            continue
        taken[hit.start : hit.end] = (_BLOCKED if hit.blocks else _WARNED) * (hit.end - hit.start)
        yield hit


def _sighting(path: str | None, window: Window, hit: Hit) -> Secret | SuspectLine:
    end = hit.start if hit.kind == credentials.PRIVATE_KEY else min(hit.end, hit.start + 1024)
    line = to_text(window.data[slice(*window.line_around(hit.start, end, _REACH))]).rstrip("\r")
    if not hit.kind:
        return SuspectLine(hit.start, line)
    # Whatever tests TLS or SSH ships such files.
    is_fixture = hit.kind == credentials.PRIVATE_KEY and re.search(_TEST_KEY_FILE, _name(path, window))
    blocks = hit.blocks and not is_fixture
    return Secret(hit.kind, hit.parts, blocks, hit.start, line, hit.is_from_environment, window.member)


def _name(path: str | None, window: Window) -> str:
    return "/".join(filter(None, (path, window.member)))
