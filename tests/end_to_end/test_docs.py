"""The manual's links lead somewhere, and the commands and options that it names exist."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import click
import pytest
from markdown_it import MarkdownIt
from markdown_it.token import Token

from gate.cli import verify_gate
from tests.support.repo import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)

# The program starts a line, or follows a prompt, an operator or a variable. Its words end at a comment or an operator.
COMMAND_LINE = re.compile(r"(?:^ *|\$ |&& |; |run: |=\S* )verify-gate (.*?)(?= #| [|>&]|;|$)", re.M)
QUOTED = re.compile(r"'[^']*'|\"[^\"]*\"")
OPTION = re.compile(r"--[a-z][a-z-]*")
# Options that the manual names alone in backticks, and that belong to other programs.
FOREIGN_OPTIONS = {
    *("--no-verify",),  # git
    *("--lf", "--sw", "--failfast", "--parallel", "--dist", "--maxprocesses"),  # Python's test runners
    *("--watch", "--bail", "--output-format"),  # JavaScript's, and agents
    *("--exclude-files", "--exclude-lines", "--exclude-secrets"),  # detect-secrets
    *("--tests-first", "--seed", "--cov"),  # benchmarks and pytest-cov
}


@cache
def tokens(page: Path) -> list[Token]:
    return MarkdownIt().enable("table").parse(page.read_text())


def inline_tokens(page: Path) -> Iterator[Token]:
    for block in tokens(page):
        yield from block.children or ()


def anchors(page: Path) -> set[str]:
    """The headings' ids, as GitHub makes them."""
    found: set[str] = set()
    for opening, heading in zip(tokens(page), tokens(page)[1:], strict=False):
        if opening.type != "heading_open":
            continue
        title = "".join(part.content for part in heading.children)
        slug = re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
        anchor, repeats = slug, 0
        while anchor in found:
            repeats += 1
            anchor = f"{slug}-{repeats}"
        found.add(anchor)
    return found


def relative_links(page: Path) -> Iterator[str]:
    for token in inline_tokens(page):
        link = token.attrGet("href") or token.attrGet("src")
        if link and not urlsplit(link).scheme:
            yield unquote(link)


def broken_links(page: Path) -> list[str]:
    broken = []
    for link in relative_links(page):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target.resolve())):
            broken.append(link)
    return broken


def options_of(command: click.Command) -> set[str]:
    return {"--help", *(name for option in command.params for name in option.opts + option.secondary_opts)}


def all_options(command: click.Command) -> set[str]:
    context = click.Context(command)
    names = command.list_commands(context) if isinstance(command, click.Group) else []
    return options_of(command).union(*(all_options(command.get_command(context, name)) for name in names))


def exists(line: str) -> bool:
    """Whether the words after `verify-gate` name a command, and only options that it has."""
    words = QUOTED.sub("TEXT", line).split()
    command: click.Command = verify_gate
    while isinstance(command, click.Group) and words and re.fullmatch(r"[a-z][a-z-]*", words[0]):
        context = click.Context(command)
        if words[0] not in command.list_commands(context):
            return False
        command = command.get_command(context, words.pop(0))
    named = (OPTION.match(word.lstrip("[")) for word in words)
    return {option[0] for option in named if option} <= options_of(command)


def unknown_commands(page: Path) -> list[str]:
    spans = [token.content for token in inline_tokens(page) if token.type == "code_inline"]
    blocks = [token.content.replace("\\\n", " ") for token in tokens(page) if token.type == "fence"]
    # Sample output quotes commands in backticks.
    spans += [span for block in blocks for span in re.findall(r"`([^`\n]+)`", block)]
    lines = [line for code in spans + blocks for line in COMMAND_LINE.findall(code)]
    return [line for line in lines if not exists(line)]


def unknown_options(page: Path) -> list[str]:
    """Of those that stand alone in the text, as in `--base REF`, and so may belong to any command."""
    known = all_options(verify_gate) | FOREIGN_OPTIONS
    named = (OPTION.match(token.content) for token in inline_tokens(page) if token.type == "code_inline")
    return [option[0] for option in named if option and option[0] not in known]


@every_page
def test_links_resolve(page):
    assert broken_links(page) == []


@every_page
def test_commands_and_options_exist(page):
    assert unknown_commands(page) == []
    assert unknown_options(page) == []


def test_the_readme_lists_every_page():
    linked = {ROOT / link.partition("#")[0] for link in relative_links(ROOT / "README.md")}

    assert [page.name for page in PAGES[1:] if page not in linked] == []


def test_mistakes_in_a_page_are_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# The `--quick` run\n\n"
        "[a](#the---quick-run) [b](#slow) [c](gone.md) `--base REF` `--bass REF` `verify-gate archive lost`\n\n"
        "```sh\nverify-gate run --quick  # or --slow\nKEY=1 verify-gate wait --quick\n```\n"
    )

    assert broken_links(page) == ["#slow", "gone.md"]
    assert unknown_commands(page) == ["archive lost", "wait --quick"]
    assert unknown_options(page) == ["--bass"]
