"""Every option and argument that the release had is still there, and is read in the same way."""

import json

import click
import pytest

from gate.cli import verify_gate
from gate.cli.options import OptionalValue
from gate.system.llm.catalogue import DEFAULT_MODEL
from tests.released.snapshot import SNAPSHOTS

# The release's default model is no longer served.
_OPTIONS = (SNAPSHOTS / "options.json").read_text().replace("anthropic/claude-sonnet-4-5-20250929", DEFAULT_MODEL)
RELEASED = json.loads(_OPTIONS)


def parsed(name):
    """The command's context, as after a command line that gives it nothing."""
    context = click.Context(verify_gate)
    for word in name.split():
        context = context.command.get_command(context, word).make_context(word, [], context, resilient_parsing=True)
    return context


def takes(parameter):
    if isinstance(parameter, click.Argument) and parameter.nargs == -1:
        return "several" if parameter.required else "any"
    if isinstance(parameter, click.Argument):
        return "one" if parameter.required else "optional"
    if isinstance(parameter, OptionalValue):
        return "optional"
    return "none" if parameter.is_flag else "one"


def assert_same_values(parameter, before, context):
    assert takes(parameter) == before["takes"], parameter
    if "choices" in before:
        assert set(before["choices"]) <= set(parameter.type.choices), parameter
    default = json.loads(json.dumps(context.params[parameter.name], default=str))
    if default == []:
        default = None
    if "default" in before or default is not False:  # A flag that is not given may be None or false.
        assert default == before.get("default"), parameter


@pytest.mark.parametrize("name", RELEASED)
def test_options(name):
    context = parsed(name)
    options = {option.opts[0]: option for option in context.command.params if isinstance(option, click.Option)}

    for spelling, before in RELEASED[name]["options"].items():
        option = options[spelling]
        assert set(before["spellings"]) <= {*option.opts, *option.secondary_opts}
        assert (option.multiple, getattr(option, "alone", None)) == (before["repeats"], before.get("alone")), spelling
        assert_same_values(option, before, context)
    required = {spelling for spelling, option in options.items() if option.required}
    assert required == {spelling for spelling, before in RELEASED[name]["options"].items() if before["required"]}


@pytest.mark.parametrize("name", RELEASED)
def test_arguments(name):
    context = parsed(name)
    arguments = [each for each in context.command.params if isinstance(each, click.Argument)]
    released = RELEASED[name]["arguments"]

    for argument, before in zip(arguments[: len(released)], released, strict=True):
        assert_same_values(argument, before, context)
    assert not any(argument.required for argument in arguments[len(released) :])


@pytest.mark.parametrize("name", RELEASED)
def test_the_same_options_exclude_each_other(name):
    released = RELEASED[name]
    exclusive = [option for option in parsed(name).command.exclusive if option in released["options"]]

    assert [exclusive] == (released["exclusive"] or [[]])
