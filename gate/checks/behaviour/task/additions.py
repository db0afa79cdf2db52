"""Whether a change gives callers something new to use. A task can be met that way, with its example left as it is."""

from contextlib import suppress

from gate.projects.examples import ExampleRunner
from gate.projects.layout import Layout


def added_interface(runner: ExampleRunner) -> set[str]:
    """The names of the public functions, methods and optional parameters that the base lacks."""
    layout = runner.layout
    if not layout.called_language.replays_calls:
        return set()
    paths = runner.changed_sources
    added = _interface(layout, paths, is_new=True) - _interface(layout, paths, is_new=False)
    return {parameter or function.rpartition(".")[2] for function, parameter in added}


def _interface(layout: Layout, paths: list[str], *, is_new: bool) -> set[tuple[str, str]]:
    """Each name, alone and with each of its parameters. A function that only moves to another file is not new."""
    replayer, files = layout.called_language.replayer(layout.suite), layout.new if is_new else layout.old
    found = set()
    for path in paths:
        with suppress(SyntaxError):
            for each in replayer.definitions(path, layout.read(files, path) or b"", files):
                if each.is_public and each.parameters is not None:
                    found |= {(each.name, parameter.name) for parameter in each.parameters if parameter.is_optional}
                    found |= set() if each.is_implicit else {(each.name, "")}
    return found
