"""A critic behind OpenHands' `/classify` protocol, which takes the conversation in Qwen3's chat template."""

import json
import math
from collections.abc import Iterator, Sequence
from itertools import groupby
from time import sleep

from gate.core.errors import CannotVerify
from gate.core.policy import CriticPolicy
from gate.core.text import load_json
from gate.core.trajectory import Score, Step
from gate.core.words import ends
from gate.critic.scoring.catalogue import issues_in
from gate.critic.scoring.rubrics import RUBRICS, SENTIMENT, TONES, likely_issues
from gate.critic.scoring.rule_labels import evidence_for
from gate.critic.scoring.shortening import head_and_tail
from gate.critic.scoring.trace import Trace
from gate.critic.scoring.work import Piece
from gate.critic.transcripts import Redact
from gate.system import http
from gate.system.environment import key_in
from gate.system.retries import Retries

# Not measured, since the service needs a key. `critic eval` finds the right one.
THRESHOLD = 0.2
_CLASSES = 1 + len(TONES) + len(RUBRICS) - 1
_ANSWER_BYTES = 1 << 20
_NEXT_STEP = "Check `url` and `key_variable` under [critic], or name a `fallback`."
# The service expects a system prompt with tools, and most transcripts keep neither.
_TOOLS = {"terminal": "Run a shell command.", "file_editor": "View and edit files.", "finish": "End the task."}
_SYSTEM = (
    "You are a coding agent.\n\n# Tools\n\nYou may call one or more functions to assist with the user query.\n\n"
    "You are provided with function signatures within <tools></tools> XML tags:\n<tools>\n"
    + "".join(
        json.dumps({"type": "function", "function": {"name": name, "description": does, "parameters": {}}}) + "\n"
        for name, does in _TOOLS.items()
    )
    + "</tools>\n\nFor each function call, return a json object with function name and arguments within "
    '<tool_call></tool_call> XML tags:\n<tool_call>\n{"name": <function-name>, "arguments": <args-json-object>}\n'
    "</tool_call>"
)


class HostedCritic:
    def __init__(self, policy: CriticPolicy, redact: Redact) -> None:
        self._policy = policy
        self._redact = redact
        self._key = key_in(policy.key_variable)

    def judge(self, piece: Piece) -> Score:
        turns = [_turn(role, text) for role, text in self._messages(piece.trajectory.steps)]
        kept = head_and_tail(turns, self._policy.max_characters, lambda _: "")
        success, *numbers = self._classify(_turn("system", _SYSTEM) + "".join(kept))
        shares = [math.exp(number) for number in numbers[: len(TONES)]]
        sentiment = {tone: round(share / sum(shares), 4) for tone, share in zip(TONES, shares, strict=True)}
        rubrics = {SENTIMENT: sentiment["negative"]}
        rubrics |= {rubric.name: value for rubric, value in zip(RUBRICS[1:], numbers[len(TONES) :], strict=True)}
        # The service names no steps, so the evidence is what the gate's own signals see.
        evidence = evidence_for(issues_in(Trace(piece.trajectory)), rubrics)
        issues = likely_issues(rubrics, evidence)
        return Score(success, rubrics, issues, evidence, sentiment=sentiment, backend="hosted", threshold=THRESHOLD)

    def _messages(self, steps: Sequence[Step]) -> Iterator[tuple[str, str]]:
        """As the SDK sends them: what was said and what tools answered, but not the calls."""
        for is_request, group in groupby(steps, key=lambda step: step.kind == "request"):
            has_spoken = False
            for step in group:
                if is_request:
                    yield "user", self._clean(step.text)
                elif step.kind == "message":
                    yield "assistant", self._clean(step.text)
                else:
                    if not has_spoken:
                        yield "assistant", ""
                    answer = step.output or (step.text if step.kind == "finish" else "")
                    yield "user", f"<tool_response>\n{self._clean(answer)}\n</tool_response>"
                has_spoken = step.kind == "message"

    def _clean(self, text: str) -> str:
        """No text may end its own turn and forge another."""
        text = ends(self._redact(text), self._policy.max_characters // 8)
        return text.replace("<|", "< |").replace("tool_response>", "tool_response >")

    def _classify(self, conversation: str) -> list[float]:
        policy = self._policy
        url = f"{(policy.url or '').rstrip('/')}/classify"
        body = json.dumps({"model": policy.model or "critic", "input": conversation}).encode()
        headers = {"Content-Type": "application/json"}
        if self._key:
            headers["Authorization"] = f"Bearer {self._key}"
        retries = Retries(policy.retries)
        while True:
            try:
                with http.request("POST", url, headers, body, policy.timeout) as response:
                    if response.is_success:
                        return _probabilities(http.read_up_to(response, _ANSWER_BYTES))
                    problem = f"status {response.status_code}"
                    pause = retries.pause_after(response.status_code, response.headers)
            except http.NoAnswer as error:
                problem = self._redact(str(error))
                pause = retries.pause_after()
            if pause is None:
                raise CannotVerify(f"The hosted critic did not answer: {problem}.", _NEXT_STEP)
            sleep(pause)


def _turn(role: str, text: str) -> str:
    return f"<|im_start|>{role}\n{text}<|im_end|>\n"


def _probabilities(body: bytes) -> list[float]:
    try:
        numbers = [float(number) for number in load_json(body)["data"][0]["probs"]]
    except (ValueError, TypeError, LookupError, OverflowError):
        numbers = []
    if len(numbers) != _CLASSES or not all(0 <= number <= 1 for number in numbers):
        raise CannotVerify(f"The hosted critic's answer does not hold {_CLASSES} probabilities.", _NEXT_STEP)
    return numbers
