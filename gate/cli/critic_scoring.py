"""`critic score`, `rank` and `watch`. None of them prints any text of a transcript."""

import argparse
import json
import sys
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from gate.cli.critic_settings import Settings
from gate.core.errors import CannotVerify
from gate.core.trajectory import Issue, Score, Transcript
from gate.critic.scoring.backends import Scorer
from gate.critic.scoring.work import pieces
from gate.results.reports.wording import printable
from gate.system.git import Repository

Result = dict[str, Any]

_REASONS_SHOWN = 4
# While watching `auto`, a newer session may begin.
_SECONDS_BETWEEN_SEARCHES = 10


def score(args: argparse.Namespace) -> int:
    scorer, status = Settings(args).scorer, 0
    for path in args.paths:
        result = _result(scorer, path, with_segments=args.segments)
        status = CannotVerify.exit_status if "error" in result else status
        _show(result, args.format)
    return status


def rank(args: argparse.Namespace) -> int:
    scorer = Settings(args).scorer
    results = sorted((_result(scorer, path) for path in args.paths), key=lambda result: -result.get("score", -1))
    for place, result in enumerate(results, 1):
        _show(result if "error" in result else {"rank": place, **result}, args.format, in_brief=True)
    return CannotVerify.exit_status if "error" in results[-1] else 0


def watch(args: argparse.Namespace) -> int:
    scorer = Settings(args).scorer
    seen, steps, changed_at = None, None, time.monotonic()
    transcript, located_at = None, changed_at
    problem: CannotVerify | None = None
    with suppress(KeyboardInterrupt):  # The usual way to stop watching.
        while args.idle is None or time.monotonic() - changed_at < args.idle:
            try:
                if transcript is None or time.monotonic() - located_at > _SECONDS_BETWEEN_SEARCHES:
                    transcript, located_at = _locate(args.path), time.monotonic()
                if (state := (transcript, _file_state(transcript.path))) != seen:
                    seen = state
                    trajectory = scorer.read(transcript.path, transcript.session)
                    if trajectory.steps != steps:
                        found = _fields(scorer.score(replace(trajectory, is_live=True)))
                        steps = trajectory.steps
                        where = {"path": str(transcript.path), "format": trajectory.format, "step": steps[-1].number}
                        _show(where | found, args.format, in_brief=True)
                    problem, changed_at = None, time.monotonic()
            except CannotVerify as error:  # Not there yet, or caught in the middle of being rewritten.
                if problem is None or error.cause != problem.cause:
                    print(printable(f"waiting: {error.cause}"), file=sys.stderr)
                problem = error
            time.sleep(args.interval)
    if problem:
        raise problem
    return 0


ACTIONS = {"score": score, "rank": rank, "watch": watch}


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


def _result(scorer: Scorer, path: str, *, with_segments: bool = False) -> Result:
    try:
        transcript = _locate(path)
        trajectory = scorer.read(transcript.path, transcript.session)
        judged = [(piece, scorer.judge(piece)) for piece in pieces(trajectory, None if with_segments else 1)]
    except CannotVerify as error:
        return {"path": path, "error": f"{error.cause} {error.next_step}"}
    result = {"path": str(transcript.path) if transcript.was_found else path, "format": trajectory.format}
    segments = [
        {"first_step": piece.segment.steps[0].number, "last_step": piece.segment.steps[-1].number, **_fields(found)}
        for piece, found in judged
    ]
    return result | _fields(judged[-1][1]) | ({"segments": segments} if with_segments else {})


def _fields(found: Score) -> Result:
    optional = {"sentiment": found.sentiment, "notice": found.notice}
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
    return [f"{place}  {result['score']:.2f}  {result['path']}  {', '.join(names)}".rstrip()]


def _full(result: Result) -> list[str]:
    lines = [f"{result['score']:.2f}  {result['path']} ({result['format']})"]
    lines += [f"  {result['notice']}"] if "notice" in result else []
    for issue in result["issues"]:
        lines.append(f"  [{issue['name']}] {Issue(issue['name'], issue['message'], '', issue['steps'])}")
    named = {issue["name"] for issue in result["issues"]}
    for reason in result["reasons"][:_REASONS_SHOWN]:
        lines.append(f"  {reason['effect']:+.2f}  {reason['name' if reason['name'] in named else 'message']}")
    for segment in result.get("segments", ()):
        lines.append(f"  steps {segment['first_step']} to {segment['last_step']}: {segment['score']:.2f}")
    return lines
