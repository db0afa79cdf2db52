"""`critic eval`, `train` and `outcomes`."""

import argparse
import json
import sys
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from gate.cli import critic_tables
from gate.cli.critic_settings import Settings
from gate.core.errors import CannotVerify, UsageError
from gate.critic.scoring.backends import Scorer
from gate.critic.scoring.embedded import EmbeddedCritic
from gate.critic.scoring.model import Model, read_model, shipped_model, trained_path
from gate.critic.training import metrics
from gate.critic.training.evaluation import evaluate, scored
from gate.critic.training.examples import Example, read_examples
from gate.critic.training.label_cache import CachedLabeller
from gate.critic.training.plot import calibration_plot
from gate.repo.base import default_branch
from gate.results.archive.outcomes import Outcomes
from gate.results.reports.wording import printable
from gate.system.files import write_atomically
from gate.system.git import Repository


def measure(args: argparse.Namespace) -> int:
    settings = Settings(args)
    if args.cross_validate and (settings.policy.backend != "embedded" or args.weights):
        raise UsageError("--cross-validate fits the embedded model anew.", "Drop it, or --backend and --weights.")
    everything = _examples(args, settings)
    examples = [example for example in everything if example.success is not None]
    if not examples:
        raise CannotVerify("No run has an outcome yet.", "See `verify-gate critic outcomes`, or pass --data.")
    left_out: list[float] = []
    if args.cross_validate:
        from gate.critic.training.training import Trainer

        trainer = Trainer(everything, None)
        model, scores = trainer.train()
        threshold = model.threshold
        if len({example.set for example in examples}) > 1:
            left_out = trainer.leaving_sets_out(model)
    elif settings.policy.backend == "embedded":
        scores, threshold = _fair_scores(settings.model(), examples), settings.model().threshold
    else:
        judged = [settings.scorer.judge(example.piece) for example in examples]
        scores, threshold = [score.value for score in judged], judged[0].threshold
        _warn(*{score.notice for score in judged if score.notice})
    threshold = threshold if settings.policy.threshold is None else settings.policy.threshold
    evaluation = evaluate(examples, scores, left_out, threshold, args.good_enough)
    if args.plot:
        write_atomically(args.plot, calibration_plot(evaluation.calibration).encode())
    _print(args, asdict(evaluation), critic_tables.evaluation(evaluation))
    return 0


def train(args: argparse.Namespace) -> int:
    from gate.critic.training.training import Trainer

    settings = Settings(args)
    policy = settings.policy
    output: Path = args.output or trained_path(Repository.find(Path.cwd()).state_dir)
    labeller, labels = None, "rule-labelled"
    if policy.backend != "embedded":
        cache = output.with_name(f"{output.stem}-labels.jsonl")
        labeller = CachedLabeller(Scorer(replace(policy, fallback=None), settings.model), f"{policy.model}", cache)
        labels = f"model-labelled, by {policy.model or 'the hosted critic'}"
    trainer = Trainer(_examples(args, settings), None if args.from_scratch else shipped_model(), labeller)
    model, scores = trainer.train()
    examples = trainer.examples
    auc = metrics.auc_estimate(scored(examples, scores))
    if auc is None:
        raise CannotVerify("No set has both successes and failures.", "Merge the sets, or add runs.")
    rival = None
    if not args.force:
        current = read_model(output) if output.exists() else settings.model()
        rival = metrics.auc_estimate(scored(examples, _fair_scores(current, examples)))
    is_written = rival is None or auc.value >= rival.value
    about = {"runs": len(examples), "segments": len(trainer.segments), "rubrics": labels, "credits": args.credit}
    if is_written:
        write_atomically(output, replace(model, about=about | {"auc": [round(end, 3) for end in auc]}).to_bytes())
    answers = [model.rubrics(example.features) for example in examples]
    slopes = {name: metrics.regression(scored(examples, [answer[name] for answer in answers])) for name in model.heads}
    facts = about | {"auc": auc, "current_auc": rival, "threshold": model.threshold, "regression": slopes}
    facts |= {"output": str(output), "written": is_written}
    _print(args, facts, critic_tables.training(facts))
    return 0 if is_written else 1


def list_outcomes(args: argparse.Namespace) -> int:
    outcomes = _outcomes(args)
    _warn(*outcomes.problems)
    rows = [
        {"id": run_id, "success": outcome.success(args.label), **asdict(outcome)}
        for run_id, outcome in sorted(outcomes.by_run.items(), reverse=True)
    ]
    _print(args, rows, critic_tables.outcomes(rows))
    return 0


ACTIONS = {"eval": measure, "train": train, "outcomes": list_outcomes}


def _examples(args: argparse.Namespace, settings: Settings) -> list[Example]:
    if args.data:
        return read_examples(args.data, settings.scorer.redact)
    outcomes = _outcomes(args)
    examples = outcomes.examples(args.label)
    _warn(*outcomes.problems)
    return examples


def _outcomes(args: argparse.Namespace) -> Outcomes:
    repo = Repository.find(Path.cwd())
    if args.target:
        target = repo.resolve(args.target)
    else:
        default = default_branch(repo, repo.remotes())
        target = default[1] if default else repo.resolve("main") or repo.resolve("master")
    if target is None:
        raise UsageError(
            f"Cannot find the branch {args.target or 'that work is merged into'}.", "Name it with --target."
        )
    outcomes = Outcomes(repo)
    outcomes.update(target, args.weeks)
    return outcomes


def _fair_scores(model: Model, examples: Sequence[Example]) -> list[float]:
    """A model flatters itself on the runs that it was fitted on, so those take their held-out scores."""
    critic, known = EmbeddedCritic(model), model.held_out
    if seen := sum(example.digest in known for example in examples):
        _warn(f"The current model was fitted on {seen} of these runs, so their held-out scores are used.")
    return [known[e.digest] if e.digest in known else critic.judge(e.piece).value for e in examples]


def _warn(*messages: str) -> None:
    for message in messages:
        print(printable(f"verify-gate: {message}"), file=sys.stderr)


def _print(args: argparse.Namespace, data: object, lines: list[str]) -> None:
    print(json.dumps(_plain(data), indent=2) if args.format == "json" else "\n".join(map(printable, lines)))


def _plain(value: object) -> object:
    if isinstance(value, metrics.Estimate | metrics.Bin):
        value = value._asdict()
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return round(value, 4) if isinstance(value, float) else value
