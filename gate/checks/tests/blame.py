"""Keeps the gate from blaming a change for a failure that the machine's set-up or the base explains."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from gate.checks.context import RunContext
from gate.core.errors import CannotVerify
from gate.core.findings import Finding
from gate.core.policy import POLICY_FILE
from gate.core.rules import BUILT_IN_RULES
from gate.core.text import decode
from gate.projects.diagnosis import Sign, diagnose, needs_ignored
from gate.projects.results import Selection, SuiteResult, SuiteRun, TestResult, file_of
from gate.projects.triage import Cause
from gate.repo.changes import tree_of
from gate.system.git import Repository

_MOST_FAILURES = 50
_OF_ONE_TEST = ("test-failed", "test-already-failing")
_OF_THE_SUITE = ("collection-error", "suite-failed", "no-runner")
_OTHER_DEPENDENCIES = (
    "The change has other dependencies than the base, so look there first. "
    "With `allow_downloads = true` under [tests], the gate can try the base with its own."
)
_OLD_FAILURE = (
    "It fails on the base too, so this change is not the cause. Fix the base first; or, if the project is tested "
    f'in another way, put that in `command = "..."` under [tests] in {POLICY_FILE}.'
)


def place_blame(context: RunContext, run: SuiteRun, causes: dict[str, Cause], findings: list[Finding]) -> list[Finding]:
    """The findings, with one obstacle in place of all that a missing service, package, file or variable explains."""
    blame = _Blame(context, run, causes)
    kept = []
    obstacles: dict[Sign, Finding] = {}
    for finding in findings:
        # A failure that the policy or a waiver tolerates stays as it is.
        blocks = context.effective.grade(finding, BUILT_IN_RULES["tests"]).severity == "error"
        sign = blame.sign_for(finding) if blocks else None
        if sign:
            obstacles.setdefault(sign, _as_obstacle(finding, sign))
        elif blocks and blame.is_old_failure(finding):
            kept.append(replace(finding, next_step=_OLD_FAILURE))
        elif blocks and blame.may_come_from_dependencies(finding):
            kept.append(replace(finding, next_step=_OTHER_DEPENDENCIES))
        else:
            kept.append(finding)
    return [*kept, *obstacles.values()]


def _as_obstacle(finding: Finding, sign: Sign) -> Finding:
    rule = finding.rule if finding.is_obstacle else "not-set-up"
    message = f"{sign.cause}\n{finding.message}"
    return replace(Finding.of(rule, message, sign.next_step, path=finding.path, line=finding.line), log=finding.log)


class _Blame:
    def __init__(self, context: RunContext, run: SuiteRun, causes: dict[str, Cause]) -> None:
        self._runner = context.suites
        self._project = context.commands.project(run.suite)
        self._run = run
        self._causes = causes
        self._result = run.result or SuiteResult()

    def sign_for(self, finding: Finding) -> Sign | None:
        if finding.rule in _OF_THE_SUITE:
            text = self._run.recent_output
            if finding.rule == "collection-error" and finding.path:
                text = _with_source(self._runner.repo, self._runner.change.tree, finding)
            sign = diagnose(text, self._project)
            return sign if sign and self._holds_on_the_base(sign) else None
        if finding.rule not in _OF_ONE_TEST:
            return None

        cause = self._cause_of(finding)
        sign = diagnose(finding.message, self._project)
        if sign is None and cause == "already failing":
            return self._broken_wrapper() or self._needs_ignored_files
        if sign is None:
            return None
        if cause is None:
            return sign if self._holds_on_the_base(sign) else None
        return sign if cause == "already failing" or (cause == "new test" and sign.is_conclusive) else None

    def may_come_from_dependencies(self, finding: Finding) -> bool:
        """Where the base could not be run, for want of the packages that it had."""
        if finding.rule != "test-failed" or self._cause_of(finding):
            return False
        try:
            self._runner.project(self._run.suite, self._runner.change.before)
        except CannotVerify as error:
            return error.rule == "wrong-dependencies"
        return False

    def is_old_failure(self, finding: Finding) -> bool:
        """A person chose the policy's command, and a whole second run of it would only change some words."""
        if finding.rule not in _OF_THE_SUITE or finding.is_obstacle or self._run.suite.ecosystem.is_opaque:
            return False
        base = self._base
        if base is None:
            return False
        old_errors = (base.result or SuiteResult()).collection_errors.values()
        if self._result.collection_errors:
            return any(error.message in finding.message for error in old_errors)
        return base.fails_outside_tests and _last_words(base) == _last_words(self._run)

    def _broken_wrapper(self) -> Sign | None:
        """The plain runner lacks whatever the wrapper would have set up, so its old failures prove nothing."""
        broken = self._runner.broken_wrappers.get(self._run.suite)
        if broken is None:
            return None
        cause = f"`{broken.runner.display}` does not work here, and without it some tests fail on the base too."
        next_step = f"Fix what {broken.log} reports, or put the right command in `tests.command`."
        return Sign(f"{cause}\n{broken.excerpt}", next_step)

    @cached_property
    def _needs_ignored_files(self) -> Sign | None:
        """A test that fails on both sides may pass for the user, who has ignored files that the gate holds back."""
        withheld = self._project.machine.ignored.withheld
        old_failures = [name for name, cause in self._causes.items() if cause == "already failing"]
        if not withheld:
            return None
        with suppress(CannotVerify):
            result = self._runner.run_with_ignored_files(self._run.suite, Selection.of(old_failures)).result
            if result and all(result.outcome(name) == "passed" for name in old_failures):
                return needs_ignored(withheld)
        return None

    def _cause_of(self, finding: Finding) -> Cause | None:
        named = [name for name in self._causes if finding.message.startswith((f"{name} (", f"{name}\n"))]
        return self._causes[named[0]] if named else None

    def _holds_on_the_base(self, sign: Sign) -> bool:
        base = self._base
        if base is None:
            return sign.is_conclusive
        result = base.result or SuiteResult()
        failures = [*result.collection_errors.values(), *result.with_outcome("failed")]
        tree = tree_of(self._runner.repo, self._runner.change.before)
        texts = [_with_source(self._runner.repo, tree, failure) for failure in failures[:_MOST_FAILURES]]
        if base.status and not failures:
            texts = [base.recent_output]
        return any(diagnose(text, self._project) == sign for text in texts)

    @cached_property
    def _base(self) -> SuiteRun | None:
        runner, run = self._runner, self._run
        tree = tree_of(runner.repo, runner.change.before)
        files = tuple(sorted({file_of(name) for name in self._result.collection_errors}))
        can_choose = run.suite.ecosystem.runs_chosen_files and all(file in runner.repo.entries(tree) for file in files)
        if not files or not can_choose or self._result.with_outcome("failed") or tree == runner.change.tree:
            return runner.on_base(run)
        with suppress(CannotVerify):
            return runner.run(run.suite, tree, Selection(files), "tests-on-base")
        return None


def _with_source(repo: Repository, tree: str, failure: Finding | TestResult) -> str:
    """Its message, below the line at which it arose. A KeyError alone does not say that it is about a variable."""
    if failure.path is None or failure.line is None:
        return failure.message
    lines = decode(repo.read_file(tree, failure.path) or b"").split("\n")
    return "\n".join([*lines[failure.line - 1 : failure.line], failure.message])


def _last_words(run: SuiteRun) -> list[str]:
    """The end of its output, without the paths and figures that differ between two runs of one failure."""
    words = run.excerpt.replace(str(run.folder), "").split()
    return [word for word in words if word.strip(".,:").isalpha()]
