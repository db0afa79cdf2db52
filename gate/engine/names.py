"""The names that a run carries: its branch, agent and model. Any of them can hold a token by mistake."""

from collections.abc import Callable
from dataclasses import replace

from gate import __version__
from gate.checks.context import RunContext
from gate.core.digest import digest
from gate.core.findings import CheckResult
from gate.core.run import Run
from gate.results.archive.cache import Cache, Entry
from gate.system.environment import secret_values


def with_names_redacted(run: Run, context: RunContext, cache: Cache) -> Run:
    """Names that were clean before are remembered, since loading the rules would slow a run on a verified tree."""
    origin, rules = run.origin, context.policy.secrets.rules
    ref = run.ref and run.ref.removeprefix("refs/heads/")
    names = sorted({name for name in (run.branch, ref, origin.agent, origin.model) if name})
    values = sorted(secret_values(context.policy.tests.env))
    key = digest(__version__, "names", names, rules, values)
    if not names or cache.get(key):
        return run
    from gate.secrets.redaction import Redactor

    # Not the run's own redactor, which hides every value of a .env file: a model's name may well be one.
    redact = Redactor(values, rules).text
    if all(redact(name) == name for name in names):
        cache.remember(key, Entry(run.id, [], CheckResult()))
        return run
    return _redacted(run, redact)


def _redacted(run: Run, redact: Callable[[str], str]) -> Run:
    agent, model = run.origin.agent, run.origin.model
    return replace(
        run,
        branch=run.branch and redact(run.branch),
        ref=run.ref and redact(run.ref),
        notices=tuple(map(redact, run.notices)),
        profile_reason=redact(run.profile_reason),
        origin=replace(run.origin, agent=agent and redact(agent), model=model and redact(model)),
    )
