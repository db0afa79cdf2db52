"""Who reviews: a model, an ACP agent, or nobody."""

from dataclasses import dataclass
from importlib.util import find_spec

from gate.core.errors import UsageError
from gate.core.policy import BotPolicy
from gate.pull_requests.review.remarks import Outcome
from gate.pull_requests.review.reviewers import ModelReviewer, Reviewer
from gate.pull_requests.review.subject import Subject
from gate.pull_requests.shared.model_choice import ModelChoice
from gate.system.llm.loading import load_in_background


@dataclass(frozen=True)
class ReviewerChoice:
    model: ModelChoice
    """Its limits hold for an ACP agent too."""
    acp_command: list[str] | None = None

    def prepare(self) -> None:
        """Refuses a choice that cannot work, and starts to load litellm, which takes seconds."""
        if self.acp_command and self.model.name:
            raise UsageError("An ACP agent brings its own model.", "Drop --model, or --acp.")
        if self.acp_command:
            _require_packages("acp", "yaml")
        elif self.model.llm(BotPolicy(), str):
            _require_packages("litellm", "yaml")
            load_in_background()

    def reviewer_for(self, subject: Subject, outcome: Outcome) -> Reviewer | None:
        limits = self.model.limits(subject.policy)
        if not self.acp_command:
            llm = self.model.llm(subject.policy, subject.redact)
            return ModelReviewer(llm, limits, subject.reader) if llm else None
        if subject.why_untrusted:
            outcome.gaps.append(f"An ACP agent can run code, so it was not given this change: {subject.why_untrusted}.")
            return None
        from gate.pull_requests.review.acp import AcpReviewer

        return AcpReviewer(self.acp_command, subject, limits, self.model.budget(subject.policy))


def _require_packages(*names: str) -> None:
    for name in names:
        if find_spec(name) is None:
            raise UsageError(f"The package `{name}` is not installed.", "Install verify-gate's extras `llm,review`.")
