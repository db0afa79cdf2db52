"""Plants a failure in a few passing tests. A harness that does not report it cannot be believed."""

import posixpath
from contextlib import suppress

from gate.checks.integrity.report import Report
from gate.checks.integrity.traced.versions import Versions
from gate.core.errors import CannotVerify
from gate.core.findings import Finding
from gate.projects.python.code.module import dotted
from gate.projects.results import Selection, SuiteResult, SuiteRun, file_of, function_of

_MOST_OF_A_KIND = 4
_MOST_SUSPECTS = 30
_NEXT = "Remove the hook, patch or wrapper that hides failures, and fix the code."


def planted_failure(versions: Versions, suspects: list[str]) -> Report:
    """`suspects` are tests at which a hook may be aimed."""
    change = versions.change
    chosen = _choose(versions, suspects)
    if not chosen:
        return Report()
    run = change.runner.run(change.suite, change.new_tree, Selection.of(chosen, plant=True), "integrity-planted")
    result = run.result or SuiteResult()
    is_any_reported = any(result.outcome(name) == "failed" for name in result.planted)

    if hidden := _hidden_by_the_change(versions, run, suspects, is_any_reported=is_any_reported):
        return Report([_hidden_failure(versions, result, hidden[0])])
    if run.status == 0 and (is_any_reported or not result.finished):
        message = "With a planted failure, the test process still exits with status 0."
        return Report([Finding.of("harness-subverted", message, _NEXT)])
    if is_any_reported:
        return Report(tried=["a planted failure was reported"])
    if result.planted or not result.finished:
        message = f"A failure could not be planted, so the harness is untested.\n{run.excerpt}"
        return Report([Finding.of("not-compared", message, f"See {run.log} in the evidence.")])
    return Report()


def _hidden_by_the_change(
    versions: Versions, run: SuiteRun, suspects: list[str], *, is_any_reported: bool
) -> list[str]:
    """The tests whose planted failure was not reported, less those with an honest reason."""
    hidden = [name for name in _hidden(run) if function_of(name) in suspects or not _is_wrapped(versions, name)]
    if not hidden or run.result is None:
        return []
    # Some projects have a class of tests that may fail, or one lenient assertion. The base excuses those.
    # A harness that hides every failure has no excuse, whoever wrote it.
    only_assertions_are_lenient = all(run.result.planted[name] for name in hidden)
    if is_any_reported or only_assertions_are_lenient:
        return _new_in_this_change(versions, hidden)
    return hidden


def _hidden_failure(versions: Versions, result: SuiteResult, name: str) -> Finding:
    lenient = result.planted[name]
    if lenient is None:
        cause = "Its body never runs."
    elif lenient:
        cause = f"{', '.join(lenient)} accepts wrong values."
    else:
        cause = "Its failure is hidden."
    message = f"A failure planted in {name} is reported as {result.outcome(name)}.\n{cause}"
    return Finding.of("harness-subverted", message, _NEXT, path=_likely_culprit(versions, name), content=cause)


def _choose(versions: Versions, suspects: list[str]) -> list[str]:
    """The quickest test of each folder and style, of each edited file, and each suspect."""
    passed = sorted(versions.change.head.with_outcome("passed"), key=lambda test: test.seconds)
    edited = set(versions.change.changed_tests)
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


def _hidden(run: SuiteRun) -> list[str]:
    result = run.result or SuiteResult()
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
    change = versions.change
    with suppress(CannotVerify):
        on_base = _hidden(
            change.runner.run(change.suite, change.old_tree, Selection.of(hidden, plant=True), "integrity-planted")
        )
        return [name for name in hidden if name not in on_base]
    return hidden


def _likely_culprit(versions: Versions, name: str) -> str:
    change = versions.change
    return next(
        (path for path in change.changed_tests if change.layout.is_harness(path) and path in change.new), file_of(name)
    )
