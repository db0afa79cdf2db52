"""The code before and after a change, each in the sandbox. Nothing is set up until it is needed."""

from functools import cached_property
from typing import NamedTuple

from gate.checks.context import RunContext
from gate.projects.protocol import Suite
from gate.projects.sandboxed import SandboxedTree
from gate.repo.changes import tree_of
from gate.system.sandbox import Sandbox, find_host_sandbox
from gate.system.sandbox.unconfined import Unconfined

NO_SANDBOX = "there is no sandbox to run code in: on Linux, install bubblewrap; elsewhere, run this check in CI"


class Pair(NamedTuple):
    before: SandboxedTree
    after: SandboxedTree


class Sides:
    def __init__(self, context: RunContext) -> None:
        self._context = context
        self._pairs: dict[Suite, Pair] = {}

    @cached_property
    def sandbox(self) -> Sandbox | None:
        # Root cannot start one bubblewrap inside another.
        return Unconfined() if self._context.is_confined else find_host_sandbox()

    def of(self, suite: Suite) -> Pair:
        """Raises `CannotVerify` if a side's dependencies cannot be had.

        Where there is no `sandbox`, nothing confines these. A task's code must then not run.
        """
        if suite not in self._pairs:
            context = self._context
            trees = tree_of(context.repo, context.change.before), context.change.tree
            self._pairs[suite] = Pair(*(self.side(suite, tree) for tree in trees))
        return self._pairs[suite]

    def side(self, suite: Suite, tree: str) -> SandboxedTree:
        """Any tree, in a checkout of its own."""
        project = self._context.suites.project(suite, tree)
        workspace = self._context.commands.scratch_checkout(tree, "for the sandbox")
        return SandboxedTree(project, suite, workspace, self.sandbox or Unconfined())
