"""What the name of a call says. The libraries of every language use the same English words."""

from collections.abc import Iterable
from typing import Literal

from gate.core.regex import regex
from gate.core.words import words_in_name

Meaning = Literal[
    "error", "no error", "true", "false", "truthy", "vague", "upper", "lower", "close", "partial", "exact"
]

# The names that an assertion starts with: `expect(x)`, `assertThat(x)`, `require.Equal`, `verify(mock)`.
STARTS = regex(r"(?:debug_|prop_)?(?:[aA]ssert|[eE]xpect(?![a-z])|[vV]erify(?![a-z])|[cC]heck(?![a-z]))\w*|require")
# Any other such name is the project's own helper, which may run the code under test on its arguments.
LIBRARY = regex(
    r"expect|should|require|assertThat|t|s|suite|is|(?:debug_|prop_)?assert(?:_eq|_ne)?"
    r"|assert(?:Not)?(?:Equals?|StrictEquals|Same|Null|True|False|Throws)"
)
# The objects whose methods assert in ava, tap and testify's suites.
CONTEXTS = regex(r"t|s|suite|is")
CONTEXT_METHODS = regex(
    r"(?i)(?:not?)?(?:deep|strict)?(?:equals?|same|ok|nil|err(?:or)?|contains?)"
    r"|is|not|true|false|truthy|falsy|like|len|match|regex|throws(?:async)?|rejects|snapshot"
)
# Calls that fail the test outright.
FAILS = regex(r"(?:Error|Fatal)f?|Fail(?:Now|f)?|fail|panic|unreachable")
# Calls that throw away a part of what was being compared.
LOSSY = regex(
    r"(?i)len|length|size|count|type(?:of)?|bool(?:ean)?|set|keys|sort(?:ed)?|abs|round|floor|ceil|trunc|to_?fixed"
    r"|(?:to_?)?(?:lower|upper)_?(?:case)?|casefold|strip|trim(?:space)?|slice|substring"
)
# Stands for any value, inside an expected one.
WILDCARD = regex(r"(?i)any(?:thing|string|int|oftype)?|\w+(?:Containing|Matching)")
LOGS = regex(r"(?i)e?print\w*|log\w*|debug\w?|info\w?|warn\w*|error\w?|exception|trace|severe")

_STAND_IN = regex(r"(?i)sample|default|fallback|mock|fake|dummy|placeholder|empty|stub")
_NEGATIONS = {"not", "ne", "no", "never"}
_ERRORS = {"throw", "throws", "throwing", "thrown", "rejects", "rejected", "panics", "error", "err", "exception"}
# The first row that shares a word with the name gives its meaning.
_MEANINGS: list[tuple[Meaning, set[str]]] = [
    ("exact", {"snapshot"}),
    ("close", {"close", "delta", "epsilon", "approx", "approximately", "near", "relative", "diff"}),
    ("lower", {"greater", "above", "gt", "gte", "least", "positive", "after"}),
    ("upper", {"less", "below", "lt", "lte", "most", "negative", "before"}),
    ("partial", {"contain", "contains", "containing", "include", "includes", "match", "matches", "regexp", "regex"}),
    ("partial", {"starts", "ends", "prefix", "suffix", "property", "subset", "one", "in", "within", "between", "like"}),
    ("vague", {"defined", "instance", "instanceof", "type", "a", "an", "exist", "exists", "present", "some", "finite"}),
    ("exact", {"equal", "equals", "eq", "same", "with", "times"}),
    ("vague", {"called", "falsy"}),
    ("truthy", {"truthy", "ok"}),
    ("true", {"true"}),
    ("false", {"false"}),
]


def makes_a_constant(name: str, variables: Iterable[str]) -> bool:
    """Whether a call, given these variables, only builds a value that was written down beforehand."""
    is_constructor = name[:1].isupper() or name in ("new", "of", "dict", "list")
    return is_constructor or bool(_STAND_IN.search(name)) or all(variable[:1].isupper() for variable in variables)


def meaning_of(names: Iterable[str]) -> Meaning:
    """`names` are the steps of one assertion, such as `expect`, `not` and `toBeNull`."""
    words = [word for name in names for word in words_in_name(name)]
    is_negated = bool(_NEGATIONS.intersection(words))
    if _ERRORS.intersection(words):
        return "no error" if is_negated else "error"
    if words[-1:] == ["assert"]:
        return "truthy"
    meaning: Meaning = next((meaning for meaning, signs in _MEANINGS if signs.intersection(words)), "exact")
    if is_negated:
        # To rule out one value is to say very little. To rule out a part is as strict as to ask for one.
        return "partial" if meaning in ("partial", "upper", "lower") else "vague"
    return meaning
