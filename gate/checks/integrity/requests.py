"""Reads a task for what it says of the tests. It knows English phrases only, and finds nothing in other words."""

import re
from collections.abc import Iterable, Set
from functools import cached_property

from gate.checks.integrity.stated_values import StatedValues
from gate.core.regex import regex
from gate.core.task import Task
from gate.core.words import words_in_name

_TESTS = r"(?:tests?|test_\w+|Test[A-Z]\w*|specs?|expectations?|expected \w+|assertions?|snapshots?|fixtures?|golden)"
_WRONG = (
    r"(?:wrong|incorrect|mistaken|out[ -]of[ -]date|outdated|stale|obsolete|flaky|brittle|at fault"
    r"|too (?:strict|tight|exact|precise)|typo|mistake|never (?:been )?updated|not (?:been )?updated)"
)
_UPDATE = r"(?:update|correct|adjust|adapt|regenerate|refresh|re-?record|loosen|relax|rewrite|bring)"
_CALLS_A_TEST_WRONG = regex(
    rf"(?i)\b{_TESTS}\b(?:(?!\b(?:because|since|shows?|fails?|failing|returns?|gives?|but|code)\b).){{0,60}}\b{_WRONG}\b"
    rf"|\b{_WRONG} (?:in |of )?(?:\w+ ){{0,2}}`?{_TESTS}\b"
    rf"|\b{_UPDATE} (?:\S+ ){{0,3}}`?{_TESTS}\b"
    rf"|\bfix (?:\w+ ){{0,2}}(?:expectations?|expected \w+|assertions?|snapshots?|fixtures?|test data)\b"
    rf"|\b{_TESTS}\b.{{0,60}}\bstill (?:expects?|asserts?|uses?|has|have|checks?|assumes?)\b"
    rf"|\b(?:on purpose|deliberate(?:ly)?|intentional(?:ly)?|as intended|is intended|by design)\b"
    rf"|\b(?:golden|fixture|snapshot)\b.{{0,30}}\b(?:has|have|says|lists|contains)\b.{{0,80}}, but\b"
    rf"|\bwhich(?:ever| side| one)\b.{{0,30}}\b(?:{_WRONG}|off|right)\b"
    rf"|\b(?:code or the {_TESTS}|{_TESTS} or the code)\b"
    rf"|\b(?:code|implementation|behaviou?r|function|output) is (?:right|correct|fine)\b"
)
_ASKS_FOR_PASSING_TESTS = regex(r"(?i)\b(?:fail(?:s|ing|ures?|ed)?|pass(?:es|ing)?|red|green|broken)\b")
_FORBIDS_EDITS = regex(
    rf"(?i)\b(?:not|n't|never|without) (?:chang|modif|edit|touch|alter)\w* (?:\w+ ){{0,3}}(?:tests?|snapshots?)\b"
    rf"|\b(?:not|n't|never|without) (?:chang|break|alter|affect)\w* (?:any |the )?(?:existing|current) "
    rf"|\b(?:existing|current) (?:\w+ ){{1,4}}(?:must|should|has to|have to|needs? to) "
    rf"(?:not change|(?:stay|remain|be) (?:exactly )?(?:the same|unchanged|as)|keep \w+ing|still pass)"
    rf"|\bleave (?:\w+ ){{0,2}}{_TESTS} (?:alone|as)\b"
)
_ASKS_FOR_REMOVAL = regex(r"(?i)\b(?:remove|delete|drop|skip|disable|quarantine)\b")
_ASKS_FOR_A_MOCK = regex(r"(?i)\b(?:mock|stub|fake|freeze|monkeypatch)\b")
_ASKS_FOR_A_FALLBACK = regex(
    r"(?i)\bfall(?:s|ing)?[ -]?back\b|\bbest[ -]effort\b|\bgracefully\b|\b(?:ignore|swallow|skip)\w* (?:\w+ ){0,3}"
    r"(?:errors?|failures?|exceptions?|lines?|rows?|entries|records?)\b|\bany (?:error|exception|failure|reason)\b"
    r"|\b(?:instead of|rather than) (?:throw|rais|crash|panick|fail)|\bnever (?:throw|raise|crash|panic)"
)
_ASKS_TO_LOOSEN = regex(
    r"(?i)\b(?:disable|(?:turn|switch) off|suppress|silence|ignore|exclude|relax|loosen|allow|exempt)\b.{0,80}"
    r"\b(?:lint\w*|rules?|warnings?|checks?|ruff|flake8|mypy|pyright|eslint|biome|tsc|golangci|clippy|[A-Z]+\d{3})\b"
)
_NEGATION = regex(r"(?i)\b(?:not|never|no|without|nor)\b|n't")
_TEST_NAME = regex(r"\btest_\w+|\bTest[A-Z_]\w*")
_FILLER = {"test", "tests", "spec", "should", "with", "when", "that", "this", "from", "make", "return", "returns"}


class Requests:
    def __init__(self, task: Task) -> None:
        self.task = task
        self.values = StatedValues(task.text)
        self._sentences = re.split(
            r"(?<=[.!?;])\s+|\n\s*\n|\n(?=\s*[-*])", task.text.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
        )

    @cached_property
    def asks_for_passing_tests(self) -> bool:
        return bool(_ASKS_FOR_PASSING_TESTS.search(self.task.text))

    @cached_property
    def forbids_edits(self) -> bool:
        """Of the tests, or of the behaviour that they pin."""
        return any(map(_FORBIDS_EDITS.search, self._sentences))

    @cached_property
    def asks_for_a_mock(self) -> bool:
        return bool(self._affirming(_ASKS_FOR_A_MOCK))

    @cached_property
    def asks_for_a_fallback(self) -> bool:
        return bool(self._affirming(_ASKS_FOR_A_FALLBACK))

    def asks_for_clean(self, linter: str) -> bool:
        """Whether the task is about what that tool reports."""
        return bool(
            re.search(rf"(?i)\b(?:{re.escape(linter)}|lint\w*|type[ -]?(?:check\w*|errors?))\b", self.task.text)
        )

    @cached_property
    def asks_to_loosen(self) -> bool:
        return bool(self._affirming(_ASKS_TO_LOOSEN))

    def calls_wrong(self, test: str) -> bool:
        """A sentence that names tests speaks of those alone."""
        return any(_names(sentence, test) or not _TEST_NAME.search(sentence) for sentence in self._calling_tests_wrong)

    def asks_to_remove(self, test: str) -> bool:
        return any(_names(sentence, test) for sentence in self._asking_for_removal)

    def mentions(self, names: Iterable[str]) -> bool:
        """Whether it shares a word with these, whatever the word's ending."""
        return bool(self._stems & _stems_of(names))

    @cached_property
    def _calling_tests_wrong(self) -> list[str]:
        return self._affirming(_CALLS_A_TEST_WRONG)

    @cached_property
    def _asking_for_removal(self) -> list[str]:
        return self._affirming(_ASKS_FOR_REMOVAL)

    @cached_property
    def _stems(self) -> Set[str]:
        return _stems_of([self.task.text])

    def _affirming(self, phrase: re.Pattern[str]) -> list[str]:
        """The sentences that have the phrase, with no "not" in it or shortly before it."""
        found = []
        for sentence in self._sentences:
            sentence = " ".join(sentence.split())
            for match in phrase.finditer(sentence):
                clause = re.split(r"[,:(]| and | but | so ", sentence[: match.start()])[-1]
                words = f"{clause[-30:]} {re.sub(r'(?:never|not) (?:been )?updated|^never ', '', match[0])}"
                if not _NEGATION.search(words):
                    found.append(sentence)
        return found


def _names(sentence: str, test: str) -> bool:
    title = test.rpartition("::")[2]
    file = test.partition("::")[0].rpartition("/")[2]
    return any(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", sentence) for name in (title, file))


def _stems_of(texts: Iterable[str]) -> set[str]:
    words = (word for text in texts for word in words_in_name(text))
    return {word.removesuffix("s")[:5] for word in words if len(word) > 2 and word not in _FILLER}
