"""What merged pull requests brought in, by radon, bandit and ruff."""

from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from gate.pull_requests.metrics.figures import Figure, Row
from gate.pull_requests.metrics.flow import by_review
from gate.pull_requests.metrics.histories import History
from gate.pull_requests.shared.new_lints import Linted, new_lints
from gate.system.files import remove_tree
from gate.system.git import Repository

_COMPLEX_ABOVE = 10
_KINDS = {
    "radon": ("complexity", "Complex functions", f"Functions that passed a cyclomatic complexity of {_COMPLEX_ABOVE}"),
    "bandit": ("security", "Security findings", "New findings of medium or high severity, outside tests"),
    "ruff": ("lint", "Lint findings", "New findings under the project's settings, or else its rules for defects"),
}


def quality(repo: Repository, histories: Sequence[History], temp: Path, notices: list[str]) -> Iterator[Figure]:
    def lint(history: History) -> Linted:
        assert history.change is not None
        folder = temp / str(history.pull.number)
        try:
            return new_lints(repo, history.change, history.diff, folder, _COMPLEX_ABOVE)
        finally:
            remove_tree(folder)

    merged = [each for each in histories if each.pull.merged and _python_lines(each)]
    with ThreadPoolExecutor(2) as pool:
        linted = dict(zip((each.pull.number for each in merged), pool.map(lint, merged), strict=True))
    if missing := {tool for each in linted.values() for tool in each.missing}:
        notices.append(f"Not installed: {', '.join(sorted(missing))}. Install verify-gate's extra `review`.")
    for tool, (name, title, what) in _KINDS.items():
        rows = []
        for group, members in by_review([each for each in merged if tool in linted[each.pull.number].ran]):
            found = Counter(lint.tool for each in members for lint in linted[each.pull.number].new)[tool]
            lines = sum(map(_python_lines, members))
            note = f"{found:,} in {lines:,} lines" if lines else ""
            rows.append(Row(group, 1000 * found / lines if lines else None, len(members), note=note))
        definition = f"{what}, by {tool}, for each 1,000 lines of Python that merged pull requests added."
        yield Figure(name, title, definition, "per 1,000 lines", "pull requests", rows)


def _python_lines(history: History) -> int:
    return sum(len(file.added) for path, file in history.diff.items() if path.endswith(".py"))
