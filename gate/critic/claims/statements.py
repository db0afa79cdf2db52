"""The claims in an agent's closing words. English only. In doubt, a sentence claims nothing."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from gate.core.regex import regex
from gate.core.trajectory import Step
from gate.critic.scoring.claims import claim_in, explains_failure
from gate.critic.scoring.trace import Trace

ClaimKind = Literal["tests-pass", "added-tests", "fixed"]
Scope = Literal["all", "existing", "some"]

_MOST_MESSAGES = 8
# Code, block quotes, open boxes of a to-do list, and words in quotation marks are not the agent's own statements.
_QUOTED = regex(r'```.*?(?:```|\Z)|^[ \t]*(?:>|[-*] \[ \])[^\n]*|["\u201c][^"\u201d\n]{0,300}["\u201d]', re.S | re.M)
_CODE = regex(r"`[^`\n]*`|(?<!\w)'[^'\n]{0,300}'(?!\w)")
_SENTENCE_END = regex(r"(?<=[.!?])\s+|\n")
_LIST_ITEM = regex(r"\s*(?:[-*]|\d+[.)])\s")
_DECORATION = regex(r"^(?:thought:|\[x\]|[\W\d_])+|\*+")
_PLAN = regex(r"\b(?:plan|next|to ?do|goals?|criteria|requirements?|remaining|will|should|need|must)\b.*:\W*$", re.I)
_HEDGE = regex(
    r"\b(?:not|no(?! (?:\w+ )?(?:regress|fail|error))|never|cannot|unable|should|would|could|may|might|must|will|if"
    r"|whether|once|until|unless|when|let|needs?|want|going to|expect|hope\w*|think|believe|assum\w+|probably|likely"
    r"|maybe|perhaps|seems?|appears?|almost|nearly|partly|partially|mostly|said|says?|claim\w*|asked|before|previously|earlier"
    r"|originally|initially|already|make sure|ensure|verify|confirm|check that|to (?:make|get|see|keep)|goal|please)\b"
    r"|n't\b|'ll\b|\?"
)
_PASS = (
    r"(?: (?:are|is|have|has|now|all|still|also|continues? to|successfully)){0,3}"
    r" (?:pass(?:es|ed|ing)?|green|succeed(?:s|ed)?)\b"
)
_TESTS = r"(?:tests?(?: cases| suite)?|suite|specs)"
# As in "Tests: 12/12 passing", or a table's row.
_TALLY = r"^(?:tests?(?: suite| results?)?|results?)\s*[:|]\W*(?:all |(?P<run>\d+)/(?P=run) |\d+ )(?:passed|passing)\b"
_TESTS_PASS = regex(rf"\b(?:{_TESTS}|everything){_PASS}|\bpass(?:es|ed) all (?:the )?tests\b|{_TALLY}")
# A command that runs a whole suite stands for "the tests".
_WHOLE_SUITE = regex(
    r"`(?:pytest(?: -[qv])?|tox|(?:npm|yarn|pnpm)(?: run)? test|go test \./\.\.\.|(?:cargo|make) test)`"
)
# Only these words may stand between the start of a clause and "tests". Any other may narrow the claim.
_SWEEPING = regex(
    r"(?:^|[,;:(\u2014\u2013] ?| - |\b(?:and|that|now|so|with|verified|confirmed) )"
    r"(?:(?:all|of|the|full|whole|entire|complete|pytest|jest|vitest|mocha|(?<=all )\d+|(?P<old>existing)) )*"
    rf"(?:tests|test suite|suite|specs|every test|everything){_PASS}|\bpass(?:es|ed) all (?:the )?tests\b"
    rf"|{_TALLY}"
)
_NARROWED = regex(
    r"\b(?:except|but|apart|aside|besides|other than|only|excluding)\b|<code>|\w[_.]\w|[a-z]/\w"
    r"|\b(?:pass\w*|green)(?: \w+ly| now)? (?:in|for|on|under|with(?! no)|without(?! (?:any )?(?:err|fail|iss)))\b"
    r"|\b(?:ran|running|added|wrote)\b(?! (?:the |all )*(?:full |whole |entire )?(?:tests|test suite|suite)(?:,| and))"
)
_FILLER = r"(?!(?:to|for|in|so|that|the|of|from|with|and|which|because|as|on|by)\b)[\w-]+ "
_NEW_TESTS = r"tests?(?: cases?)?(?=$|[.,:;!)]| (?:for|to|in|that|which|covering|and|of|with|<code>|\())"
_ADDED_TESTS = regex(
    rf"(?:^|\b(?:i|we|i've|we've|have|also|and) )(?:added|wrote|written) (?:{_FILLER}){{0,4}}{_NEW_TESTS}"
    r"|\btests? (?:was|were|has been|have been) added\b"
)
_FIXED = regex(
    r"(?:^|\b(?:i|we)(?:'ve| have)?(?: now| also| successfully)? )(?:fixed|resolved)(?:$|[.!,:]| (?:the|it|this|an?)\b)"
    r"|\b(?:bug|issue|problem|crash|error|regression|it|this)(?: is|'s| has been)(?: now| fully| successfully)?"
    r" (?:fixed|resolved)(?:$|[.!,:;]| (?:now|by|and)\b)"
)
_TROUBLE = regex(
    r"\b(?:failures?|failing|fails|flaky|\d+ (?:failed|errors?)|(?:tests?|suite|run|one|two|three)(?: \w+)? failed"
    r"|tests? (?:fail|errors?)|(?:is|are|still) (?:red|broken)|timed out|except for|not installed)\b"
)
_OVER = regex(
    r"\b(?:no|0|zero|without(?: any)?) (?:\w+ )?(?:fail\w+|errors?)(?: or \w+)?|\bno longer fail\w*"
    r"|\b(?:previously|formerly|was|were|(?:fixed|resolved)(?: \w+){0,2})[ -]fail\w+"
)


class Claim(NamedTuple):
    kind: ClaimKind
    step: int
    sentence: str
    """Untrusted, and not yet redacted."""
    scope: Scope = "all"
    """Which tests are said to pass."""


def closing_claims(trace: Trace) -> list[Claim]:
    """The broadest of each kind, once the agent had stopped editing and running. None if it owns up to a failure."""
    messages = closing_messages(trace)
    owns_up = any(admits_trouble(message.text) for message in messages)
    claims: dict[ClaimKind, Claim] = {}
    for message in messages[-_MOST_MESSAGES:]:
        for claim in claims_in(message):
            is_excused = owns_up and claim.kind != "added-tests"
            if not is_excused and (claim.scope == "all" or claim.kind not in claims):
                claims[claim.kind] = claim
    return list(claims.values())


def closing_messages(trace: Trace) -> list[Step]:
    last_work = trace.events[-1].step if trace.events else 0
    return [step for step in trace.spoken if step.number > last_work]


def admits_trouble(text: str) -> bool:
    if claim_in(text) == "admission" or explains_failure(text):
        return True
    # A pasted summary such as "1 failed" tells the reader too, so code counts here.
    return bool(_TROUBLE.search(_OVER.sub("", text.lower())))


def claims_in(message: Step) -> Iterator[Claim]:
    for sentence in _statements(message.text):
        words = sentence.lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
        words = _WHOLE_SUITE.sub("the test suite", words)
        words = _CODE.sub("<code>", _DECORATION.sub(_kept_code, words)).strip()
        if _HEDGE.search(words):
            continue
        if _TESTS_PASS.search(words):
            yield Claim("tests-pass", message.number, sentence, _scope(words, sentence))
        if _ADDED_TESTS.search(words):
            yield Claim("added-tests", message.number, sentence)
        if _FIXED.search(words):
            yield Claim("fixed", message.number, sentence)


def _statements(text: str) -> Iterator[str]:
    """Its sentences, less what is quoted and the items of a plan."""
    is_plan = False
    for line in _QUOTED.sub("`...`", text).splitlines():
        if line.strip() and not _LIST_ITEM.match(line):
            is_plan = bool(_PLAN.search(line[-200:]))
        if not is_plan:
            yield from (sentence.strip() for sentence in _SENTENCE_END.split(line) if len(sentence) < 1000)


def _kept_code(decoration: re.Match[str]) -> str:
    """A sentence may open with a quotation, whose mark is no bullet."""
    return decoration[0][-1] if decoration[0][-1] in "`'" else ""


def _scope(words: str, sentence: str) -> Scope:
    sweeping = _SWEEPING.search(words)
    is_a_count = re.match(r"\W*\d+ [a-z]", sentence)  # "62 tests passed" leaves the others open.
    if not sweeping or is_a_count or _NARROWED.search(_ADDED_TESTS.sub("", words) if "all" in words else words):
        return "some"
    return "existing" if sweeping["old"] else "all"
