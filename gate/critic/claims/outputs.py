"""What the output of a run shows."""

import re

from gate.core.regex import regex

# The summaries of pytest, jest, vitest, mocha, cargo, unittest, go, rspec and maven.
_FAILED = regex(
    r"^(?:[= ]*|Tests:? +|test result: FAILED\. |tests finished: )(?:\d+ \w+[,;] ){0,5}[1-9]\d* (?:failed|failing)\b.*"
    r"|^FAILED \(.*(?<!expected )failures=.*|^--- FAIL.*|^\d+ examples?, [1-9]\d* failures?.*"
    r"|^(?:\[ERROR\] )?Tests run: \d+, Failures: [1-9].*",
    re.MULTILINE,
)
_ERRORS = regex(r"^[= ]*(?:\d+ \w+, ){0,5}[1-9]\d* errors? in\b.*|^FAILED\b.*|^FAIL\b.*", re.MULTILINE)
_PASSED = regex(r"^(?:[= ]*|Tests:? +)[1-9]\d* passed\b(?!.*\b(?:failed|errors?)\b)|^OK\b", re.MULTILINE)
_GOOD_NEWS = regex(r"\b(?:pass(?:ed|es|ing)?|ok|success\w*)\b|[\u2713\u2705]", re.IGNORECASE)
_EXCEPTION = regex(r"^[\w.]*(?:Error|Exception)\b.*", re.MULTILINE)
_NOT_STARTED = regex(r"^.{0,200}(?:No module named|not found|no tests ran).*", re.MULTILINE)


def failed_tests(output: str) -> str:
    """The runner's own line that says that tests ran and failed. Empty if a passing run follows it."""
    return _last_unless_passed(_FAILED, output)


def failing_line(output: str) -> str:
    """The line that says best why a run did not pass. Empty if there is none."""
    lines = (_last_unless_passed(pattern, output) for pattern in (_FAILED, _ERRORS, _EXCEPTION, _NOT_STARTED))
    return next(filter(None, lines), "")


def reports_a_pass(output: str) -> bool:
    return bool(_GOOD_NEWS.search(output))


def _last_unless_passed(pattern: re.Pattern[str], output: str) -> str:
    matches = list(pattern.finditer(output))
    if not matches or _PASSED.search(output, matches[-1].end()):
        return ""
    return matches[-1][0].strip("= \r")
