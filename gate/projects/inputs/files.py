"""The files that can change a suite's result: all of them, less those of the suites that it does not use."""

import posixpath
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from gate.core.digest import digest
from gate.core.policy import Policy
from gate.core.regex import regex
from gate.projects import ECOSYSTEMS
from gate.projects.discovery import find_suites
from gate.projects.inputs.parts import MANIFEST, Part, folders_above, split
from gate.projects.protocol import Suite
from gate.system.git import Repository
from gate.system.patterns import Patterns

if TYPE_CHECKING:
    from gate.projects.inputs.references import References

_BUILDS = regex(r"(?i)build|compile|generate|codegen|install|bundle|protoc|\bmake\s*$")
_RUNNER_SETTINGS = regex(r"(?:[jt]sconfig[\w.-]*\.json|\.mocharc\.\w+|\.babelrc|\.swcrc|\.?pytest\.\w+)$")


class TreeInputs:
    def __init__(self, repo: Repository, tree: str, policy: Policy) -> None:
        self._repo = repo
        self._tree = tree
        self._policy = policy
        self._filters: dict[Suite, Callable[[str], bool] | None] = {}
        self._digests: dict[Suite, str] = {}

    def digest(self, suite: Suite) -> str:
        """It is the same for two trees only if the suite cannot tell them apart."""
        if suite not in self._digests:
            is_input = self._filter(suite)
            entries = self._repo.entries(self._tree).items()
            self._digests[suite] = digest([each for each in entries if is_input(each[0])]) if is_input else self._tree
        return self._digests[suite]

    def includes(self, suite: Suite, path: str) -> bool:
        """The path may be one that git ignores."""
        is_input = self._filter(suite)
        return is_input is None or is_input(path)

    def _filter(self, suite: Suite) -> Callable[[str], bool] | None:
        """None where every file counts."""
        if suite not in self._filters:
            if suite.settings.inputs:
                self._filters[suite] = _as_listed(suite)
            else:
                self._filters[suite] = self._inferred(suite) if self._can_infer(suite) else None
        return self._filters[suite]

    def _can_infer(self, suite: Suite) -> bool:
        if len(self._suites) < 2 or suite not in self._suites or suite.ecosystem.is_opaque:
            return False
        return not (self._policy.tests.setup or self._has_build_command)

    def _inferred(self, suite: Suite) -> Callable[[str], bool]:
        used = self._used_by(suite)
        unused = {part for part in self._homes.values() if part.suite and part not in used}
        unused_folders = tuple(f"{part.place}/" for part in unused if not suite.prefix.startswith(f"{part.place}/"))
        used_folders = tuple(f"{part.place}/" for part in used)
        language = suite.ecosystem

        def is_input(path: str) -> bool:
            part = self._homes.get(path)
            if part is None:
                return path.startswith(used_folders) or not path.startswith(unused_folders)
            if part not in unused or self._is_read_from_above(suite, path):
                return True
            assert part.suite is not None
            if part.suite.ecosystem is language and MANIFEST.search(path):
                return True  # A workspace resolves the versions of all its members together.
            # Where the folders overlap, only code is plainly the other suite's.
            overlaps = path.startswith(suite.prefix) or suite.prefix.startswith(part.suite.prefix)
            return overlaps and not path.endswith(part.suite.ecosystem.suffixes)

        return is_input

    def _used_by(self, suite: Suite) -> set[Part]:
        """Its own part, and all that this leads to."""
        waiting = {part for path, part in self._homes.items() if self._is_run_by(suite, path, part)}
        # The settings beside it and above it may point anywhere, and so may the policy.
        settings = [path for path in self._homes if self._is_read_from_above(suite, path)]
        beside = [path for path, part in self._homes.items() if part.suite is None and _is_beside(suite, path)]
        waiting |= self._references.of(Part(suite.folder, None, [*settings, *beside], {suite.ecosystem}))
        words = [suite.settings.command or "", *suite.settings.args, *self._policy.tests.env.values()]
        waiting |= self._references.in_command(suite, " ".join(words))

        used: set[Part] = set()
        while waiting:
            part = waiting.pop()
            used.add(part)
            waiting |= self._references.of(part) - used
        return used

    def _is_run_by(self, suite: Suite, path: str, part: Part) -> bool:
        language = suite.ecosystem
        if part.suite == suite:
            return True
        # The modules of a Java build name each other in ways that the gate does not read.
        has_unknown_manifest = suite.manifest and not MANIFEST.search(suite.manifest)
        if part.suite and has_unknown_manifest:
            return part.suite.ecosystem is language
        # A runner may collect the tests of a project below its own.
        return path.startswith(suite.prefix) and path.endswith(language.suffixes) and not language.nests_projects

    def _is_read_from_above(self, suite: Suite, path: str) -> bool:
        if (posixpath.dirname(path) or ".") not in folders_above(f"{suite.prefix}file"):
            return False
        return path.endswith(suite.ecosystem.suffixes) or bool(_RUNNER_SETTINGS.search(path))

    @cached_property
    def _has_build_command(self) -> bool:
        """What it makes from one suite's files, another suite may use."""
        from gate.projects.tasks import follow

        commands = [command.run for command in self._policy.commands.values() if not command.independent]
        scripts = (follow(self._repo, self._tree, "", command).script for command in commands)
        return any(map(_BUILDS.search, scripts))

    @cached_property
    def _suites(self) -> list[Suite]:
        return find_suites(self._repo, self._tree, self._policy.tests)

    @cached_property
    def _homes(self) -> dict[str, Part]:
        return split(self._repo, self._tree, self._suites, ECOSYSTEMS)

    @cached_property
    def _references(self) -> "References":
        from gate.projects.inputs.references import References

        return References(self._repo, self._tree, self._homes)


def _is_beside(suite: Suite, path: str) -> bool:
    return (posixpath.dirname(path) or ".") == suite.folder


def _as_listed(suite: Suite) -> Callable[[str], bool]:
    listed = Patterns(suite.settings.inputs)

    def is_input(path: str) -> bool:
        is_in_its_folder = bool(suite.prefix) and path.startswith(suite.prefix)
        return "/" not in path or is_in_its_folder or listed.match(path) or listed.match(f"{path}/")

    return is_input
