"""Prints the options of every command, as the released argparse parsers declare them. See `record.sh`."""

import argparse
import json
from importlib import import_module

from gate import cli

TAKES = {None: "one", 0: "none", "?": "optional", "*": "any", "+": "several"}


def describe(action):
    facts = {"takes": TAKES[action.nargs]}
    if action.choices:
        facts["choices"] = list(action.choices)
    if action.default not in (None, [], argparse.SUPPRESS):
        facts["default"] = action.default
    if action.option_strings:
        facts["spellings"] = action.option_strings
        facts["repeats"] = isinstance(action, argparse._AppendAction)
        facts["required"] = action.required
    if action.option_strings and action.nargs == "?":
        facts["alone"] = action.const
    return facts


def walk(name, parser):
    facts = {"options": {}, "arguments": [], "exclusive": []}
    yield name, facts
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for word, subparser in action.choices.items():
                yield from walk(f"{name} {word}", subparser)
        elif not action.option_strings:
            facts["arguments"].append(describe(action))
        elif action.dest != "help":
            facts["options"][action.option_strings[0]] = describe(action)
    for group in parser._mutually_exclusive_groups:
        facts["exclusive"].append([action.option_strings[0] for action in group._group_actions])


def main():
    commands = {}
    for name in [*cli.COMMANDS, *map(" ".join, sorted(cli._SUBCOMMANDS))]:
        parser = argparse.ArgumentParser()
        import_module("gate.cli." + name.replace(" ", "_").replace("-", "_")).configure(parser)
        commands.update(walk(name, parser))
    lines = ["{"]
    for name, facts in commands.items():
        options = [f'   "{key}": {json.dumps(value, default=str)}' for key, value in facts["options"].items()]
        lines.append(f' "{name}": {{')
        lines.append(f'  "arguments": {json.dumps(facts["arguments"], default=str)},')
        lines.append(f'  "exclusive": {json.dumps(facts["exclusive"])},')
        lines.append('  "options": {\n' + ",\n".join(options) + "\n  }\n },")
    print("\n".join(lines).removesuffix(",") + "\n}")


if __name__ == "__main__":
    main()
