"""The issues that a pull request names. Those that it closes say what it is for."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress

from gate.core.regex import regex
from gate.core.task import LONGEST_TASK
from gate.forges.protocol import Forge, ForgeError, Issue, PullRequest

IssueReader = Callable[[int], Issue | None]

_MOST_ISSUES = 3
# The gate's report ends the body of a pull request that it opens. Its examples are no part of the task.
_OWN_REPORT = "\n## verify-gate: "
_CLOSES = r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s{1,8}"
_NOT_WHOLLY = regex(r"(?i)(?:\bnot|n't|\bnever|\bpart(?:ial)?ly|\bmay|\bmight) (?:\w+ )?$")
_IN_PART = regex(r"(?i)[ ,(]{1,3}(?:only )?(?:in part|part(?:ial)?ly)\b")
# A template's comment often has "Fixes #123" as a sample.
_COMMENT = regex(r"(?s)<!--.*?(?:-->|$)")


def description_of(pull: PullRequest) -> str:
    return f"{pull.title}\n\n{pull.body}"


def closed_numbers(description: str, repository: str) -> list[int]:
    text = _COMMENT.sub("", description)
    numbers = []
    for found in re.finditer(_CLOSES + _reference(repository), text, re.IGNORECASE):
        lead = text[max(found.start() - 40, 0) : found.start()]
        if not (_NOT_WHOLLY.search(lead) or _IN_PART.match(text, found.end())):
            numbers.append(int(found[1]))
    return numbers


def linked_issues(forge: Forge, pull: PullRequest) -> list[Issue]:
    """All that it names in this repository: first those that it closes."""
    text, repository = description_of(pull), forge.location.repository
    named = map(int, re.findall(_reference(repository), text))
    numbers = [*closed_numbers(text, repository), *named]
    return _read(forge.issue, (number for number in numbers if number != pull.number))


def task_of(forge: Forge, pull: PullRequest) -> str:
    """The description, and the issues that it closes. Anyone may have written them."""
    return with_closed_issues(description_of(pull), forge.location.repository, forge.issue)


def with_closed_issues(description: str, repository: str, read_issue: IssueReader) -> str:
    return joined(description, _read(read_issue, closed_numbers(description, repository)))


def joined(description: str, issues: list[Issue]) -> str:
    texts = [description.partition(_OWN_REPORT)[0], *(f"{issue.title}\n\n{issue.body}" for issue in issues)]
    if not issues or sum(len(text) + 2 for text in texts) <= LONGEST_TASK:
        return "\n\n".join(texts)
    return "\n\n".join(_shortened(text, LONGEST_TASK // len(texts) - 10) for text in texts)


def _shortened(text: str, room: int) -> str:
    """To whole lines, so that no secret is cut in two. An open fence would make code of the next text."""
    if len(text) <= room:
        return text
    kept = text[:room].rpartition("\n")[0]
    return f"{kept}\n```" if kept.count("```") % 2 else kept


def _reference(repository: str) -> str:
    name = rf"(?:https?://[^\s/]{{1,200}}/)?(?<![\w-]){re.escape(repository)}"
    return rf"(?:(?<![\w/&])#|{name}(?:/issues/|#))(\d{{1,9}})\b"


def _read(read_issue: IssueReader, numbers: Iterable[int]) -> list[Issue]:
    issues = []
    for number in list(dict.fromkeys(numbers))[:_MOST_ISSUES]:
        with suppress(ForgeError):  # A token may be allowed pull requests and not issues.
            if issue := read_issue(number):
                issues.append(issue)
    return issues
