"""The packages that an interpreter can import, read from their metadata with none of their code run."""

import os
from collections.abc import Iterable
from contextlib import suppress
from importlib.metadata import Distribution

from packaging.markers import UndefinedEnvironmentName
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from gate.core.nested import dig
from gate.core.text import load_json
from gate.projects.python.interpreter import Interpreter
from gate.projects.python.packages.requirements import parse


class Installed:
    def __init__(self, python: Interpreter) -> None:
        self.python = python
        self._folders: dict[str, str] = {}
        self.versions: dict[str, str] = {}
        for site in python.search_path:
            with suppress(OSError):
                for entry in sorted(os.listdir(site)):
                    self._add(site, entry)

    def _add(self, site: str, entry: str) -> None:
        stem, suffix = os.path.splitext(entry)
        name, _, version = stem.partition("-")
        if suffix in (".dist-info", ".egg-info") and canonicalize_name(name) not in self._folders:
            name = canonicalize_name(name)
            self._folders[name] = f"{site}/{entry}"
            is_in_name = suffix == ".dist-info" and version.replace(".", "").isdecimal()
            self.versions[name] = version if is_in_name else self._metadata(name).version or ""

    def applies(self, requirement: Requirement) -> bool:
        """Whether its marker holds for this Python."""
        version = self.python.version
        facts = {"python_version": version.rpartition(".")[0], "python_full_version": version, "extra": ""}
        try:
            return requirement.marker is None or requirement.marker.evaluate(facts)
        except (UndefinedEnvironmentName, ValueError):
            return False

    def commit_of(self, name: str) -> str | None:
        """For a package that came from a git repository."""
        with suppress(ValueError):
            commit = dig(load_json(self._metadata(name).read_text("direct_url.json") or ""), "vcs_info", "commit_id")
            return str(commit) if commit else None
        return None

    def needed_by(self, names: Iterable[str]) -> set[str]:
        """These, and all that they may depend on, under any extra."""
        needed: set[str] = set()
        waiting = set(names)
        while waiting:
            name = waiting.pop()
            needed.add(name)
            if name in self._folders:
                requirements = parse(self._metadata(name).requires or ())
                waiting |= {canonicalize_name(each.name) for each in requirements} - needed
        return needed

    def modules_of(self, name: str) -> set[str]:
        """The top-level names that it provides."""
        record = self._metadata(name).read_text("RECORD") or ""
        paths = (line.partition(",")[0] for line in record.splitlines())
        tops = {path.partition("/")[0].partition(".")[0] for path in paths if path.endswith((".py", ".so"))}
        return set(filter(str.isidentifier, tops))

    def _metadata(self, name: str) -> Distribution:
        return Distribution.at(self._folders[name])
