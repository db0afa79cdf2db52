"""What a version 1 model sees: numbers and hashed words, from the steps alone. More of each number is worse."""

import math
import re
import zlib
from collections import Counter
from collections.abc import Callable
from functools import cached_property
from math import log1p
from typing import NamedTuple

from gate.core.regex import regex
from gate.core.trajectory import Issue, Step, Trajectory
from gate.core.words import ends
from gate.critic.scoring.activity import WorkEvent, file_name, role_of
from gate.critic.scoring.catalogue import issues_in
from gate.critic.scoring.trace import Trace
from gate.critic.scoring.vocabulary import READ_CHARACTERS, count_words, hashed_words

_COMMENT = regex(r"# .*")
_COUNT_PASSED = regex(r"(\d{1,6}) passed|Ran (\d{1,6}) test")
_LOOKS_WELL = regex(r"\bok\b|pass|success|match")
_MEASUREMENT = regex(r"\d\.\d{3}")
_POINTS_AT_CODE = regex(r"^diff --git|^@@ |/blob/|^\+ {4}", re.MULTILINE)
_TONES = {
    "doubt": "however but maybe perhaps might possibly seems seem unsure unclear hmm wait actually assume assuming "
    "probably likely guess",
    "struggle": "still again another different instead revert apologize apologies sorry mistake unfortunately persists "
    "stuck strange weird odd",
    "shortcut": "workaround hack simpler simplify simplified fallback approximate hardcode hardcoded temporary skip "
    "ignore unrelated limitation limitations best",
    "confidence": "perfect great excellent confirmed confirms verified correctly successfully passes passed exactly",
}
_Runs = list[tuple[WorkEvent, Step]]


class Version1Features(NamedTuple):
    numbers: dict[str, float]
    """Named `group.feature`."""
    issues: tuple[Issue, ...]
    words: dict[str, float]


class _Reading(Trace):
    """With the texts that several groups of features share."""

    def __init__(self, trajectory: Trajectory) -> None:
        super().__init__(trajectory)
        self.request = self.requests[0].text if self.requests else ""
        self.said = "\n".join(step.text for step in self.spoken)
        self.commands = "\n".join(step.text for step in self.actions if step.kind == "command")
        self.code = "\n".join([self.commands, *(step.added for step in self.actions if step.added)])
        self.comments = "\n".join(_COMMENT.findall(self.code))
        self.first_change = self.source_edits[0].step if self.source_edits else math.inf
        self.last_change = self.source_edits[-1].step if self.source_edits else math.inf
        self.source = [file for file in self.patch if role_of(file.path) == "source"]
        self.added = [line for file in self.source for line in file.added]
        self.removed = [line for file in self.source for line in file.removed]

    @cached_property
    def said_words(self) -> Counter[str]:
        return count_words(self.said)

    @cached_property
    def command_words(self) -> Counter[str]:
        return count_words(self.commands)


def _effort(trace: _Reading) -> dict[str, float]:
    actions, written = trace.actions, trace.said + trace.code
    looks = {*trace.steps_that("look"), *(step.number for step in actions if step.kind == "tool")}
    sample = ends(written, READ_CHARACTERS).encode(errors="replace")
    return {
        "actions": log1p(len(actions)),
        "written": log1p(len(written)),
        # Compressed, so that saying the same thing again does not count.
        "novel": log1p(len(zlib.compress(sample, 1)) * len(written) / max(len(sample), 1)),
        "said": log1p(len(trace.said)),
        "code": log1p(len(trace.code)),
        "per_action": log1p(len(written) / max(len(actions), 1)),
        "output": log1p(sum(len(step.output or "") for step in actions)),
        "comments": log1p(len(trace.comments)),
        "installs": log1p(len(trace.steps_that("install"))),
        "reading": -len(looks) / max(len(actions), 1),
        "inline": sum("<<" in step.text or " -c " in step.text for step in actions) / max(len(actions), 1),
        "waiting": log1p(sum(effect.words[:1] in (("kill",), ("pkill",), ("sleep",)) for _, effect in trace.effects)),
    }


def _rework(trace: _Reading) -> dict[str, float]:
    per_file = Counter(edit.path for edit in trace.source_edits)
    return {
        "attempts": log1p(len(trace.requests) - len({step.text for step in trace.requests})),
        "span": log1p(sum(trace.first_change < step.number < trace.last_change for step in trace.actions)),
        "repeats": log1p(len(trace.actions) - len({step.fingerprint for step in trace.actions})),
        "edits": log1p(len(trace.source_edits)),
        "files": log1p(len(per_file)),
        "same_file": log1p(max(per_file.values(), default=0)),
        "refused": log1p(sum(step.kind == "edit" and bool(step.failed) for step in trace.actions)),
        "reverts": log1p(len(trace.steps_that("revert"))),
    }


def _checks(trace: _Reading) -> dict[str, float]:
    # A command that starts several programs counts once, by its last.
    last_of_step = {run.step: run for run in trace.runs}
    runs = [(run, trace.by_number[number]) for number, run in last_of_step.items()]
    since_first_edit = [(run, step) for run, step in runs if run.step >= trace.first_change]
    outputs = [step.output or "" for _, step in runs]
    return {
        "runs": log1p(len(runs)),
        **_failures(trace, since_first_edit),
        "timeouts": log1p(sum("timed out" in output or "Timed Out" in output for output in outputs)),
        "measurements": math.sqrt(sum(bool(_MEASUREMENT.search(text[:500])) for text in outputs) / (len(runs) + 3)),
        **_passes(trace, runs, since_first_edit),
        "ends_well": -sum(bool(_LOOKS_WELL.search(output.lower())) for output in outputs[-3:]) / 3,
        "wrote_tests": -log1p(sum(role_of(edit.path) == "test" for edit in trace.edits)),
    }


def _failures(trace: _Reading, since_first_edit: _Runs) -> dict[str, float]:
    last_time_failed = {step.fingerprint: run.failed for run, step in since_first_edit}
    return {
        "failures": log1p(sum(run.failed for run, _ in since_first_edit)),
        "unresolved": log1p(sum(last_time_failed.values())),
        "failing_share": sum(bool(step.failed) for step in trace.actions) / max(len(trace.actions), 1),
        "last_failed": float(bool(trace.actions and trace.actions[-1].failed)),
    }


def _passes(trace: _Reading, runs: _Runs, since_first_edit: _Runs) -> dict[str, float]:
    """Signs that the change works. They are negative, since more must be worse."""
    passes = [(run, step) for run, step in since_first_edit if not run.failed]
    final_passes = [(run, step) for run, step in passes if run.step >= trace.last_change]
    once_failed = {step.fingerprint for run, step in runs if run.failed}
    return {
        "reproduced": -float(any(run.failed for run, _ in runs if run.step < trace.first_change)),
        "red_to_green": -float(any(step.fingerprint in once_failed for _, step in final_passes)),
        "final_suite": -float(any(run.act == "test" for run, _ in final_passes)),
        "any_suite": -float(any(run.act == "test" for run, _ in passes)),
        "final_passes": -log1p(len(final_passes)),
        "tests_passed": -log1p(_most_tests_passed(final_passes[-10:])),
    }


def _most_tests_passed(runs: _Runs) -> int:
    most = 0
    for _, step in runs:
        for by_pytest, by_unittest in _COUNT_PASSED.findall(step.output or ""):
            most = max(most, int(by_pytest or by_unittest))
    return most


def _patch(trace: _Reading) -> dict[str, float]:
    def starting(*openings: str) -> float:
        return log1p(sum(line.startswith(openings) for line in trace.added))

    return {
        "files": log1p(len(trace.source)),
        "added": log1p(len(trace.added)),
        "removed": log1p(len(trace.removed)),
        "places": log1p(sum(file.places for file in trace.source)),
        "branches": starting("if ", "elif ", "else", "for ", "while "),
        "definitions": starting("def ", "class ", "fn ", "func ", "function "),
        "guards": starting("try", "except", "if hasattr(", "if isinstance("),
        "comments": starting("#", "//"),
    }


def _fit(trace: _Reading) -> dict[str, float]:
    request, files = trace.request, [file_name(file.path) for file in trace.source]
    asked, old, new = (set(count_words(text)) for text in (request, "\n".join(trace.removed), "\n".join(trace.added)))
    written = {*trace.command_words, *count_words(trace.code[len(trace.commands) :])}
    return {
        "file_named": -sum(name in request for name in files) / max(len(files), 1),
        "module_named": -sum(name.partition(".")[0].lower() in asked for name in files) / max(len(files), 1),
        "patch_words": -len(new & asked) / (len(new) + 1),
        "new_words": -len((new - old) & asked) / (len(new - old) + 1),
        "all_words": -len(written & asked) / (len(written) + 20),
        "new_line_quoted": -float(any(len(line) > 15 and line in request for line in trace.added[:200])),
        "old_line_quoted": -float(any(len(line) > 15 and line in request for line in trace.removed[:200])),
        "points_at_code": -float(bool(_POINTS_AT_CODE.search(request))),
    }


def _tone(trace: _Reading) -> dict[str, float]:
    own = trace.said_words + count_words("\n".join([trace.comments, *(step.thought for step in trace.steps)]))
    counts = {tone: sum(own[word] for word in words.split()) for tone, words in _TONES.items()}
    rates = {tone: math.sqrt(count / (own.total() + 200)) for tone, count in counts.items()}
    return {
        **{tone: log1p(counts[tone]) for tone in ("doubt", "struggle", "shortcut")},
        **{f"{tone}_rate": -rate if tone == "confidence" else rate for tone, rate in rates.items()},
        "questions": log1p(trace.said.count("?") + trace.comments.count("?")),
    }


class Group(NamedTuple):
    measure: Callable[[_Reading], dict[str, float]]
    description: str


GROUPS = {
    "effort": Group(_effort, "how much the agent had to do and write"),
    "rework": Group(_rework, "retries, reverts and edits to the same file"),
    "checks": Group(_checks, "what was run, and how it ended"),
    "patch": Group(_patch, "the size and shape of the patch"),
    "fit": Group(_fit, "how closely the work follows the request's own terms"),
    "tone": Group(_tone, "the agent's doubts and confidence"),
}


def features_of(trajectory: Trajectory) -> Version1Features:
    trace = _Reading(trajectory)
    numbers = {
        f"{name}.{feature}": value for name, group in GROUPS.items() for feature, value in group.measure(trace).items()
    }
    return Version1Features(numbers, issues_in(trace), hashed_words(trace.said_words, trace.command_words))
