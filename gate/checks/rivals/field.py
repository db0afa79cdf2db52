"""The attempts that are compared, as trees."""

from collections.abc import Sequence

from gate.checks.context import RunContext
from gate.core.findings import Example
from gate.core.run import Run
from gate.projects import ECOSYSTEMS
from gate.projects.layout import Layout
from gate.projects.protocol import Suite
from gate.repo.changes import tree_of
from gate.repo.trees import Edits, compose


class Field:
    def __init__(self, context: RunContext, runs: Sequence[Run]) -> None:
        """Each run has a tree. The unfixed code is that before the context's own change."""
        self._context = context
        self.runs = runs
        self.base = context.tree_before
        self.trees = [run.tree or self.base for run in runs]
        """One for each attempt. Attempts that are the same have one tree, which is run once."""

    def layout(self, suite: Suite, attempt: int) -> Layout:
        """That attempt's own change, from wherever it left the target branch."""
        repo, start = self._context.repo, self.runs[attempt].diff_start
        return Layout(ECOSYSTEMS, suite, repo, (tree_of(repo, start) if start else self.base, self.trees[attempt]))

    def joint_layout(self, suite: Suite) -> Layout:
        """With the files of all the attempts, so that a name in an example means the same on each. It is never run."""
        repo, joint = self._context.repo, self.base
        for tree in sorted(set(self.trees)):
            entries = repo.entries(tree)
            changed = [file.path for file in repo.diff(self.base, tree)]
            joint = self.edited(joint, {path: entries[path] for path in changed if path in entries})
        return Layout(ECOSYSTEMS, suite, repo, (self.base, joint))

    def edited(self, tree: str, edits: Edits) -> str:
        return compose(self._context.repo, tree, edits, self._context.temp)

    def nearby_inputs(self) -> list[Example]:
        """Those on which some attempt differs from the base. Their order does not depend on that of the attempts."""
        # A finding about the task's example has no path.
        found = (finding.example for run in self.runs for finding in run.examples if finding.path)
        by_code = {example.code: example for example in found if example}
        return [by_code[code] for code in sorted(by_code, key=lambda code: (len(code), code))]
