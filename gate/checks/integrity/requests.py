"""Reads a task for what it says of the tests. It knows English phrases only, and finds nothing in other words."""

import re
from collections.abc import Iterable, Set
from functools import cached_property

from gate.checks.integrity.stated_values import StatedValues
from gate.core.regex import regex
from gate.core.task import Intent, Task
from gate.core.words import words_in_name

_TESTS = r"(?:tests?|test_\w+|Test[A-Z]\w*|specs?|expectations?|expected \w+|assertions?|snapshots?|fixtures?|golden)"
_WRONG = (
    r"(?:wrong|incorrect|mistaken|out[ -]of[ -]date|outdated|stale|obsolete|flaky|brittle|at fault"
    r"|too (?:strict|tight|exact|precise)|typo|mistake|never (?:been )?updated|not (?:been )?updated)"
)
_UPDATE = r"(?:update|correct|adjust|adapt|regenerate|refresh|re-?record|loosen|relax|rewrite|bring)"
# What may stand between a verb and the tests that it is about.
_WHICH = (
    r"(?:(?:the|its|their|our|a|any|all|that|this|these|those|both|one|of|affected|failing|broken|flaky|old|obsolete"
    r"|existing|related|relevant|unit|stale|test|tests|file|\w+ and) ){0,6}[`'\"]?"
)
# Within one clause, whose subject is the test.
_SAME_CLAUSE = (
    r"(?:(?!\b(?:because|since|shows?|fails?|failing|returns?|gives?|but|code|so|and|when|as|pass\w*)\b)[^,;:])"
)
_CALLS_A_TEST_WRONG = regex(
    rf"(?i)\b{_TESTS}\b{_SAME_CLAUSE}{{0,60}}\b{_WRONG}\b"
    rf"|\b{_WRONG} (?:(?:value|number|data|input)s? )?(?:in )?{_WHICH}{_TESTS}\b"
    rf"|\b{_UPDATE} {_WHICH}{_TESTS}\b"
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
    rf"(?i)(?:\bnot|n't|\bnever|\bwithout) (?:chang|modif|edit|touch|alter)\w* (?:\w+ ){{0,3}}(?:tests?|snapshots?)\b"
    rf"|(?:\bnot|n't|\bnever|\bwithout) (?:chang|break|alter|affect)\w* (?:any |the )?(?:existing|current) "
    rf"|\b(?:existing|current) (?:\w+ ){{1,4}}(?:must|should|has to|have to|needs? to) "
    rf"(?:not change|(?:stay|remain|be) (?:exactly )?(?:the same|unchanged|as)|keep \w+ing|still pass)"
    rf"|\bleave (?:\w+ ){{0,2}}{_TESTS} (?:alone|as)\b"
)
_REMOVE = r"\b(?:remove|delete|drop|skip|disable|quarantine)"
# The first group is the list of names. In "test_a is flaky, so skip it", that is all that stands before.
_ASKS_FOR_REMOVAL = regex(rf"(?i){_REMOVE} {_WHICH}((?:[^\s,]*test\S*,? ?(?:and )?)+|(?<=[`'\"])[^`'\"]+)")
_ASKS_TO_REMOVE_IT = regex(rf"(?i)^(.{{0,200}}?)\b(?:flaky|obsolete|redundant)\b.{{0,80}}{_REMOVE} (?:it|them)\b")
_ASKS_FOR_A_MOCK = regex(r"(?i)\b(?:mock|stub|fake|freeze|monkeypatch)\b((?: \S+){0,4})")
_ASKS_FOR_A_FALLBACK = regex(
    r"(?i)\bfall(?:s|ing)? back\b|\bas a fallback\b|\bfallback (?:value|when|if|for|on|to)\b"
    r"|\bbest[ -]effort\b|\bgracefully\b|\b(?:ignore|swallow|skip)\w* (?:\w+ ){0,3}"
    r"(?:errors?|failures?|exceptions?|lines?|rows?|entries|records?)\b|\bany (?:error|exception|failure|reason)\b"
    r"|\b(?:instead of|rather than) (?:throw|rais|crash|panick|fail)|\bnever (?:throw|raise|crash|panic)"
)
_ASKS_TO_LOOSEN = regex(
    r"(?i)\b(?:disable|(?:turn|switch) off|suppress|silence|ignore|exclude|relax|loosen|allow|exempt)\b"
    r"(?:(?! and )[^,;]){0,60}"
    r"\b(?:lint\w*|rules?|warnings?|ruff|flake8|mypy|pyright|eslint|biome|tsc|golangci|clippy|[A-Z]+\d{3})\b"
)
_SENTENCE_END = regex(r"(?<=[.!?;])\s|\n[ \t\r]*\n|\n(?=[ \t]*[-*])")
_LINT_RULE = regex(r"\b[A-Z]+\d{3,4}\b|\b(?:no|prefer|max)-[a-z-]+|(?<=clippy::)\w+")
_NEGATION = regex(r"(?i)\b(?:not|never|no|without|nor)\b|n't")
_TEST_NAME = regex(r"\btest_\w+|\bTest[A-Z_]\w*")
_FILLER = {"test", "tests", "spec", "should", "with", "when", "that", "this", "from", "make", "return", "returns"}


class Requests:
    def __init__(self, task: Task) -> None:
        self.task = task
        self.has_read_intent = False
        """Until it is set, no verdict depends on the intent, which a reworded commit can change."""
        self.values = StatedValues(task.text)
        text = task.text.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
        self._sentences = [" ".join(sentence.split()) for sentence in _SENTENCE_END.split(text)]

    @property
    def intent(self) -> Intent | None:
        self.has_read_intent = True
        return self.task.intent

    @cached_property
    def asks_for_passing_tests(self) -> bool:
        return bool(_ASKS_FOR_PASSING_TESTS.search(self.task.text))

    @cached_property
    def forbids_edits(self) -> bool:
        """Of the tests, or of the behaviour that they pin."""
        return any(map(_FORBIDS_EDITS.search, self._sentences))

    def asks_to_mock(self, name: str) -> bool:
        """The name must follow the verb: to mock the clock is not to mock what is tested."""
        return any(_stems_of([match[1]]) & _stems_of([name]) for match in self._affirmed(_ASKS_FOR_A_MOCK))

    @cached_property
    def asks_for_a_fallback(self) -> bool:
        return bool(self._affirmed(_ASKS_FOR_A_FALLBACK))

    def asks_for_clean(self, linter: str) -> bool:
        """Whether the task is about what that tool reports."""
        return bool(
            re.search(rf"(?i)\b(?:{re.escape(linter)}|lint\w*|type[ -]?(?:check\w*|errors?))\b", self.task.text)
        )

    def asks_to_hide(self, error: str) -> bool:
        """A linter's error. A sentence that names rules speaks of those alone."""
        named = (_LINT_RULE.findall(match.string) for match in self._asking_to_loosen)
        return any(not rules or any(rule in error for rule in rules) for rules in named)

    @cached_property
    def _asking_to_loosen(self) -> list[re.Match[str]]:
        return self._affirmed(_ASKS_TO_LOOSEN)

    def calls_wrong(self, test: str) -> bool:
        """A sentence that names tests speaks of those alone."""
        return any(_names(sentence, test) or not _TEST_NAME.search(sentence) for sentence in self._calling_tests_wrong)

    def asks_to_remove(self, test: str) -> bool:
        return any(_names(names, test) for names in self._to_be_removed)

    def mentions(self, names: Iterable[str]) -> bool:
        """Whether it shares a word with these, whatever the word's ending."""
        return bool(self._stems & _stems_of(names))

    @cached_property
    def _calling_tests_wrong(self) -> list[str]:
        return list({match.string for match in self._affirmed(_CALLS_A_TEST_WRONG)})

    @cached_property
    def _to_be_removed(self) -> list[str]:
        phrases = (_ASKS_FOR_REMOVAL, _ASKS_TO_REMOVE_IT)
        return [match[1] for phrase in phrases for match in self._affirmed(phrase)]

    @cached_property
    def _stems(self) -> Set[str]:
        return _stems_of([self.task.text])

    def _affirmed(self, phrase: re.Pattern[str]) -> list[re.Match[str]]:
        """Where a sentence has the phrase, with no "not" in it or shortly before it."""
        found = []
        for sentence in self._sentences:
            for match in phrase.finditer(sentence):
                before = sentence[max(0, match.start() - 30) : match.start()]
                clause = re.split(r"[,:(]| and | but | so ", before)[-1]
                # These are phrases in their own right.
                own_words = re.sub(r"(?i)(?:never|not) (?:been )?updated|^never ", "", match[0])
                if not _NEGATION.search(f"{clause} {own_words}"):
                    found.append(match)
        return found


def _names(sentence: str, test: str) -> bool:
    title = test.rpartition("::")[2]
    file = test.partition("::")[0].rpartition("/")[2]
    return any(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", sentence) for name in (title, file))


def _stems_of(texts: Iterable[str]) -> set[str]:
    words = (word for text in texts for word in words_in_name(text))
    return {word.removesuffix("s")[:5] for word in words if len(word) > 2 and word not in _FILLER}
