"""Reading the example in a task's text. Nothing here runs it."""

import time
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.checks.behaviour.task.blocks import read_document
from gate.checks.behaviour.task.reading import read_example
from gate.core.task import LONGEST_TASK
from gate.projects.javascript.examples import JavaScriptExamples
from gate.projects.python.examples.runner import PythonExamples


def runner_of(kind):
    """For a project with no files."""
    repo = SimpleNamespace(ask=lambda *words: None)
    suite = SimpleNamespace(prefix="", manifest="", ecosystem=SimpleNamespace(suffixes=()))
    return kind(SimpleNamespace(repo=repo, suite=suite, old={}, new={}, old_tree="", read=lambda *place: None))


PYTHON, JAVASCRIPT = runner_of(PythonExamples), runner_of(JavaScriptExamples)


def read(text, runner=PYTHON):
    """The code, and each claim as "stance: what"."""
    example = read_example(read_document(text), runner)
    claims = [f"{said.claim.stance}: {said.claim.error or said.claim.text}" for said in example.said]
    return [step.statement.code for step in example.steps], claims


@pytest.mark.parametrize(
    ("text", "claims"),
    [
        ("`f(1)` returns 2 instead of 3.", ["shown: 2", "wanted: 3"]),
        ("f(1) should return 'a b', not 'ab'", ["wanted: 'a b'", "wrong: 'ab'"]),
        ("Make `f(1)` raise a ValueError", ["wanted: ValueError"]),
        ("Calls like `f(1)` give a `SyntaxError`.", ["shown: SyntaxError"]),
        ("```\nf(1)\n```\nThe following two lines give a `SyntaxError`:", []),
        (">>> f(1)  <--- this is not handled correctly\n2", ["wrong: 2"]),
        ("`f(1)` should not raise `KeyError`.", ["wrong: KeyError"]),
        ("f(1) gives [1, 2] but I expected [2, 1].", ["shown: [1, 2]", "wanted: [2, 1]"]),
        ("`f(1)` correctly returns None.", ["fine: None"]),
        ("```\nf(1)  # => 3\n```", ["shown: 3"]),
        ("```\nf(1)\n# Expected: 3\n# Actual: 2\n```", ["wanted: 3", "wrong: 2"]),
        ("```\nf(1)\n```\nExpected: `3`\nActual: `2`", ["wanted: 3", "wrong: 2"]),
        ('```sh\npython -c "f(1)"\n```\nIt prints\n```\n2\n```', ["shown: 2"]),
        ("| Call | Expected | Actual |\n|-|-|-|\n| `f(1)` | `3` | `2` |", ["wanted: 3", "wrong: 2"]),
        ("```\nf(1)\n```\n### Expected behavior\n\n3\n\n**Actual**\n2", ["wanted: 3", "wrong: 2"]),
        (">>> f(1)\n2  # should be 3", ["wanted: 3", "shown: 2"]),
        ("<!-- Such as `g(1)` returns 5 -->\n```\nIn [1]: f(1)\nOut[1]:\n2", ["shown: 2"]),
    ],
)
def test_what_a_task_says_of_a_call(text, claims):
    assert read(text) == (["f(1)"], claims)


@pytest.mark.parametrize(
    "text",
    [
        "Lower the tax to 25% (it is 30% now), and rename `total()` to `amount()`.",
        "`f(1)` should return 3 items, and `g(2)` should be a `list`.",
        "Apply this:\n```diff\n-    f(1)\n+    f(2)\n```",
        "Proposed fix:\n```python\nf(2)\n```",
        "In the method:\n```python\nself.f(2)\n```\nand\n```\nf(1)\nreturn 2\n```",
        "```sh\npip install shop\nrm -r build\n```\n```c\nf(1);\n```",
    ],
)
def test_other_code_is_no_example(text):
    assert read(text) == read(text, JAVASCRIPT) == ([], [])


NAMES = st.sampled_from(["f", "shop.total", "Cart().add", "größe"])
FRAMES = ("```python\n{}\n```", "~~~\n{}\n~~~", "{}", "```\n{}")
PROMPTS = (">>> {}\n{}", "In [7]: {}\nOut[7]: {}\n", ">>>{}\n{}")


@given(
    st.lists(st.tuples(NAMES, st.integers(), st.integers()), min_size=1, max_size=4),
    st.sampled_from(FRAMES),
    st.sampled_from(PROMPTS),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["", "    "]),
)
def test_a_session_reads_the_same_however_it_is_pasted(calls, frame, prompt, newline, indent):
    session = "\n".join(prompt.format(f"{name}({argument})", result) for name, argument, result in calls)
    block = "\n".join(indent + line for line in frame.format(session).split("\n"))

    code, claims = read(f"\ufeffLook\n\n{block}".replace("\n", newline))

    assert code == [f"{name}({argument})" for name, argument, _ in calls]
    assert claims == [f"shown: {result}" for _, _, result in calls]


PIECES = [
    *"\n\n\n ()[]{}'\"`\\#:=,\t\0\x0c\u2028\udc80é",
    "```",
    ">>> ",
    "... ",
    "> ",
    "$ ",
    "In [1]: ",
    "Out[1]: ",
    "// ",
]
PIECES += ["f(", "def f():", "import a", "const a", " should be ", " raises ", "KeyError", "1", "<!--", "python -c "]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join), st.sampled_from([PYTHON, JAVASCRIPT]))
def test_any_text_can_be_read(text, runner):
    example = read_example(read_document(text), runner)

    assert all(0 <= said.steps.start < said.steps.stop <= len(example.steps) for said in example.said)


@pytest.mark.slow
def test_hostile_text_is_read_in_linear_time():
    units = ["f(", "(\n", " ", "<!--\n", "A", "f(1) is 1. "]
    for unit in units:
        for start in ("", "```\nf(1) # "):
            began = time.process_time()
            for runner in (PYTHON, JAVASCRIPT):
                read((start + unit * LONGEST_TASK)[:LONGEST_TASK], runner)
            assert time.process_time() - began < 2, (start, unit)
