"""Why a test fails, as far as its message says. The patterns cover the runners of every language."""

from gate.checks.integrity.facts import Cause
from gate.core.regex import regex
from gate.projects.results import TestResult

# A test that could not reach a file, a server or a program is mended by a mock or by other inputs.
_SURROUNDINGS = regex(
    r"\b(?:OS|IO|FileNotFound|FileExists|Permission|Connect\w*|Timeout|URL|HTTP|SSL\w*|Operational|Proxy)Error\b"
    r"|gaierror|urlopen error|\b(?:ECONN\w+|ENOTFOUND|EAI_AGAIN|ENOENT|EACCES|ETIMEDOUT|EADDRINUSE|ENETUNREACH)\b"
    r"|fetch failed|\bdial tcp\b|\bjava\.net\.\w+Exception|\b(?:NoSuchFile|FileNotFound)Exception"
    r"|(?i:connection refused|no such (?:host|file)|name resolution|name or service not known|network is unreachable)"
)
# The test itself is out of date: it is not the code's answer that it fails on.
_STALE = regex(
    r"\b(?:Import|ModuleNotFound|Name|Reference|NoSuchMethod|NoClassDefFound)Error\b|TypeError: .*argument"
    r"|(?:module|type object) '.*' has no attribute|does not have the attribute|fixture '\w+' not found"
    r"|is not a (?:function|constructor)|Cannot find module"
    r"|export is defined on the|does not exist in the provided object"
)
# Raised by the test's own line, this is a misspelt or renamed method. From the code, or on None, it is an answer.
_NO_SUCH_METHOD = regex(r"AttributeError: '(?!NoneType|str|int|list|dict|tuple)\w+' object has no attribute")


def cause_of(failure: TestResult, *, arose_in_test: bool) -> Cause:
    if failure.is_warning:
        return "warning"
    # The first line quotes the source, which may name the very error that the test expects.
    said = failure.message.partition("\n")[2] or failure.message
    if _SURROUNDINGS.search(said):
        return "surroundings"
    if said.lstrip().startswith(("AssertionError", "assert ")):
        return "answer"  # Whatever the values that it quotes may say.
    if _STALE.search(said) or (arose_in_test and _NO_SUCH_METHOD.search(said)):
        return "stale"
    return "answer"
