"""`verify-gate qa`."""

import argparse
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from gate.cli.bot_options import (
    add_forge_options,
    add_model_options,
    add_pull_option,
    chosen_limits,
    chosen_model,
    chosen_pull,
)
from gate.cli.qa_machine import add_machine_options, chosen_confinement
from gate.cli.qa_output import add_output_options, deliver
from gate.cli.qa_records import add_record_commands, replay_record, save_record
from gate.core.change import Change
from gate.core.errors import GateError, UsageError
from gate.forges.protocol import ForgeError, PullRequest
from gate.pull_requests.qa.briefing import BUILT_IN, Statement
from gate.pull_requests.qa.pull_requests import Reporter, statements
from gate.pull_requests.qa.record import Record, Verdict
from gate.pull_requests.qa.runner import Assignment, examine
from gate.pull_requests.qa.store import new_record
from gate.pull_requests.shared.safeguards import safeguards_for
from gate.pull_requests.shared.skills import SKILL_FOLDERS, Skill, read_skills
from gate.repo.base import find_base
from gate.repo.changes import commit_change, uncommitted_change
from gate.repo.pulls import pull_change, why_untrusted
from gate.repo.snapshot import scratch_space
from gate.secrets.redaction import Redactor
from gate.system.environment import secret_values
from gate.system.git import Repository


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--base", metavar="REF", help="the target branch (default: the CI event's base, then the remote's default)")
    add("--head", metavar="REF", help="try this commit, not the working tree")
    add_pull_option(parser, "try this pull request, and report there")
    add("--description", metavar="TEXT", help="what the change is meant to do, for the model")
    add("--trust", action="store_true", help="a maintainer asked for this run, so its author need not be known")
    add("--no-post", action="store_true", help="leave the pull request's comment as it is")
    add("--accept-scenarios", action="store_true", help="let the change's edits to the scenarios govern this run")
    add("--skills", metavar="DIR", type=Path, help="a git checkout of shared skills")
    add("--evidence-url", metavar="URL", help="where the record will be found, for a link in the comment")
    add_output_options(parser)
    add_machine_options(parser)
    add_model_options(parser)
    add_forge_options(parser)
    add_record_commands(parser)


def execute(args: argparse.Namespace) -> int:
    repo = Repository.find(Path.cwd())
    if args.action:
        return (replay_record if args.action == "replay" else save_record)(args, repo)
    if args.pr is not None:
        return _on_pull_request(args, repo)

    def find_change(temp: Path) -> Change:
        base = find_base(repo, args.base)
        if args.head is not None:
            return commit_change(repo, args.head, base)
        return uncommitted_change(repo, base, temp, staged=False)

    return deliver(args, repo, _examine(args, repo, find_change, []))


def _on_pull_request(args: argparse.Namespace, repo: Repository) -> int:
    forge, pull = chosen_pull(repo, args)
    reporter = None if args.no_post else Reporter(forge, pull)

    def post() -> str | None:
        try:
            comment = reporter and reporter.post(record, args.evidence_url)
        except ForgeError:
            if record.verdict != "skipped":
                raise
            return None  # A fork's token cannot write.
        if reporter and not comment:
            print("verify-gate: The comment was left alone: it holds a newer or fuller report.", file=sys.stderr)
        return comment.url if comment else None

    if why := why_untrusted(forge, pull, is_vouched_for=args.trust):
        remedy = "push it to a branch of this repository" if pull.is_fork else "add the label qa-this"
        record = _unrun(pull, "skipped", f"QA did not run, because {why}. A maintainer who has read it can {remedy}.")
        return deliver(args, repo, record, post)
    try:
        change = pull_change(repo, forge, pull)
        record = _examine(args, repo, lambda _: change, statements(forge, pull))
    except GateError as error:  # Whoever waits for a report should hear why there is none.
        record = _unrun(pull, "partial", Redactor(secret_values({})).text(f"{error.cause} {error.next_step}"))
        with suppress(GateError):
            deliver(args, repo, record, post)
        raise
    record.pull = pull.number
    return deliver(args, repo, record, post)


def _examine(
    args: argparse.Namespace, repo: Repository, find_change: Callable[[Path], Change], said: Sequence[Statement]
) -> Record:
    confine, notices = chosen_confinement(args), list[str]()
    shared = _shared_skills(args.skills, notices) if args.skills else []
    said = [*said, *([Statement("the change's description", args.description)] if args.description else [])]
    with scratch_space(repo) as temp:
        change = find_change(temp)
        safeguards = safeguards_for(repo, change)
        job = Assignment(repo, change, safeguards, chosen_limits(args, safeguards.policy.qa), confine, temp)
        llm = chosen_model(args, safeguards.policy.qa, safeguards.redactor.text)
        record = examine(job, llm, said, shared, accept=args.accept_scenarios)
    record.notices += notices
    return record


def _shared_skills(folder: Path, notices: list[str]) -> list[Skill]:
    library = Repository.nested_at(folder.absolute()) if (folder / ".git").exists() else None
    if library is None or not (commit := library.resolve("HEAD")):
        raise UsageError(f"{folder} is not a git checkout.", "Point --skills at the top of one.")
    skills = read_skills(library, commit, notices, ("skills/", *SKILL_FOLDERS))
    # A library's skills without triggers are about anything at all.
    return [skill for skill in skills if skill.triggers or skill.name == BUILT_IN.name]


def _unrun(pull: PullRequest, verdict: Verdict, reason: str) -> Record:
    record = new_record()
    record.pull, record.head, record.base, record.verdict, record.reason = (
        pull.number,
        pull.head,
        pull.base,
        verdict,
        reason,
    )
    return record
