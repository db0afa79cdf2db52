"""`critic eval`, `train` and `outcomes`."""

import json
from pathlib import Path
from typing import NamedTuple

import click

from gate.cli.commands import Command
from gate.cli.critic import tables
from gate.cli.critic.options import CriticSettings, critic_options
from gate.cli.options import format_option, option, option_group
from gate.cli.options.values import PATH, number, positive
from gate.cli.output import warn
from gate.core.errors import CannotVerify, UsageError
from gate.critic.scoring.model_files import trained_path
from gate.critic.training import measuring, metrics
from gate.critic.training.evaluation import evaluate
from gate.critic.training.examples import Example, read_examples
from gate.critic.training.plot import calibration_plot
from gate.critic.training.retraining import TrainingRequest, retrain
from gate.repo.base import default_branch
from gate.results.archive.outcomes import Basis, Outcomes
from gate.results.reports.wording import printable
from gate.system.files import write_atomically
from gate.system.git import Repository


class _History(NamedTuple):
    target: str | None
    weeks: float
    label: Basis

    def outcomes(self) -> Outcomes:
        repo = Repository.find(Path.cwd())
        commit = self._target_commit(repo)
        if commit is None:
            cause = f"Cannot find the branch {self.target or 'that work is merged into'}."
            raise UsageError(cause, "Name it with --target.")
        outcomes = Outcomes(repo)
        outcomes.update(commit, self.weeks)
        return outcomes

    def _target_commit(self, repo: Repository) -> str | None:
        if self.target:
            return repo.resolve(self.target)
        if default := default_branch(repo, repo.remotes()):
            return default[1]
        return repo.resolve("main") or repo.resolve("master")


_history_options = option_group(
    "history",
    _History,
    option("--target", metavar="REF", help="where work is merged (default: the default branch)"),
    option(
        "--weeks", metavar="N", type=positive(float), default=2, help="to wait for a merge, and after it (default: 2)"
    ),
    option("--label", type=click.Choice(("survival", "merged")), default="survival", help="what counts as success"),
    title="Outcomes from git history",
)
_data_option = click.option("--data", type=PATH, help="a labels.csv, or its folder (default: the archive)")


@click.command(cls=Command)
@format_option()
@critic_options
@_data_option
@_history_options
@click.option("--cross-validate", is_flag=True, help="fit anew: by task, and with each agent left out")
@click.option(
    "--good-enough",
    metavar="SCORE",
    type=number(float, 0, 1, "from 0 to 1"),
    default=0.5,
    help="where to stop early (default: 0.5)",
)
@click.option("--plot", metavar="FILE", type=PATH, help="write the calibration plot, as SVG")
def measure(
    format_name: str,
    settings: CriticSettings,
    data: Path | None,
    history: _History,
    cross_validate: bool,
    good_enough: float,
    plot: Path | None,
) -> int:
    is_embedded = settings.policy.backend == "embedded"
    if cross_validate and (not is_embedded or settings.names_weights):
        raise UsageError("--cross-validate fits the embedded model anew.", "Drop it, or --backend and --weights.")
    everything = _examples(data, history, settings)
    examples = [example for example in everything if example.success is not None]
    if not examples:
        raise CannotVerify("No run has an outcome yet.", "See `verify-gate critic outcomes`, or pass --data.")
    if cross_validate:
        scores = measuring.cross_validated(everything)
    elif is_embedded:
        scores = measuring.scored_by_model(settings.model(), examples, warn)
    else:
        scores = measuring.scored_remotely(settings.scorer, examples, warn)
    threshold = scores.threshold if settings.policy.threshold is None else settings.policy.threshold
    evaluation = evaluate(examples, scores, threshold, good_enough)
    if plot:
        write_atomically(plot, calibration_plot(evaluation.calibration).encode())
    _print(format_name, evaluation.to_json(), tables.evaluation(evaluation))
    return 0


@click.command(cls=Command, epilog="With --backend llm, that model labels the rubrics.")
@format_option()
@critic_options
@_data_option
@_history_options
@click.option("--output", metavar="FILE", type=PATH, help="default: this clone's own model")
@click.option("--from-scratch", is_flag=True, help="do not start from the shipped model")
@click.option("--force", is_flag=True, help="write it even if it does not beat the other models and length")
@click.option("--credit", multiple=True, help="a source of the data, to name in the model")
def train(
    format_name: str,
    settings: CriticSettings,
    data: Path | None,
    history: _History,
    output: Path | None,
    from_scratch: bool,
    force: bool,
    credit: tuple[str, ...],
) -> int:
    request = TrainingRequest(
        output=output or trained_path(Repository.find(Path.cwd()).state_dir),
        examples=_examples(data, history, settings),
        policy=settings.policy,
        model_in_use=settings.model,
        from_scratch=from_scratch,
        is_forced=force,
        credits=credit,
    )
    training = retrain(request, warn)
    facts = {
        "runs": training.runs,
        "segments": training.segments,
        "rubrics": training.rubrics,
        "credits": training.credits,
        "auc": training.auc,
        "current_auc": training.current_auc,
        "shipped_auc": training.shipped_auc,
        "shortest_auc": training.shortest_auc,
        "inputs": training.inputs,
        "refusal": training.refusal,
        "threshold": training.threshold,
        "regression": training.regression,
        "output": str(training.output),
        "written": training.is_written,
    }
    _print(format_name, facts, tables.training(training))
    return 0 if training.is_written else 1


@click.command(cls=Command)
@format_option()
@_history_options
def list_outcomes(format_name: str, history: _History) -> int:
    outcomes = history.outcomes()
    for problem in outcomes.problems:
        warn(problem)
    rows = []
    for run_id, outcome in sorted(outcomes.by_run.items(), reverse=True):
        rows.append({"id": run_id, "success": outcome.success(history.label), **outcome.to_json()})
    _print(format_name, rows, tables.outcomes(rows))
    return 0


def _examples(data: Path | None, history: _History, settings: CriticSettings) -> list[Example]:
    if data:
        return read_examples(data, settings.scorer.redact)
    outcomes = history.outcomes()
    examples = outcomes.examples(history.label)
    for problem in outcomes.problems:
        warn(problem)
    return examples


def _print(format_name: str, data: object, lines: list[str]) -> None:
    print(json.dumps(_plain(data), indent=2) if format_name == "json" else "\n".join(map(printable, lines)))


def _plain(value: object) -> object:
    if isinstance(value, metrics.Estimate):
        value = value.to_json()
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return round(value, 4) if isinstance(value, float) else value
