"""`verify-gate explain`."""

import re
import shutil
import sys
import textwrap
from collections.abc import Iterable

import click

from gate.cli.commands import Command
from gate.core.errors import UsageError
from gate.core.rules import BUILT_IN_RULES, JUDGEMENTS, OBSTACLES, RULES, Rule
from gate.results.manual import explanation, sections
from gate.results.reports.wording import printable

_EFFECTS = {"error": "blocks", "warning": "warns", "note": "note"}
_MOST_SUGGESTED = 4
_WIDEST = 100


@click.command(
    cls=Command, epilog="RULE is the id in a finding's brackets. With none, or a check's name, it lists rules."
)
@click.argument("name", metavar="[RULE]", required=False)
def explain(name: str | None) -> int:
    if name is None:
        print(_listing([*JUDGEMENTS, *OBSTACLES]))
        return 0
    name = re.sub(r"^[\s\[`'\"]+|[\s\]`'\":,.]+$", "", name)
    # Another tool's id keeps its spelling.
    if "/" not in name:
        name = re.sub(r"[\s_]+", "-", name.lower())
    if name in BUILT_IN_RULES:
        print(_listing(BUILT_IN_RULES[name]))
    else:
        print(f"{printable(name)}\n\n{_fitted(_text_for(name))}")
    return 0


def _listing(names: Iterable[str]) -> str:
    rows = [("rule", "agent", "person", "meaning")]
    for name in names:
        rule = RULES[name]
        effects = ("status 3",) * 2 if name in OBSTACLES else (_EFFECTS[rule.agent], _EFFECTS[rule.person])
        rows.append((name, effects[0], effects[1], rule.summary))
    width = max(len(row[0]) for row in rows)
    table = "\n".join(f"{name:{width}}  {agent:8}  {person:8}  {summary}" for name, agent, person, summary in rows)
    return f"{table}\n\n`verify-gate explain RULE` gives an example, and says what to do."


def _text_for(name: str) -> str:
    text = explanation(name)
    if text is None:
        return _about_the_critic(name)
    if "/" in name:
        from gate.checks.plugins import installed_rule

        if rule := installed_rule(name):
            return _about_a_plugin(name, rule)
    return text


def _about_a_plugin(name: str, rule: Rule) -> str:
    paragraphs = [
        rule.summary,
        f"The plug-in `{name.partition('/')[0]}` reports this. Its severity is `{rule.agent}` under the `agent`"
        f" profile, and `{rule.person}` under `person`. An error blocks.",
        "What to do: Follow the finding's next step. A person can run `verify-gate waive`, or set the severity of"
        f' `"{name}"` under `[rules]`.',
    ]
    return "\n\n".join(map(printable, paragraphs))


def _about_the_critic(name: str) -> str:
    """`critic score` prints the names of habits and of contradicted claims in brackets, just as a run prints rules."""
    from gate.critic.claims.contradictions import SHOWN
    from gate.critic.scoring.catalogue import SIGNALS

    for signal in SIGNALS:
        if signal.name == name:
            return f"{signal.description} A run reports this as `critic-issue`.\n\nWhat to do: {signal.next_step}"
    if name in SHOWN:
        return (
            f"The transcript contradicts the agent's final message: {SHOWN[name]}."
            " A run reports this as `false-claim` or `doubtful-claim`."
        )
    raise UsageError(f"There is no rule `{name}`.", _suggestion(name))


def _suggestion(name: str) -> str:
    import difflib

    known = [rule for rule in sections() if "/" not in rule]
    containing = [rule for rule in known if len(name) > 2 and name in rule]
    near = list(dict.fromkeys([*containing, *difflib.get_close_matches(name, known, cutoff=0.7)]))
    advice = "`verify-gate explain` lists the rules. For a command of your own, the rule is `command-failed`."
    if not near:
        return advice
    names = " or ".join(f"`{rule}`" for rule in near[:_MOST_SUGGESTED])
    return f"Did you mean {names}? {advice}"


def _fitted(text: str) -> str:
    """On a terminal, paragraphs are wrapped between words. Examples are indented, and stay as they are."""
    if not sys.stdout.isatty():
        return text
    width = min(shutil.get_terminal_size().columns, _WIDEST)
    wrapper = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
    return "\n".join(line if line.startswith(" ") else wrapper.fill(line) for line in text.split("\n"))
