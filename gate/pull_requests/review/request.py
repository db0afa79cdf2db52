"""One review from start to finish: find the change, run the gate on it, examine it, and post the result."""

from dataclasses import dataclass, replace
from pathlib import Path

from gate.core.change import Change
from gate.core.errors import UsageError
from gate.core.run import Origin, Run
from gate.engine.verify import Options, verify
from gate.forges.linked_issues import task_of
from gate.pull_requests.review.examination import examine
from gate.pull_requests.review.ledger import Ledger, read_ledger
from gate.pull_requests.review.publishing import add_check_results, publish
from gate.pull_requests.review.remarks import Outcome
from gate.pull_requests.review.reviewer_choice import ReviewerChoice
from gate.pull_requests.review.sarif import read_sarif
from gate.pull_requests.review.subject import Subject, is_made_here
from gate.pull_requests.review.tools import STATIC_CHECKS
from gate.pull_requests.shared.safeguards import safeguards_for
from gate.pull_requests.shared.targets import BranchTarget, PullTarget
from gate.repo.diff import read_diff
from gate.repo.pulls import pull_change, why_untrusted
from gate.repo.snapshot import scratch_space
from gate.results.archive.store import read_run
from gate.system.git import Repository

_MOST_COMMIT_MESSAGES = 50


@dataclass(frozen=True)
class ReviewRequest:
    target: BranchTarget | PullTarget
    reviewer: ReviewerChoice
    is_trusted: bool = False
    """A maintainer has vouched for the author, whose code may then run in the sandbox."""
    runs_tests: bool | None = None
    """Outside any sandbox. None runs them only for commits that were made in this clone."""
    gate_run: Path | None = None
    """The run.json of a gate that has judged this tree."""
    sarif_files: tuple[Path, ...] = ()
    posts: bool = True


def run_review(repo: Repository, request: ReviewRequest) -> Outcome:
    request.reviewer.prepare()
    sarif_logs = list(map(read_sarif, request.sarif_files))
    if isinstance(request.target, PullTarget):
        return _review_pull(repo, request.target, request, sarif_logs)
    return _review_branch(repo, request.target, request, sarif_logs)


def _review_branch(repo: Repository, target: BranchTarget, request: ReviewRequest, sarif_logs: list[object]) -> Outcome:
    with scratch_space(repo) as temp:
        change = target._replace(head=target.head or None).change(repo, temp)
        is_own = is_made_here(repo, change.commits)
        distrust = None
        if not (is_own or request.is_trusted or request.runs_tests):
            distrust = "its commits were not made in this clone (see --trust)"
        runs_tests = request.runs_tests
        if runs_tests is None:
            runs_tests = is_own and not request.gate_run
        subject = _subject(repo, change, temp, _commit_messages(repo, change), distrust)
        gate_runs = _gate_runs(subject, request.gate_run, None, runs_tests=runs_tests)
        outcome = examine(subject, gate_runs, sarif_logs, request.reviewer.reviewer_for, Ledger())
    if not runs_tests and not request.gate_run:
        outcome.doubts.append("The tests were not run. --tests runs them, and --gate takes a run's result.")
    return outcome


def _review_pull(repo: Repository, target: PullTarget, request: ReviewRequest, sarif_logs: list[object]) -> Outcome:
    forge, pull = target.open(repo)
    change = pull_change(repo, forge, pull)
    ledger = read_ledger(repo, forge, pull)
    distrust = why_untrusted(forge, pull, is_vouched_for=request.is_trusted)
    if request.runs_tests and distrust:
        raise UsageError(f"--tests would run this pull request's code, and {distrust}.", "Drop --tests.")
    with scratch_space(repo) as temp:
        subject = _subject(repo, change, temp, task_of(forge, pull), distrust)
        # The forge's token is at hand here, so the tests are left to CI unless they were asked for.
        gate_runs = _gate_runs(subject, request.gate_run, subject.description, runs_tests=bool(request.runs_tests))
        outcome = examine(subject, gate_runs, sarif_logs, request.reviewer.reviewer_for, ledger)
        add_check_results(forge, pull, outcome)
        if request.posts:
            publish(forge, pull, subject, ledger, outcome)
    return outcome


def _commit_messages(repo: Repository, change: Change) -> str:
    if not change.commits:
        return ""
    return repo.text("log", "--no-walk=unsorted", "--format=%B", *change.commits[-_MOST_COMMIT_MESSAGES:])


def _subject(repo: Repository, change: Change, temp: Path, description: str, distrust: str | None) -> Subject:
    diff = read_diff(repo, change.start, change.tree)
    return Subject(repo, change, diff, safeguards_for(repo, change), temp, description, distrust)


def _gate_runs(subject: Subject, given_file: Path | None, description: str | None, *, runs_tests: bool) -> list[Run]:
    """The given run, if there is one, and a run of our own for the checks that it lacks."""
    given = _read_run(given_file, subject.change.tree) if given_file else None
    options = Options(only=() if runs_tests else STATIC_CHECKS, origin=Origin(description=description))
    own = verify(subject.repo, lambda _: subject.change, options)
    if given is None:
        return [own]
    if given.base != own.base:
        return [given, own]
    # The given run may have had waivers that ours cannot see, so its checks take the place of ours.
    judged = {check.name for check in given.checks if check.ran}
    remaining = tuple(check for check in own.checks if check.name not in judged)
    return [given, replace(own, checks=remaining)]


def _read_run(file: Path, tree: str) -> Run:
    try:
        run = read_run((file / "run.json" if file.is_dir() else file).read_bytes())
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot read the run {file}: {error}.", "Pass what `run --format json` printed.") from None
    if run.tree != tree:
        raise UsageError(f"{file} judged another tree than {tree[:7]}.", "Run the gate on this head, with --head.")
    return run
