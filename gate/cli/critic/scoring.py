"""`critic score`, `rank` and `watch`. None of them prints any text of a transcript."""

import json
import sys
import time
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import click

from gate.cli.commands import Command
from gate.cli.critic.options import CriticSettings, critic_options
from gate.cli.critic.standing import rank_in_archive
from gate.cli.options import format_option
from gate.cli.options.values import positive
from gate.core.errors import CannotVerify
from gate.core.findings import Standing
from gate.core.trajectory import Issue, Score
from gate.core.transcript import Transcript
from gate.core.words import some_of
from gate.critic.claims.contradictions import Contradiction, contradictions
from gate.critic.claims.work import Work
from gate.critic.scoring.backends import Scorer
from gate.critic.scoring.work import pieces
from gate.results.reports.wording import printable
from gate.system.git import Repository

Result = dict[str, Any]

# A path stays as it was written, since it is printed again.
_TRANSCRIPT = click.Path(readable=False)
_REASONS_SHOWN = 4
# While watching `auto`, a newer session may begin.
_SECONDS_BETWEEN_SEARCHES = 10


@click.command(cls=Command, epilog="PATH is a transcript, or `auto` for this repository's newest.")
@click.argument("paths", metavar="PATH...", type=_TRANSCRIPT, nargs=-1, required=True)
@format_option()
@critic_options
@click.option("--segments", is_flag=True, help="also score the work as it stood after each request")
def score(paths: tuple[str, ...], format_name: str, settings: CriticSettings, segments: bool) -> int:
    status = 0
    for path in paths:
        result = _result(settings, path, with_segments=segments)
        if "error" in result:
            status = CannotVerify.exit_status
        _show(result, format_name)
    return status


@click.command(cls=Command)
@click.argument("paths", metavar="PATH...", type=_TRANSCRIPT, nargs=-1, required=True)
@format_option()
@critic_options
@click.option("--runs", is_flag=True, help="each PATH is the id of an archived run, whose evidence counts too")
def rank(paths: tuple[str, ...], format_name: str, settings: CriticSettings, runs: bool) -> int:
    if runs:
        from gate.cli.critic.comparing import rank_archived

        return rank_archived(paths, format_name)
    results = [_result(settings, path) for path in paths]
    results.sort(key=lambda result: -result.get("score", -1))
    for place, result in enumerate(results, 1):
        _show(result if "error" in result else {"rank": place, **result}, format_name, in_brief=True)
    return CannotVerify.exit_status if "error" in results[-1] else 0


@click.command(cls=Command, epilog="With no PATH, it watches this repository's newest transcript.")
@click.argument("path", type=_TRANSCRIPT, default="auto")
@format_option()
@critic_options
@click.option("--interval", metavar="SECONDS", type=positive(float), default=1, help="between looks (default: 1)")
@click.option("--idle", metavar="SECONDS", type=positive(float), help="stop after this long without a change")
def watch(path: str, format_name: str, settings: CriticSettings, interval: float, idle: float | None) -> int:
    watcher = _Watcher(settings.scorer, path)
    with suppress(KeyboardInterrupt):  # The usual way to stop watching.
        while idle is None or time.monotonic() - watcher.changed_at < idle:
            if result := watcher.look():
                _show(result, format_name, in_brief=True)
            time.sleep(interval)
    if watcher.problem:
        raise watcher.problem
    return 0


class _Watcher:
    def __init__(self, scorer: Scorer, path: str) -> None:
        self.changed_at = time.monotonic()
        self.problem: CannotVerify | None = None
        """Why the transcript could not be read, the last time that it changed."""
        self._scorer = scorer
        self._path = path
        self._transcript: Transcript | None = None
        self._located_at = 0.0
        self._file_state: object = None
        self._steps: object = None

    def look(self) -> Result | None:
        """A new score, if the transcript has new steps."""
        try:
            transcript = self._newest()
            state = (transcript, _file_state(transcript.path))
            if state == self._file_state:
                return None
            self._file_state = state
            result = self._score_if_grown(transcript)
        except CannotVerify as error:  # Not there yet, or caught in the middle of being rewritten.
            if self.problem is None or error.cause != self.problem.cause:
                print(printable(f"waiting: {error.cause}"), file=sys.stderr)
            self.problem = error
            return None
        self.problem = None
        self.changed_at = time.monotonic()
        return result

    def _newest(self) -> Transcript:
        if self._transcript is None or time.monotonic() - self._located_at > _SECONDS_BETWEEN_SEARCHES:
            self._transcript = _locate(self._path)
            self._located_at = time.monotonic()
        return self._transcript

    def _score_if_grown(self, transcript: Transcript) -> Result | None:
        trajectory = self._scorer.read(transcript.path, transcript.session)
        if trajectory.steps == self._steps:
            return None
        found = self._scorer.score(replace(trajectory, is_live=True))
        self._steps = trajectory.steps
        where = {"path": str(transcript.path), "format": trajectory.format, "step": trajectory.steps[-1].number}
        return where | _fields(found)


def _locate(path: str) -> Transcript:
    if path != "auto":
        return Transcript(Path(path))
    from gate.critic.scoring.discovery import find_newest

    if found := find_newest(Repository.find(Path.cwd()).root):
        return found
    raise CannotVerify("No agent has left a transcript of work in this repository.", "Pass the transcript's path.")


def _file_state(path: Path) -> object:
    """With a folder's events, and a database's log."""
    state = []
    for file in (path, path / "events", path / "base_state.json", Path(f"{path}-wal")):
        with suppress(OSError):
            status = file.stat()
            state.append((status.st_mtime_ns, status.st_size))
    return state


def _result(settings: CriticSettings, path: str, *, with_segments: bool = False) -> Result:
    scorer = settings.scorer
    try:
        transcript = _locate(path)
        trajectory = scorer.read(transcript.path, transcript.session)
        judged = [(piece, scorer.judge(piece)) for piece in pieces(trajectory, None if with_segments else 1)]
    except CannotVerify as error:
        return {"path": path, "error": f"{error.cause} {error.next_step}"}
    result: Result = {"path": str(transcript.path) if transcript.was_found else path, "format": trajectory.format}
    if rank := rank_in_archive(settings, transcript, trajectory, judged[-1][1]):
        result["standing"] = asdict(rank)
    claims = [_claim_fields(found) for found in contradictions(Work(trajectory))]
    segments = [
        {"first_step": piece.segment.steps[0].number, "last_step": piece.segment.steps[-1].number, **_fields(found)}
        for piece, found in judged
    ]
    return result | _fields(judged[-1][1]) | {"claims": claims} | ({"segments": segments} if with_segments else {})


def _claim_fields(found: Contradiction) -> Result:
    return {"claim": found.claim.kind, "name": found.name, "message": found.description, "steps": found.steps}


def _fields(found: Score) -> Result:
    optional = {"sentiment": found.sentiment, "notice": found.notice, "lost": found.lost, "caveat": found.caveat}
    return {
        "score": found.value,
        "rubrics": found.rubrics,
        "issues": [{"name": issue.name, "message": issue.description, "steps": issue.steps} for issue in found.issues],
        "evidence": found.evidence,
        "reasons": [{"name": r.name, "message": r.description, "effect": r.effect} for r in found.reasons],
        "backend": found.backend,
        "threshold": found.threshold,
        **{name: value for name, value in optional.items() if value},
    }


def _show(result: Result, format_name: str, *, in_brief: bool = False) -> None:
    if format_name == "json":
        lines = [json.dumps(result)]
    elif "error" in result:
        lines = [printable(f"error  {result['error']}")]
    else:
        lines = [printable(line) for line in (_brief(result) if in_brief else _full(result))]
    print(*lines, sep="\n", flush=True)


def _brief(result: Result) -> list[str]:
    place = f"{result['rank']}." if "rank" in result else f"step {result['step']}"
    names = [issue["name"] for issue in result["issues"]] + ["by the fallback"] * ("notice" in result)
    names += ["partly unreadable"] * ("lost" in result) + ["unfamiliar, so mostly by length"] * ("caveat" in result)
    return [f"{place}  {result['score']:.2f}  {result['path']}  {', '.join(names)}".rstrip()]


def _full(result: Result) -> list[str]:
    lines = [f"{result['score']:.2f}  {result['path']} ({result['format']})"]
    if "standing" in result:
        lines[0] += f", {Standing(**result['standing'])}"
    lines += [f"  {result[name]}" for name in ("notice", "caveat") if name in result]
    lines += [f"  Scored without {some_of(result['lost'])}, which cannot be read."] if "lost" in result else []
    for issue in (*result["claims"], *result["issues"]):
        lines.append(f"  [{issue['name']}] {Issue(issue['name'], issue['message'], '', issue['steps'])}")
    named = {issue["name"] for issue in result["issues"]}
    for reason in result["reasons"][:_REASONS_SHOWN]:
        lines.append(f"  {reason['effect']:+.2f}  {reason['name' if reason['name'] in named else 'message']}")
    for segment in result.get("segments", ()):
        lines.append(f"  steps {segment['first_step']} to {segment['last_step']}: {segment['score']:.2f}")
    return lines
