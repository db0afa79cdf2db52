"""The review's parsers and escaping, on generated input."""

import json
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gate.forges.markers import marker, read_marker
from gate.pull_requests.review.claims import locate
from gate.pull_requests.review.ledger import declines
from gate.pull_requests.review.sarif import lints_in_change
from gate.pull_requests.shared.linters import only_around, parse
from gate.pull_requests.shared.skills import parse_skill
from gate.repo.diff import read_diff
from gate.repo.trees import compose
from gate.results.reports.markup import cell, code, fenced, folded, prose
from gate.system.git import Repository
from tests.support.reviews import Page

PIECES = [
    *(
        "@team",
        "![x](http://a.test/x)",
        "<img src=x>",
        "[a]: b",
        "#12",
        "www.a.test",
        "&#64;team",
        "</details>",
        "<!--",
    ),
    *(
        "-->",
        "`",
        "``",
        "```",
        "~~~",
        "\\",
        "|",
        "\n",
        "\n\n",
        "\r",
        " ",
        "    ",
        "a",
        "*",
        "[",
        "](",
        "1. ",
        "> ",
        "\x85",
    ),
]
hostile = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


@settings(max_examples=300)
@given(hostile)
def test_untrusted_text_mentions_links_and_loads_nothing(text):
    table = f"| a | b |\n|---|---|\n| {cell(prose(text))} | {cell(code(text))} |"
    page = Page("\n\n".join([prose(text), folded(text, fenced(text)), f"x {code(text)}", table, "# End"]))

    assert set(page.tags) <= {
        "p",
        "code",
        "pre",
        "details",
        "summary",
        "ol",
        "li",
        "h1",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
    }
    assert not any(trigger in page.active for trigger in ("@", "://", "www.", "#12"))
    assert (page.tags[-1], page.tags.count("details"), page.tags.count("td")) == ("h1", 1, 2)


@pytest.mark.slow
@given(hostile | st.text())
def test_marker_holds_any_text_and_stays_one_comment(text):
    written = marker("review", title=text, line=-1)

    assert read_marker("review", f"{written}\n{text}") == {"version": 1, "title": text, "line": -1}
    assert (Page(written).tags, read_marker("review", f"Quoted: {written}")) == (["comment"], None)


lines = st.lists(st.sampled_from(["a", "b", "c", "diff --git a b", "@@ -1 +1 @@", "\r", "\0"]), max_size=8)


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(lines, lines)
def test_edits_turn_the_old_file_into_the_new(repo, tmp_path, old, new):
    git = Repository.find(repo.path, repo.env)
    texts = ("".join(f"{line}\n" for line in side).encode() for side in (old, new))
    before, after = (compose(git, git.empty_tree(), {'odd\n"name': text}, tmp_path) for text in texts)

    rebuilt = list(old)
    for file in read_diff(git, before, after).values():
        for edit in reversed(file.edits):
            rebuilt[edit.old.start - 1 : edit.old.stop - 1] = new[edit.new.start - 1 : edit.new.stop - 1]
        kept = [n for n in range(1, len(old) + 1) if not any(n in edit.old for edit in file.edits)]
        assert [new[file.follow(n)[0] - 1] for n in kept] == [old[n - 1] for n in kept]
    assert rebuilt == new


@given(
    st.lists(st.text("ab \t", max_size=6), min_size=1, max_size=8), st.text("ab \n", max_size=12), st.integers(-2, 12)
)
def test_a_located_quote_is_really_there(rows, quote, near):
    if span := locate(quote, rows, near):
        there = " ".join(" ".join(rows[span.start - 1 : span.stop - 1]).split())
        assert all(" ".join(part.split()) in there for part in quote.split("\n"))


@given(
    st.lists(
        st.sampled_from(
            ["---", "name: a", "name: [", "Triggers:", "- /x", "\t- y", "triggers: {a: b}", ": :", "", "text"]
        )
    )
)
def test_any_skill_is_read_or_refused_with_a_reason(rows):
    with suppress(ValueError):
        clean = parse_skill("\n".join(rows).encode(), "s/file.md")
        assert parse_skill("\r\n".join(rows).encode("utf-8-sig"), "s/file.md") == clean


def test_skill_as_people_type_it():
    typed = b"\n---\nName: Money\ndescription: Use when: prices\ntriggers:\n\t- /CodeReview\n---\nCents.\n"

    found = parse_skill(typed, "a/SKILL.md")

    assert (found.name, found.triggers, found.text) == ("money", ("/codereview",), "Cents.")
    assert found.invalid_line == 4


KEYS = [
    "results",
    "locations",
    "physicalLocation",
    "artifactLocation",
    "uri",
    "region",
    "startLine",
    "message",
    "text",
    "ruleIndex",
    "level",
    "tool",
]
shapes = st.recursive(
    st.sampled_from([None, True, -1, 1, 10**30, "a.py", "{0}"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=4),
)


@given(shapes)
def test_sarif_of_any_shape_gives_only_sound_findings(shape):
    place = {"physicalLocation": {"artifactLocation": {"uri": "a.py"}, "region": shape}}
    sound = {"baselineState": "new", "locations": [place], "message": shape, "level": shape, "ruleIndex": shape}

    found = list(
        lints_in_change(json.loads(json.dumps({"runs": [shape, {"results": [shape, sound]}]})), {}, {"a.py": 1})
    )

    assert [(lint.path, lint.severity, lint.line >= 0) for lint in found] == [("a.py", "warning", True)]


@given(st.sets(st.integers(1, 12), max_size=3))
def test_narrowed_source_still_parses_with_the_touched_lines_in_place(touched):
    source = (
        b"def a(): return 1\nclass B:\n    def c(\n        self,\n    ):\n        @d\n"
        b"        def e():\n            pass\n        return '''\n'''\nasync def f():\n\tg()"
    )

    narrowed = only_around(source, frozenset(touched))

    assert parse(narrowed)
    assert all(narrowed.splitlines()[line - 1] == source.splitlines()[line - 1] for line in touched)
    assert touched or b"g()" not in narrowed


@pytest.mark.parametrize(
    ("reply", "is_declined"),
    [
        ("Won\u2019t fix.", True),
        ("No, that's intended", True),
        ("False positive: the caller checks it", True),
        ("Good catch, that is wrong. Fixed.", False),
        ("False positive: the lookup is done at run time", True),
        ("The caller checks it. This is by design.", True),
        ("Agreed, this is wrong. Please fix it before we merge.", False),
        ("Oops, that was not intentional", False),
        ("This is not a false positive", False),
        ("I don't think this is safe", False),
        ("Intended to fix that, sorry", False),
        ("False positive?", False),
        ("Why?", False),
        ("> this is wrong\n\nI will look", False),
    ],
)
def test_what_counts_as_declining(reply, is_declined):
    assert declines(reply) == is_declined
