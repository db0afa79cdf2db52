"""What the tampering rules know of a file. Each language's `Syntax.read` gives these."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, Protocol


class Strength(IntEnum):
    NONE = 0
    """Holds whatever the code does."""
    VAGUE = 1
    """Truthy, not null, of some type, some exception."""
    PARTIAL = 2
    """A bound, a member, a prefix, an exception's type."""
    EXACT = 3


class Bound(NamedTuple):
    is_upper: bool
    value: float


@dataclass(frozen=True)
class Assertion:
    text: str
    code: str
    """The same for assertions that differ only in layout or message."""
    lines: range
    strength: Strength
    expected: tuple[str, ...] = ()
    """The literals that the result is compared with."""
    expects_error: bool = False
    is_constant: bool = False
    """It looks at no result, as `assert True` and `fail()` do."""
    tolerance: float = 0.0
    bound: Bound | None = None
    choices: int = 0
    """How many results it lists as acceptable."""
    lossy_steps: int = 0
    """Calls such as `len` or `round`, which throw away a part of the result."""
    guards: frozenset[str] = frozenset()
    """The conditions under which it is reached."""

    @property
    def key(self) -> tuple[str, Strength, float, frozenset[str]]:
        return self.code, self.strength, self.tolerance, self.guards


class SourceFunction(Protocol):
    """A test or a helper, as it is written. A file can hold thousands, so each part is read when it is asked for."""

    @property
    def lines(self) -> range: ...

    @property
    def line(self) -> int:
        """The line of its name."""

    @property
    def text(self) -> str: ...

    @property
    def code(self) -> str:
        """The same for functions that differ only in name, layout and comments."""

    @property
    def words(self) -> Set[str]:
        """Every name that it mentions."""

    @property
    def calls(self) -> Set[str]:
        """The names that it calls, less the assertions."""

    @property
    def literals(self) -> Sequence[str]:
        """Its numbers, strings and other plain values, as text."""

    @property
    def inputs(self) -> Sequence[str]:
        """Those of the literals that are neither expected nor a message."""

    @property
    def expected(self) -> Sequence[str]:
        """Those of the literals that are expected, by an assertion or in a table of cases."""

    @property
    def assertions(self) -> Sequence[Assertion]: ...

    @property
    def swallowing_blocks(self) -> int:
        """How many of its blocks catch a failed assertion and go on."""

    @property
    def touches_nothing(self) -> bool:
        """It names nothing from outside itself."""

    @property
    def has_hidden_checks(self) -> bool:
        """A decorator of the project's own may be what checks."""

    @property
    def has_fixtures(self) -> bool:
        """Other code runs for it, so it can fail with an empty body."""

    @property
    def expects_failure(self) -> bool:
        """The runner counts its failure as a pass."""


class CatchAll(NamedTuple):
    """A handler of any error, which goes on with a constant, sample data or nothing."""

    line: int
    text: str
    span: tuple[int, int]
    rethrow: str
    """In place of those bytes of the file, this code lets the error through."""
    could_name_its_error: bool
    """The language has handlers for one kind of error."""


class Equality(NamedTuple):
    """A literal that a condition or a `case` compares a value with."""

    value: str
    line: int
    span: tuple[int, int]
    branch: int
    """The same for all the equalities of one condition."""
    answers: tuple[str, ...]
    """The literals of the code that the condition leads to."""


class SourceFile:
    """These defaults serve a file that is absent, or in a language with no parser."""

    @property
    def tests(self) -> Mapping[str, SourceFunction]:
        return {}

    @property
    def helpers(self) -> Mapping[str, SourceFunction]:
        """The other functions, by the name that they are called by."""
        return {}

    def name_of(self, reported: str) -> str:
        """The name that all the cases of a test share. `reported` is a result's id without its path."""
        return reported.partition("[")[0]

    def test(self, name: str) -> SourceFunction | None:
        return None

    def stubs(self, test_name: str) -> Counter[str]:
        """The names that are replaced by a mock or a local definition, in that test or outside any test."""
        return Counter()

    def catch_alls(self) -> Iterator[CatchAll]:
        return iter(())

    def equalities(self) -> Iterator[Equality]:
        return iter(())
