"""Running the gate, the review or QA for a job, and putting the result as the job's ending.

This runs in the job's own process, whose working directory is the service's clone of the repository.
"""

import json
import math
import signal
import sys
import traceback
from pathlib import Path

from gate.core.errors import GateError, UsageError
from gate.core.text import load_json
from gate.pull_requests.service.job_files import Ending, JobRequest, State
from gate.pull_requests.shared.model_choice import ModelChoice
from gate.pull_requests.shared.targets import ForgeAddress, PullTarget
from gate.system.git import Repository

_STATES: dict[int, State] = {0: "success", 1: "failure"}
"""By exit status. With any other, the job is broken."""
_REVIEW_VERDICTS = {
    "approve": "Approved",
    "comment": "Reviewed, and nothing blocks",
    "request_changes": "Changes requested",
}


def run_automation(request: JobRequest) -> Ending:
    """After a failure the ending has no detail, and the process's log says more."""
    address = ForgeAddress(request.repository, request.forge_kind, request.forge_url)
    target = PullTarget(address, request.number, request.head)
    try:
        repo = Repository.bare_at(Path.cwd())
        if request.automation.run == "gate":
            from gate.pull_requests.service.gating import run_gate

            return run_gate(repo, address.connect(repo), request)
        if request.queue_branch:
            from gate.pull_requests.service.queued_jobs import carry_over

            return carry_over(repo, address.connect(repo), request)
        # The worker cancels a job with SIGTERM, and these two have servers and agents to stop first.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        if request.automation.run == "review":
            return _review(repo, target, request)
        return _qa(repo, target, request)
    except GateError as error:
        print(f"verify-gate: {error.cause}\n  next: {error.next_step}", file=sys.stderr)
        cost = 0 if isinstance(error, UsageError) else None  # Misuse is found before any call to a model.
        return Ending("broken", error.cause.partition("\n")[0], cost=cost)
    except KeyboardInterrupt:
        return Ending("broken", "Interrupted, so nothing was verified.")
    except Exception as error:
        traceback.print_exc()
        return Ending("broken", f"{type(error).__name__}: {error}")


def _review(repo: Repository, target: PullTarget, request: JobRequest) -> Ending:
    from gate.pull_requests.review.request import ReviewRequest, run_review
    from gate.pull_requests.review.reviewer_choice import ReviewerChoice

    reviewer = ReviewerChoice(_model(request))
    outcome = run_review(repo, ReviewRequest(target, reviewer, is_trusted=request.is_trusted))
    state = _STATES.get(outcome.exit_status, "broken")
    summary = "Partial" if state == "broken" else _REVIEW_VERDICTS[outcome.verdict]
    if outcome.gaps:
        summary += f": {outcome.gaps[0]}"
    return Ending(state, summary, _detail(outcome.to_json()), _known_cost(outcome.cost))


def _qa(repo: Repository, target: PullTarget, request: JobRequest) -> Ending:
    from gate.pull_requests.qa.request import QaRequest, run_qa
    from gate.pull_requests.qa.sandbox_choice import SandboxChoice

    automation = request.automation
    sandbox = SandboxChoice(pass_env=automation.pass_env, readable=tuple(map(Path, automation.readable)))
    qa_request = QaRequest(
        target, _model(request), sandbox, is_trusted=request.is_trusted, accepts_scenarios=request.accepts_scenarios
    )
    result = run_qa(repo, qa_request)
    record = result.record
    # QA also skips a pull request whose code it may not run. It then looked at no tree, and must not pass.
    was_turned_away = record.verdict == "skipped" and not record.tree
    state = "broken" if was_turned_away else _STATES.get(result.exit_status, "broken")
    summary = record.verdict.replace("_", " ").capitalize()
    if record.reason:
        summary += f": {record.reason}"
    return Ending(state, summary, _detail(load_json(result.as_json())), _known_cost(record.cost))


def _model(request: JobRequest) -> ModelChoice:
    automation = request.automation
    return ModelChoice(
        name=automation.model,
        base_url=automation.base_url,
        max_budget=request.allowance or None,
        timeout_minutes=automation.timeout_minutes,
    )


def _detail(report: object) -> str:
    return json.dumps(report, indent=2, ensure_ascii=False)


def _known_cost(cost: float) -> float | None:
    """A cost follows from the tokens that a model's server reports, and nonsense there must not raise the budget."""
    return cost if math.isfinite(cost) and cost >= 0 else None
