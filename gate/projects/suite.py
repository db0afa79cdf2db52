"""One run of a suite in a workspace."""

import json
import os
import shlex
from collections.abc import Mapping
from pathlib import Path

from gate.core.errors import CannotVerify
from gate.core.policy import SuitePolicy
from gate.projects.python.detect import INJECTED, Runner
from gate.projects.python.events import LiveCount, read_events
from gate.projects.results import Selection, SuiteResult, Watch
from gate.projects.toolchains import toolchain_of
from gate.projects.toolchains.discovery import NativeSuite
from gate.projects.toolchains.site import Site
from gate.repo.workspace import Workspace


class SuiteRun:
    """Prepares the command and its variables, and afterwards reads whichever report the runner gives."""

    def __init__(
        self,
        runner: Runner,
        suite: SuitePolicy,
        workspace: Workspace,
        env: Mapping[str, str],
        selection: Selection | None,
        watch: Watch | None,
    ) -> None:
        self._runner = runner
        self._workspace = workspace
        self.folder = workspace.folder / suite.folder
        name = workspace.temp / f"suite-{os.urandom(3).hex()}"
        self._events = name.with_suffix(".jsonl")
        self._own_junit = name.with_suffix(".xml") if "{junit}" in runner.display else None
        self._junit_pattern = suite.junit
        self._stale = {report: _stamp(report) for report in self._reports()}
        self.live_count = LiveCount(self._events)
        self.command = [word.replace("{junit}", shlex.quote(str(self._own_junit))) for word in runner.command]
        self.env = dict(env)
        self._site = None
        if isinstance(suite, NativeSuite):
            report = name.with_suffix(".report")
            self._site = Site(suite, workspace.repo, workspace.tree, workspace.folder, env, report, selection)
            toolchain_of(suite).require(self._site)
            self.command, variables = toolchain_of(suite).prepare(self._site)
            self.env |= variables
        elif runner.kind != "command":
            orders = {
                "events": str(self._events),
                "top": str(workspace.folder),
                "selection": selection and vars(selection),
                "watch": watch and watch._asdict(),
            }
            name.with_suffix(".json").write_text(json.dumps(orders))
            self.env["VERIFY_GATE_ORDERS"] = str(name.with_suffix(".json"))
        if runner.kind == "pytest":
            self.env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(INJECTED), env.get("PYTHONPATH")]))
            self.env["PYTEST_PLUGINS"] = ",".join(filter(None, ["verify_gate_probe", env.get("PYTEST_PLUGINS")]))

    def result(self) -> SuiteResult | None:
        """None for a command that promises no report."""
        folder = self._workspace.folder
        if self._site:
            return toolchain_of(self._site.suite).read(self._site)
        if self._runner.kind != "command":
            return read_events(self._events, folder)
        if not (self._own_junit or self._junit_pattern):
            return None
        from gate.projects.junit import read_junit

        fresh = [report for report in self._reports() if self._stale.get(report) != _stamp(report)]
        if not fresh:
            raise CannotVerify(
                f"The test command wrote no JUnit report to {self._junit_pattern or '{junit}'}.",
                "Check the command's report option against `tests.junit`.",
            )
        return read_junit(fresh, folder, self._workspace.repo.entries(self._workspace.tree))

    def _reports(self) -> list[Path]:
        if self._own_junit:
            return [self._own_junit] if self._own_junit.is_file() else []
        return sorted(self.folder.glob(self._junit_pattern)) if self._junit_pattern else []


def _stamp(report: Path) -> int:
    return report.stat().st_ctime_ns
