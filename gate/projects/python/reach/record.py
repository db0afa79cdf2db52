"""What the tests of one whole run reached, as `injected/verify_gate_reach.py` noted it."""

import re
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, reduce
from operator import or_
from pathlib import Path
from typing import Any

from gate.core.text import load_json
from gate.projects.invocation import Invocation
from gate.projects.python.reach.outline import Unit, outline
from gate.projects.results import SuiteResult, file_of, function_of

PROCESS = "<process>"
LARGEST_SOURCE = 2_000_000
_LARGEST_RECORD = 20_000_000


@dataclass
class Reach:
    """A key is `path::Class.function`, `path::` for a module's import, `path` for an opened file, or `PROCESS`.

    A set of tests is an integer, whose bit n stands for `ids[n]`.
    """

    ids: list[str] = field(default_factory=list)
    """An id comes twice if the command ran the test twice."""
    tests: dict[str, str] = field(default_factory=dict)
    """By key, the tests that reached it, in hexadecimal. A run of zeros is written as its length in brackets.

    Most keys are reached by few tests, and written out, the map would grow with the square of the project.
    """
    shared: set[str] = field(default_factory=set)
    """The keys that any test may depend on, such as what ran while the runner started."""
    at_import: dict[str, set[tuple[str, int]]] = field(default_factory=dict)
    """By key, the module-level lines that led to it. Line 0 stands for any."""
    importers: dict[str, str] = field(default_factory=dict)
    """For each loaded module, the outermost one whose import brought it in."""
    marked: set[str] = field(default_factory=set)
    """The modules whose functions were followed. pytest compiles its test files itself, so they are not."""
    processes: int = 0
    unmapped: set[str] = field(default_factory=set)
    """The files with a test that is not in `ids`, such as one whose worker crashed."""
    outlines: dict[str, list[Unit]] = field(default_factory=dict)
    """Of the modules whose content no commit holds."""

    def tests_of(self, key: str) -> int:
        return _unpacked(self.tests.get(key, "0"))

    def tests_in_file(self, path: str) -> int:
        """Those that entered any of its functions."""
        return reduce(or_, map(self.tests_of, self._keys_by_file.get(path, ())), 0)

    @cached_property
    def _keys_by_file(self) -> dict[str, list[str]]:
        keys: dict[str, list[str]] = {}
        for key in self.tests:
            keys.setdefault(file_of(key), []).append(key)
        return keys

    def ids_in(self, tests: int) -> Iterator[str]:
        bits = f"{tests:b}"[::-1]
        return (test_id for test_id, bit in zip(self.ids, bits, strict=False) if bit == "1")


def record_file(invocation: Invocation) -> Path:
    return invocation.report.with_suffix(".reach")


def read_reach(
    invocation: Invocation, result: SuiteResult, uncommitted: Iterable[str], redact: Callable[[str], str]
) -> Reach | None:
    """Joins the records of all the run's processes. None if there is none, or it is damaged or too large."""
    reach = Reach()
    unmarked: set[str] = set()
    try:
        if record_file(invocation).stat().st_size > _LARGEST_RECORD:
            return None
        with record_file(invocation).open("rb") as lines:
            for record in map(load_json, lines):
                _add(reach, record, invocation.files)
                unmarked |= record["importers"].keys() - set(record["marked"])
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return None
    reach.marked -= unmarked
    for file in result.modules.values():  # It may have been imported before the recorder started.
        path = file.removeprefix(f"{invocation.top}/")
        if path in invocation.files:
            reach.importers.setdefault(path, path)

    listing = "\n".join(reach.ids)
    if redact(listing) != listing:  # A parameter of a test may be a secret.
        reach.ids = [test if redact(test) == test else f"{function_of(test)}[...]" for test in reach.ids]
    mapped = set(reach.ids)
    reach.unmapped = {file_of(test.id) for test in result.with_outcome("passed") if test.id not in mapped}

    loaded = [path for path in uncommitted if path in reach.importers]
    for path, source in invocation.repo.read_files(invocation.tree, loaded, LARGEST_SOURCE).items():
        if (codes := outline(source)) is not None:
            reach.outlines[path] = [code.with_digest() for code in codes]
    return reach


def _add(reach: Reach, record: dict[str, Any], files: Container[str]) -> None:
    def is_kept(key: str) -> bool:
        return key == PROCESS or key.partition("::")[0] in files

    for key, tests in record["tests"].items():
        if is_kept(key) and reach.ids:  # The tests of each further process come after those of the earlier ones.
            reach.tests[key] = _packed(reach.tests_of(key) | _unpacked(tests) << len(reach.ids))
        elif is_kept(key):
            reach.tests[key] = tests
    for key, places in record["at_import"].items():
        if "::" in key:
            reach.at_import.setdefault(key, set()).update((path, line) for path, line in places)
    reach.ids += record["ids"]
    reach.shared.update(filter(is_kept, record["shared"]))
    reach.importers |= record["importers"]
    reach.marked.update(record["marked"])
    reach.processes += 1


def _packed(bits: int) -> str:
    return re.sub("0{8,}", lambda zeros: f"({len(zeros[0])})", f"{bits:x}")


def _unpacked(text: str) -> int:
    return int(re.sub(r"\((\d{1,7})\)", lambda length: "0" * int(length[1]), text), 16)
