"""What a check is given. The costly parts are made on first use, so that a cached run pays for none of them."""

from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from gate.core.change import Change
from gate.core.findings import Finding
from gate.core.policy import Policy
from gate.core.run import Opinion
from gate.core.trajectory import AUTO, Transcript
from gate.projects.bench import Bench
from gate.repo.policy.effective import EffectivePolicy
from gate.results.archive.evidence import Evidence
from gate.system.environment import secret_values
from gate.system.git import Repository
from gate.system.progress import Progress

if TYPE_CHECKING:
    from gate.checks.coverage.changed_lines import ChangedLines
    from gate.projects.results import Watch
    from gate.projects.trials import Lab
    from gate.secrets.redaction import Redactor
    from gate.secrets.scan import Scan


@dataclass
class Context:
    repo: Repository
    change: Change
    effective: EffectivePolicy
    trajectory: Path | Transcript | None
    temp: Path
    evidence: Evidence
    progress: Progress
    cleanup: ExitStack
    asked_for: tuple[str, ...] = ()
    """The checks that --only names."""
    left_out: frozenset[str] = frozenset()
    opinion: Opinion | None = None
    """Set by the critic."""

    @property
    def policy(self) -> Policy:
        return self.effective.policy

    @cached_property
    def transcript(self) -> Transcript | None:
        if isinstance(self.trajectory, Transcript):
            return self.trajectory
        if self.trajectory and self.trajectory != AUTO:
            return Transcript(self.trajectory)
        if not (self.trajectory or self.policy.critic.find) or "critic" in self.left_out:
            return None
        from gate.critic.scoring.discovery import find_for_change

        return find_for_change(self.repo, self.change)

    @cached_property
    def secret_scan(self) -> "Scan":
        from gate.secrets.scan import scan_change

        return scan_change(self.repo, self.change, self.policy.secrets)

    @cached_property
    def redactor(self) -> "Redactor":
        """Knows the change's secrets even when their check is skipped, since the patch is stored all the same."""
        from gate.secrets.env_files import env_file_values
        from gate.secrets.redaction import Redactor

        borrowed = self.bench.ignored.borrowed if self.policy.tests.borrow else []
        from_files = env_file_values(self.repo, self.change, borrowed)
        return Redactor(
            secret_values(self.policy.tests.env) | self.secret_scan.values | from_files, self.policy.secrets.rules
        )

    @cached_property
    def bench(self) -> Bench:
        return Bench(
            repo=self.repo,
            change=self.change,
            policy=self.policy.tests,
            installed_in=self.effective.clone.virtualenv,
            temp=self.temp,
            evidence=self.evidence,
            redactor=lambda: self.redactor,
            progress=self.progress,
            cleanup=self.cleanup,
        )

    @cached_property
    def lab(self) -> "Lab":
        from gate.projects.trials import Lab

        return Lab(self.bench, self._lines_to_watch)

    @cached_property
    def changed_lines(self) -> "ChangedLines":
        from gate.checks.coverage.changed_lines import ChangedLines

        return ChangedLines(self.lab, self.policy.coverage)

    @property
    def wants_mutation(self) -> bool:
        return "mutation" not in self.left_out and (self.policy.mutation.enabled or "mutation" in self.asked_for)

    def _lines_to_watch(self) -> "Watch":
        from gate.projects.results import Watch

        wanted = self.wants_mutation or (self.policy.coverage.enabled and "coverage" not in self.left_out)
        return Watch(self.changed_lines.statements if wanted else {}, per_test=self.wants_mutation)

    def close_lab(self) -> list[Finding]:
        return self.lab.close() if "lab" in vars(self) else []
