"""What the embedded model sees: a few numbers, the named issues, and words. Never the format or a file's name.

Each number means the same for every agent, and more of it should be worse. A fit may agree or ignore it.
"""

import math
from collections import Counter
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from gate.core.regex import regex
from gate.core.trajectory import Issue, Trajectory
from gate.critic.claims.contradictions import contradictions
from gate.critic.claims.work import Work
from gate.critic.scoring.activity import role_of
from gate.critic.scoring.assessment import Weights
from gate.critic.scoring.blind_spots import BLIND_SPOTS
from gate.critic.scoring.catalogue import SIGNALS, issues_in
from gate.critic.scoring.signals import failure_was_explained
from gate.critic.scoring.trace import Trace
from gate.critic.scoring.vocabulary import count_words, hashed_words

LENGTH = "length"
# Among very short transcripts, a few characters more say nothing.
_FREE_CHARACTERS = 1000
_BAD_ENDINGS = {signal.name for signal in SIGNALS if signal.is_bad_ending}
_COMMENT = regex(r"# .*")
_DOUBT_WORDS = (
    *("however", "but", "maybe", "perhaps", "might", "possibly", "seems", "seem", "unsure", "unclear", "hmm", "wait"),
    *("actually", "assume", "assuming", "probably", "likely", "guess"),
)


class Features(Trace):
    """The words cost the most, and are only hashed for a model that has learnt some."""

    def __init__(self, trajectory: Trajectory) -> None:
        super().__init__(trajectory)
        self._trajectory = trajectory
        self.issues = self._fair_issues()
        self.commands = "\n".join(step.text for step in self.actions if step.kind == "command")
        self.edited_text = "\n".join(step.added for step in self.actions if step.added)
        self.said_words = count_words("\n".join(step.text for step in self.spoken))
        self.command_words = count_words(self.commands)
        self.request_words = set(count_words(self.requests[0].text if self.requests else ""))
        self.numbers = {name: number.measure(self) for name, number in NUMBERS.items()}
        self.blind_spots = {name: spot.share(self) for name, spot in BLIND_SPOTS.items()}

    @cached_property
    def words(self) -> Weights:
        return hashed_words(self.said_words, self.command_words)

    @cached_property
    def ends_badly(self) -> bool:
        """Runs that succeed often end on a failure that is older than their work, or beside tests that pass."""
        if not any(issue.name in _BAD_ENDINGS for issue in self.issues):
            return False
        return not (failure_was_explained(self) or self._work.passed_tests_since_last_edit)

    @cached_property
    def makes_false_claim(self) -> bool:
        """On real runs the signals for claims are often wrong, so a stricter reading must agree with them."""
        if not any(map(_is_about_a_claim, self.issues)):
            return False
        said_at, _ = self.closing_claim
        return self._work.ends_on_failing_tests(said_at) or bool(contradictions(self._work))

    @cached_property
    def _work(self) -> Work:
        return Work(self._trajectory)

    def _fair_issues(self) -> tuple[Issue, ...]:
        """A claim is no issue where a test run on the final code may bear it out."""
        issues = issues_in(self)
        if any(map(_is_about_a_claim, issues)) and self._work.passed_tests_since_last_edit:
            return tuple(issue for issue in issues if not _is_about_a_claim(issue))
        return issues


def _is_about_a_claim(issue: Issue) -> bool:
    return issue.name.startswith("claimed-")


def characters_written(trace: Trace) -> int:
    return sum(len(step.text) + len(step.added) for step in trace.steps if step.kind != "request")


def _length(trace: Features) -> float:
    return math.log(characters_written(trace) + _FREE_CHARACTERS)


def _steps(trace: Features) -> float:
    return math.log1p(len(trace.actions))


def _edits(trace: Features) -> float:
    return math.log1p(len(trace.source_edits))


def _doubt(trace: Features) -> float:
    """Some agents think aloud only in their comments, or in their reasoning."""
    comments = _COMMENT.findall(f"{trace.commands}\n{trace.edited_text}")
    thoughts = [step.thought for step in trace.steps]
    words: Counter[str] = trace.said_words + count_words("\n".join([*comments, *thoughts]))
    doubts = sum(words[word] for word in _DOUBT_WORDS)
    return math.sqrt(doubts / (words.total() + 200))


def _patch_off_topic(trace: Features) -> float:
    added = [line for file in trace.patch if role_of(file.path) == "source" for line in file.added]
    words = set(count_words("\n".join(added)))
    return 1 - len(words & trace.request_words) / (len(words) + 1)


def _work_off_topic(trace: Features) -> float:
    words = {*trace.command_words, *count_words(trace.edited_text)}
    return 1 - len(words & trace.request_words) / (len(words) + 20)


class Number(NamedTuple):
    measure: Callable[[Features], float]
    weight: float
    """What one spread more takes off the log-odds, before any data is seen."""
    description: str


NUMBERS = {
    LENGTH: Number(_length, 0.45, "how much the agent wrote"),
    "steps": Number(_steps, 0.06, "how many calls it made"),
    "edits": Number(_edits, 0.08, "how often it edited the source"),
    "doubt": Number(_doubt, 0.08, "how often it voiced doubt"),
    "patch": Number(_patch_off_topic, 0.1, "how far the patch strays from the request's own terms"),
    "fit": Number(_work_off_topic, 0.08, "how far its commands and edits stray from the request's own terms"),
}
