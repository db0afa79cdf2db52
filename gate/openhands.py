"""The gate's critic inside the OpenHands SDK: `Agent(critic=GateCritic())`."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from gate.api import Critic
from gate.critic.scoring.rubrics import RUBRICS, SENTIMENT, TONES

try:
    from openhands.sdk.critic import CriticBase, CriticResult
    from openhands.sdk.critic.impl.api.taxonomy import categorize_features
    from openhands.sdk.event import ActionEvent, LLMConvertibleEvent
    from pydantic import Field
except ImportError as error:
    raise ImportError("This needs Python 3.12 or later, and verify-gate's extra `openhands`.") from error

__all__ = ["GateCritic"]


class GateCritic(CriticBase):
    settings: dict[str, str | int | float] = Field(default_factory=dict, description="As for `gate.api.Critic`.")
    issue_threshold: float = Field(0.75, ge=0, le=1, description="Refine when an agent's fault is this likely.")

    def model_post_init(self, context: Any) -> None:
        """The SDK only logs what `evaluate` raises, so bad settings must fail here."""
        super().model_post_init(context)
        _critic(tuple(self.settings.items()))

    def evaluate(self, events: Sequence[LLMConvertibleEvent], git_patch: str | None = None) -> CriticResult:
        """The patch is read from the events, since the SDK never passes one."""
        is_live = bool(events) and isinstance(events[-1], ActionEvent) and events[-1].tool_name != "finish"
        records = [event.model_dump(mode="json", exclude={"tools", "critic_result"}) for event in events]
        score = _critic(tuple(self.settings.items())).score(records, live=is_live)
        shown = {name: value for name, value in score.rubrics.items() if name != SENTIMENT}
        shown |= {f"sentiment_{tone}": score.sentiment[tone] for tone in TONES if tone in score.sentiment}
        return CriticResult(
            score=score.value,
            message=" ".join([score.notice, *(issue.description for issue in score.issues)]).strip() or None,
            metadata={
                "categorized_features": categorize_features(shown),
                "rubrics": score.rubrics,
                "advice": [f"{issue.description} {issue.next_step}" for issue in score.issues],
            },
        )

    def should_refine(self, critic_result: CriticResult) -> bool:
        if self.iterative_refinement is None:
            return False
        rubrics = (critic_result.metadata or {}).get("rubrics", {})
        faults = (rubrics.get(rubric.name, 0) for rubric in RUBRICS if rubric.group == "agent")
        return bool(super().should_refine(critic_result)) or any(fault >= self.issue_threshold for fault in faults)

    def get_followup_prompt(self, critic_result: CriticResult, iteration: int) -> str:
        advice = (critic_result.metadata or {}).get("advice", [])
        return "\n".join([super().get_followup_prompt(critic_result, iteration), *(f"- {line}" for line in advice)])


@lru_cache
def _critic(settings: tuple[tuple[str, Any], ...]) -> Critic:
    """Shared, so that the model is loaded once and the cost cap spans every call."""
    return Critic(**dict(settings))
