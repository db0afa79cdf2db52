"""One QA run from start to finish: decide whether the code may run, try it, and deliver the record."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from gate.core.change import Change
from gate.core.errors import GateError, UsageError
from gate.forges.protocol import PullRequest
from gate.pull_requests.qa.briefing import BUILT_IN, Account
from gate.pull_requests.qa.delivery import QaResult, deliver
from gate.pull_requests.qa.pull_requests import Reporter, account_of
from gate.pull_requests.qa.record import Record, Verdict
from gate.pull_requests.qa.runner import Assignment, examine
from gate.pull_requests.qa.sandbox_choice import SandboxChoice
from gate.pull_requests.qa.store import new_record
from gate.pull_requests.shared.model_choice import ModelChoice
from gate.pull_requests.shared.safeguards import safeguards_for
from gate.pull_requests.shared.skills import SKILL_FOLDERS, Skill, read_skills
from gate.pull_requests.shared.targets import BranchTarget, PullTarget
from gate.repo.pulls import pull_change, why_untrusted
from gate.repo.snapshot import scratch_space
from gate.secrets.redaction import Redactor
from gate.system.environment import secret_values
from gate.system.git import Repository


@dataclass(frozen=True)
class QaRequest:
    target: BranchTarget | PullTarget
    model: ModelChoice
    sandbox: SandboxChoice
    is_trusted: bool = False
    """A maintainer asked for this run, so its author need not be known."""
    accepts_scenarios: bool = False
    """The change's edits to the scenarios govern this run."""
    description: str | None = None
    shared_skills: Path | None = None
    """A git checkout."""
    posts: bool = True
    evidence_url: str | None = None
    copy_to: Path | None = None


def run_qa(repo: Repository, request: QaRequest) -> QaResult:
    if isinstance(request.target, PullTarget):
        return _try_pull(repo, request.target, request)
    record = _try_change(repo, request, partial(request.target.change, repo), Account())
    return deliver(repo, record, request.copy_to)


def _try_pull(repo: Repository, target: PullTarget, request: QaRequest) -> QaResult:
    forge, pull = target.open(repo)
    reporter = Reporter(forge, pull) if request.posts else None

    def report(record: Record) -> QaResult:
        return deliver(repo, record, request.copy_to, reporter, request.evidence_url)

    if why := why_untrusted(forge, pull, is_vouched_for=request.is_trusted):
        remedy = "push it to a branch of this repository" if pull.is_fork else "add the label qa-this"
        reason = f"QA did not run, because {why}. A maintainer who has read it can {remedy}."
        return report(_record_of_no_run(pull, "skipped", reason))
    try:
        change = pull_change(repo, forge, pull)
        record = _try_change(repo, request, lambda _: change, account_of(forge, pull))
    except GateError as error:
        # Whoever waits for a report should hear why there is none.
        reason = Redactor(secret_values({})).text(f"{error.cause} {error.next_step}")
        with suppress(GateError):
            return replace(report(_record_of_no_run(pull, "partial", reason)), error=error)
        raise
    record.pull = pull.number
    return report(record)


def _try_change(repo: Repository, request: QaRequest, find_change: Callable[[Path], Change], said: Account) -> Record:
    confine = request.sandbox.checked()
    notices: list[str] = []
    skills = _shared_skills(request.shared_skills, notices) if request.shared_skills else []
    if request.description:
        said = said.with_description(request.description)
    with scratch_space(repo) as temp:
        change = find_change(temp)
        safeguards = safeguards_for(repo, change)
        policy = safeguards.policy.qa
        job = Assignment(repo, change, safeguards, request.model.limits(policy), confine, temp)
        llm = request.model.llm(policy, safeguards.redactor.text)
        record = examine(job, llm, said, skills, accept=request.accepts_scenarios)
    record.notices += notices
    return record


def _shared_skills(folder: Path, notices: list[str]) -> list[Skill]:
    library = Repository.nested_at(folder.absolute()) if (folder / ".git").exists() else None
    commit = library.resolve("HEAD") if library else None
    if not library or not commit:
        raise UsageError(f"{folder} is not a git checkout.", "Point --skills at the top of one.")
    skills = read_skills(library, commit, notices, ("skills/", *SKILL_FOLDERS))
    # A library's skills without triggers are about anything at all.
    return [skill for skill in skills if skill.triggers or skill.name == BUILT_IN.name]


def _record_of_no_run(pull: PullRequest, verdict: Verdict, reason: str) -> Record:
    return replace(new_record(), pull=pull.number, head=pull.head, base=pull.base, verdict=verdict, reason=reason)
