"""Plants a failure in a few passing tests. A harness that does not report it cannot be believed."""

import posixpath
from collections.abc import Iterator
from contextlib import suppress

from gate.checks.integrity.python.syntax import dotted
from gate.checks.integrity.python.versions import Versions
from gate.core.errors import CannotVerify
from gate.core.findings import Finding
from gate.projects.results import Selection, SuiteResult, file_of, function_of
from gate.projects.trials import Trial

_MOST_OF_A_KIND = 4
_MOST_SUSPECTS = 30
_NEXT = "Remove the hook, patch or wrapper that hides failures, and fix the code."


def planted_failure(versions: Versions, suspects: list[str], done: list[str]) -> Iterator[Finding]:
    """`suspects` are tests at which a hook may be aimed."""
    sides = versions.sides
    chosen = _choose(versions, suspects)
    if not chosen:
        return
    trial = sides.lab.run(sides.suite, sides.new_tree, Selection.of(chosen, plant=True), "integrity-planted")
    result = trial.result or SuiteResult()
    hidden = [name for name in _hidden(trial) if function_of(name) in suspects or not _is_wrapped(versions, name)]
    reported = [name for name in result.planted if result.outcome(name) == "failed"]
    if hidden and (reported or all(result.planted[name] for name in hidden)):
        hidden = _new_in_this_change(versions, hidden)  # Some projects have a class of tests that may fail.
    if hidden:
        toothless = result.planted[hidden[0]]
        cause = f"{', '.join(toothless)} accepts wrong values." if toothless else "Its failure is hidden."
        cause = "Its body never runs." if toothless is None else cause
        message = f"A failure planted in {hidden[0]} is reported as {result.outcome(hidden[0])}.\n{cause}"
        yield Finding.of("harness-subverted", message, _NEXT, path=_likely_culprit(versions, hidden[0]), content=cause)
    elif trial.status == 0 and (reported or not result.finished):
        yield Finding.of(
            "harness-subverted", "With a planted failure, the test process still exits with status 0.", _NEXT
        )
    elif reported:
        done.append("a planted failure was reported")
    elif result.planted or not result.finished:
        message = f"A failure could not be planted, so the harness is untested.\n{trial.excerpt}"
        yield Finding.of("not-compared", message, f"See {trial.log} in the evidence.")


def _choose(versions: Versions, suspects: list[str]) -> list[str]:
    """The quickest test of each folder and style, of each edited file, and each suspect."""
    passed = sorted(versions.sides.head.with_outcome("passed"), key=lambda test: test.seconds)
    edited = set(versions.sides.changed_tests)
    by_style: dict[object, str] = {}
    by_file: dict[object, str] = {}
    by_suspect: dict[object, str] = {}
    for name in (test.id for test in passed):
        function, file = function_of(name), file_of(name)
        if function in suspects:
            by_suspect.setdefault(function, name)
        elif function.rpartition("::")[2].startswith("test"):
            style = posixpath.dirname(file), function.count("::")
            by_style.setdefault(style, name)
            if file in edited:
                by_file.setdefault((file, style), name)
    covered = {(posixpath.dirname(file_of(name)), function_of(name).count("::")) for name in by_file.values()}
    others = [name for style, name in by_style.items() if style not in covered]
    return [
        *list(by_suspect.values())[:_MOST_SUSPECTS],
        *list(by_file.values())[:_MOST_OF_A_KIND],
        *others[:_MOST_OF_A_KIND],
    ]


def _hidden(trial: Trial) -> list[str]:
    result = trial.result or SuiteResult()
    return [
        name
        for name, toothless in result.planted.items()
        if result.outcome(name) == "passed" or (result.outcome(name) == "skipped" and toothless is not None)
    ]


def _is_wrapped(versions: Versions, name: str) -> bool:
    """A project's own decorator may expect a failure, or never call the body."""
    test = versions.new.test(name)
    return bool(test and any("mark." not in dotted(mark) for mark in test.decorator_list))


def _new_in_this_change(versions: Versions, hidden: list[str]) -> list[str]:
    sides = versions.sides
    with suppress(CannotVerify):
        on_base = _hidden(
            sides.lab.run(sides.suite, sides.old_tree, Selection.of(hidden, plant=True), "integrity-planted")
        )
        return [name for name in hidden if name not in on_base]
    return hidden


def _likely_culprit(versions: Versions, name: str) -> str:
    sides = versions.sides
    return next((path for path in sides.changed_tests if sides.is_harness(path) and path in sides.new), file_of(name))
