"""What the checks of one run share. The costly parts are made on first use, so a cached run pays for none."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from gate.core.change import Change
from gate.core.policy import Policy
from gate.core.run import Origin
from gate.core.task import Task
from gate.core.transcript import AUTO, Transcript
from gate.projects.command_runner import CommandRunner, Output
from gate.projects.suite_runner import SuiteRunner
from gate.repo.changes import tree_of
from gate.repo.policy.effective import EffectivePolicy
from gate.results.archive.cache import Cache
from gate.results.archive.evidence import Evidence
from gate.system.environment import secret_values
from gate.system.git import Repository
from gate.system.progress import Progress

if TYPE_CHECKING:
    from gate.checks.behaviour.plan import Plan
    from gate.checks.changed_lines import ChangedLines
    from gate.checks.critic.reading import Reading
    from gate.secrets.redaction import Redactor
    from gate.secrets.scan import Scan


class Chosen(NamedTuple):
    """What `--only` and `--skip` name."""

    only: tuple[str, ...]
    skip: tuple[str, ...]

    def includes(self, check: str) -> bool:
        return check not in self.skip and (not self.only or check in self.only)


@dataclass(frozen=True)
class RunContext:
    repo: Repository
    change: Change
    effective: EffectivePolicy
    chosen: Chosen
    trajectory: Path | Transcript | None
    temp: Path
    evidence: Evidence
    progress: Progress
    origin: Origin = field(default_factory=Origin)
    earlier_edits: frozenset[str] = frozenset()
    """The files that had been edited before the task was given, where the caller knows."""
    is_confined: bool = False
    """The gate itself runs in a sandbox with no network and no secret."""
    fail_fast: bool = False
    """Stop as soon as a block is certain."""
    quick: bool = False
    """Run only the tests that the change can affect. Such a run verifies nothing."""
    is_detached: bool = False
    """It runs in the background, while the working tree is being edited."""
    cache: Cache | None = None
    """Where the suites' passes are kept from run to run."""

    @property
    def policy(self) -> Policy:
        return self.effective.policy

    @cached_property
    def tree_before(self) -> str:
        return tree_of(self.repo, self.change.before)

    @cached_property
    def commands(self) -> CommandRunner:
        """The engine opens it with `with`."""
        output = Output(self.temp, self.evidence, self.progress, lambda: self.redactor)
        policy, virtualenv = self.policy.tests, self.effective.clone.virtualenv
        return CommandRunner(self.repo, self.change, policy, virtualenv, output, is_detached=self.is_detached)

    @cached_property
    def suites(self) -> SuiteRunner:
        return SuiteRunner(self.commands, None if self.quick else self.cache, self.policy)

    @cached_property
    def transcript(self) -> Transcript | None:
        if isinstance(self.trajectory, Transcript):
            return self.trajectory
        if self.trajectory and self.trajectory != AUTO:
            return Transcript(self.trajectory)
        should_look = self.trajectory == AUTO or self.policy.critic.find
        if not should_look or not self.chosen.includes("critic"):
            return None
        from gate.critic.scoring.discovery import find_for_change

        return find_for_change(self.repo, self.change)

    @cached_property
    def reading(self) -> "Reading":
        """Only for a run that has a transcript. The others should not pay for the import."""
        from gate.checks.critic.reading import read

        assert self.transcript is not None
        return read(self, self.transcript)

    @cached_property
    def task(self) -> Task:
        from gate.checks.tasks import find_task

        return find_task(self)

    @cached_property
    def secret_scan(self) -> "Scan":
        from gate.secrets.scan import scan_change

        return scan_change(self.repo, self.change, self.policy.secrets)

    @cached_property
    def redactor(self) -> "Redactor":
        """Knows the change's secrets even when their check is skipped, since the patch is stored all the same."""
        from gate.secrets.env_files import env_file_values
        from gate.secrets.redaction import Redactor

        borrowed = self.commands.ignored.borrowed
        values = secret_values(self.policy.tests.env) | self.secret_scan.values
        values |= env_file_values(self.repo, self.change, borrowed)
        return Redactor(values, self.policy.secrets.rules)

    @cached_property
    def changed_lines(self) -> "ChangedLines":
        from gate.checks.changed_lines import ChangedLines

        return ChangedLines(self)

    @cached_property
    def behaviour(self) -> "Plan":
        from gate.checks.behaviour.plan import Plan

        return Plan(self)
