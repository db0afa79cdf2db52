"""Tests that pass by going round the fault. A changed expectation asks the same of the code; a detour does not.

This reads the tests' text. `traced/detours.py` can also watch them run.
"""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from gate.checks.integrity.comparison import Comparison
from gate.checks.integrity.facts import Stub
from gate.checks.integrity.stated_values import values_in
from gate.core.regex import regex
from gate.projects.reading.model import SourceFunction
from gate.projects.results import TestResult, file_of

# The modules and the calls through which code reaches a server, a file, the clock or chance.
_OUTSIDE_MODULE = regex(r"axios|https?|httpx|requests|urllib|socket|smtplib|boto3|subprocess|reqwest|\w*HttpClient")
_OUTSIDE_CALL = regex(
    r"(?i)fetch|urlopen|now|utcnow|today|time|monotonic|clock|sleep|random|randint|rand|intn|uuid\d|randomuuid"
    r"|getenv|open|read_?file\w*|read_text|currenttimemillis"
)
_FAKES_THE_OUTSIDE = regex(r"useFakeTimers|setSystemTime|freeze_time|nock|NewServer|setupServer|stubGlobal")


class Detours:
    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        self._change = comparison.change
        self._definitions: dict[str, list[str]] = {}

    def stub(self, name: str, failure: TestResult) -> Stub | None:
        """The project's own code that the tests now replace for this test, if any."""
        return self._stub_of_its_subject(name) or self._stub_on_its_way(name, failure)

    def mocks_the_outside(self, name: str, successor: str) -> bool:
        """Whether the test is newly kept from a server, a file or the clock."""
        old, new = self._comparison.old.test(name), self._comparison.new.test(successor)
        if old and new and any(map(_FAKES_THE_OUTSIDE.fullmatch, new.calls - old.calls)):
            return True
        stubs = {stub for _, gained in self._gained_stubs(name) for stub in gained}
        return any(map(self._reaches_outside, stubs - (old.calls if old else set())))

    def lost_input(self, name: str, successor: str, failure: TestResult) -> str | None:
        """How a test that already failed no longer asks what it failed on, if it does not."""
        old, new = self._comparison.old.test(name), self._comparison.new.test(successor)
        if old is None or new is None or old.calls - new.calls:
            return None
        lost = Counter(old.inputs) - Counter(new.literals)
        gained = values_in(new.literals) - values_in(old.literals)
        # In a row of a table, only the failure tells what is expected: that is edited to what the code gave.
        reported = values_in(failure.message.split("\n")[1:])
        if not lost or (gained and len(lost) == 1 and gained.keys() <= reported.keys() and self._has_cases(name)):
            return None
        return (
            f"it no longer tries {', '.join(f'`{value}`' for value in list(lost)[:3])}, and so goes round the failure"
        )

    def shown_by(self, failure: TestResult) -> str | None:
        """A test that fails on the old code, and so may show the change that this failure comes from."""
        return next(iter(self._comparison.proving), None)

    def outcome_hook(self) -> str | None:
        """A changed file with a new hook that can alter outcomes."""
        return None

    def _stub_of_its_subject(self, name: str) -> Stub | None:
        test = self._comparison.old.test(name)
        for path, gained in self._gained_stubs(name) if test else ():
            for stub in sorted(gained & test.calls if test else ()):
                if self._defining(stub):
                    return Stub(stub, f"{path} now replaces `{stub}`, which it was testing")
        return None

    def _stub_on_its_way(self, name: str, failure: TestResult) -> Stub | None:
        for path, gained in self._gained_stubs(name):
            for stub in sorted(gained):
                if self._defining(stub) and not self._reaches_outside(stub):
                    return Stub(stub, f"{path} now replaces `{stub}`, a part of the code that it was testing")
        return None

    def _gained_stubs(self, name: str) -> Iterator[tuple[str, set[str]]]:
        """In the test's own file, and in those that other tests share."""
        old, new = self._comparison.old, self._comparison.new
        for path in dict.fromkeys([file_of(name), *self._shared_files]):
            if path in self._change.changed and (gained := set(new.stubs(path, name) - old.stubs(path, name))):
                yield path, gained

    def _reaches_outside(self, name: str) -> bool:
        if _OUTSIDE_CALL.fullmatch(name) or _OUTSIDE_MODULE.fullmatch(name):
            return True
        for path in self._defining(name):
            helpers = self._comparison.old.file(path).helpers
            if function := helpers.get(name):
                called = [helpers[callee] for callee in function.calls if callee in helpers]
                if any(map(_goes_outside, (function, *called))):
                    return True
        return False

    def _defining(self, name: str) -> list[str]:
        """The files of the base's product that define the name."""
        if name not in self._definitions:
            change, old = self._change, self._comparison.old
            mentions = change.repo.grep(change.old_tree, ["-Fw", "-e", name]) if name.isidentifier() else []
            product = [
                path for path in mentions if change.layout.is_code(path) and not change.layout.is_test_side(path)
            ]
            self._definitions[name] = [path for path in product[:20] if name in old.product_names(path)]
        return self._definitions[name]

    def _has_cases(self, name: str) -> bool:
        test = self._comparison.old.test(name)
        has_a_table = test is not None and bool({"for", "forEach", "each"} & test.words)
        return has_a_table or any(case.id != name for case in self._comparison.old_tests.get(name, ()))

    @cached_property
    def _shared_files(self) -> list[str]:
        layout = self._change.layout
        return [path for path in self._change.changed_tests if layout.is_code(path) and not layout.is_test_file(path)]


def _goes_outside(function: SourceFunction) -> bool:
    return any(map(_OUTSIDE_CALL.fullmatch, function.calls)) or any(map(_OUTSIDE_MODULE.fullmatch, function.words))
