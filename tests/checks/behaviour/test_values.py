"""A recorded argument becomes source code that builds an equal one."""

import json
import re
from random import Random
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.checks.behaviour.nearby.constants import Constants
from gate.checks.behaviour.nearby.patterns import matching_text, parse_pattern
from gate.checks.behaviour.nearby.shrinking import size, smaller_calls
from gate.checks.behaviour.nearby.variation import Variation
from gate.projects.calls.source import Source
from gate.projects.calls.values import call_from_json
from gate.projects.python.calls.replayer import PythonReplayer
from gate.projects.python.injected.verify_gate_values import Encoder, form

KEYS = st.none() | st.booleans() | st.integers() | st.text() | st.binary() | st.dates()
PLAIN = KEYS | st.floats(allow_nan=False) | st.datetimes() | st.timedeltas() | st.decimals(allow_nan=False)
VALUES = st.recursive(
    PLAIN | st.fractions() | st.uuids() | st.sets(KEYS, max_size=3),
    lambda inner: st.lists(inner) | st.tuples(inner) | st.tuples(inner, inner) | st.dictionaries(KEYS, inner),
    max_leaves=8,
)


@given(VALUES)
def test_a_value_survives_recording_and_writing(value):
    recorded = json.loads(json.dumps(form("[", [Encoder(lambda _: None).encode(value)], "]")))

    names = {}
    *imports, expression = Source(call_from_json([recorded]), PythonReplayer()).whole.split("\n")
    exec("\n".join(imports), names)

    assert [(type(each), each) for each in eval(expression, names)] == [(type(value), value)]


@given(st.lists(VALUES | st.sampled_from([list, set, float("nan")]), max_size=3), st.lists(st.integers() | st.text()))
def test_any_call_can_be_varied_and_shrunk_into_valid_code(arguments, constants):
    call = call_from_json([form("f(", Encoder(lambda _: None).each(arguments))])
    variation = Variation(Random(0), SimpleNamespace(watched={}), [call], Constants(constants, []))

    for _ in range(15):
        call = variation.near(call)
        compile(Source(call, PythonReplayer()).whole, "example", "exec")
    assert all(size(smaller) < size(call) for smaller in smaller_calls(call))


@pytest.mark.parametrize("pattern", [r"PRIMARY\s+KEY\b", r"^(?<n>\d{2,3})(?:\.[a-f]+)?$", r"(ab|c)*-\w+?"])
def test_a_pattern_gives_texts_that_it_matches(pattern):
    texts = {matching_text(parse_pattern(pattern), Random(seed)) for seed in range(20)}

    assert len(texts) > 3
    assert all(re.fullmatch(pattern.replace("(?<", "(?P<"), text) for text in texts)


@given(st.lists(st.sampled_from([*r"()[]{}|*+?.^$\-,1a", r"\d", r"\W", "(?:", "(?=", "{30}", "[^"])).map("".join))
def test_any_text_is_a_pattern_with_short_matches_or_none(text):
    pattern = parse_pattern(text)

    assert pattern is None or len(matching_text(pattern, Random(0))) < 10_000
