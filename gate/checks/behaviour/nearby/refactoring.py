"""Which differences an honest refactoring may bring. They are shown, but do not block it."""

import re

from gate.checks.behaviour.nearby.targets import Targets
from gate.checks.behaviour.nearby.trials import Trial
from gate.projects.calls.replayer import Definition


def is_allowed(trial: Trial, targets: Targets) -> bool:
    before, after = trial.before, trial.after
    if trial.difference == "no longer fails":
        return True
    if trial.difference == "other error":  # Whoever caught the old error catches this one.
        return before.error in (after.error, *after.error_bases)
    if before.kind != "value" or after.kind != "value":
        return False
    renamed = _names(targets.old) ^ _names(targets.new)
    return _without(renamed, repr(before.shapes)) == _without(renamed, repr(after.shapes))


def reordered_functions(targets: Targets) -> set[str]:
    """The ids of those whose parameters changed places, or became fewer. One call then means two different things."""
    old = {each.name: _positions(each) for each in targets.replaced}
    reordered = set()
    for function in targets.edited:
        before, after = old.get(function.name, {}), _positions(function)
        has_fewer = len(function.parameters or ()) < len(before)
        if has_fewer or any(before[name] != after[name] for name in before.keys() & after.keys()):
            reordered.add(function.id)
    return reordered


def _positions(function: Definition) -> dict[str, int]:
    return {each.name: number for number, each in enumerate(function.parameters or ()) if not each.is_named}


def _names(definitions: list[Definition]) -> set[str]:
    return {each.owner or each.name for each in definitions}


def _without(names: set[str], text: str) -> str:
    return re.sub(r"\w+", lambda word: "" if word[0] in names else word[0], text)
