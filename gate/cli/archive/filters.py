"""The options that choose among stored runs."""

import argparse

from gate.core.label import JUDGEMENTS
from gate.results.archive.index import Filter, moment


def add_filters(
    parser: argparse.ArgumentParser, by_agent: str = "--agent", by_model: str = "--model"
) -> argparse.ArgumentParser:
    add = parser.add_argument_group("filters").add_argument
    add("--verdict", choices=("passed", "blocked", "error"))
    add("--rule", help="runs with an error of this rule")
    add(by_agent, dest="by_agent", metavar="NAME")
    add(by_model, dest="by_model", metavar="NAME")
    add("--branch")
    add("--label", choices=(*JUDGEMENTS, "any", "none"))
    add("--since", metavar="WHEN", help="a date, or an age such as 12h, 7d or 2w")
    add("--until", metavar="WHEN")
    return parser


def chosen_filter(args: argparse.Namespace) -> Filter:
    since, until = (text and moment(text) for text in (args.since, args.until))
    return Filter(args.verdict, args.rule, args.by_agent, args.by_model, args.branch, args.label, since, until)
