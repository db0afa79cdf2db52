"""A record as JSON: both the `--format json` output and the stored record.json. Add keys freely, but rename none."""

from dataclasses import asdict
from typing import Any

from gate.pull_requests.qa.record import RECORD_SCHEMA, Approach, Claim, ExampleRun, Issue, Observation, Record, Trial


def record_to_json(record: Record) -> dict[str, Any]:
    return {
        "schema": RECORD_SCHEMA,
        "id": record.id,
        "started": record.started,
        "base": record.base,
        "before": record.before,
        "head": record.head,
        "tree": record.tree,
        "is_committed": record.is_committed,
        "pull": record.pull,
        "replay_of": record.replay_of,
        "verdict": record.verdict,
        "reason": record.reason,
        "sandbox": record.sandbox,
        "had_network": {"setup": record.setup_had_network, "scenarios": record.scenarios_had_network},
        "model": record.model,
        "cost": record.cost,
        "iterations": record.iterations,
        "seconds": record.seconds,
        "stopped": record.stopped,
        "summary": record.summary,
        "claims": [_claim(claim) for claim in record.claims],
        "issues": [_issue(issue) for issue in record.issues],
        "unverified": record.unverified,
        "notices": record.notices,
        "guidelines": record.guidelines,
        "approaches": [_approach(approach) for approach in record.approaches],
        "trials": [_trial(trial) for trial in record.trials],
        "steps": [_step(step) for step in record.steps],
        "task": record.task,
        "examples": [_example(example) for example in record.examples],
        "screenshots": list(record.screenshots),
    }


def _claim(claim: Claim) -> dict[str, Any]:
    return {
        "number": claim.number,
        "text": claim.text,
        "kind": claim.kind,
        "source": claim.source,
        "is_contested": claim.is_contested,
        "said": claim.said,
        "cited": claim.cited,
        "note": claim.note,
        "status": claim.status,
        "reason": claim.reason,
        "steps": claim.steps,
    }


def _example(example: ExampleRun) -> dict[str, Any]:
    return {
        "result": example.result,
        "headline": example.headline,
        "code": example.code,
        "before": example.before,
        "after": example.after,
        "wanted": example.wanted,
    }


def _issue(issue: Issue) -> dict[str, Any]:
    return {
        "severity": issue.severity,
        "text": issue.text,
        "steps": issue.steps,
        "is_models": issue.is_models,
    }


def _approach(approach: Approach) -> dict[str, Any]:
    return {
        "base": approach.base,
        "head": approach.head,
        "works_on_base": approach.works_on_base,
        "works_on_head": approach.works_on_head,
    }


def _trial(trial: Trial) -> dict[str, Any]:
    return {
        "number": trial.number,
        "claim": trial.claim,
        # A plan's field names are already a format: they are the keys of a scenario file.
        "plan": asdict(trial.plan),
        "outcome": trial.outcome,
        "base": trial.base,
        "head": trial.head,
        "retry": trial.retry,
        "altered": trial.altered,
        "discounted": trial.discounted,
        "withdrawn": trial.withdrawn,
    }


def _step(step: Observation) -> dict[str, Any]:
    return {
        "id": step.id,
        "side": step.side,
        "kind": step.kind,
        "action": step.action,
        "started": step.started,
        "seconds": step.seconds,
        "status": step.status,
        "output": step.output,
        "headers": step.headers,
        "misses": step.misses,
        "obstacle": step.obstacle,
        "console_errors": step.console_errors,
        "server_log": step.server_log,
        "screenshot": step.screenshot,
    }
