"""The prefilter against detect-secrets' plugins, and the windows that files are read in."""

import string

from hypothesis import given, settings
from hypothesis import strategies as st

from gate.core.policy import SecretsPolicy
from gate.secrets import blobs, plugins, prefilter
from gate.secrets.baseline import Baseline
from gate.secrets.detector import Detector
from tests.support.repo import random_text
from tests.support.secrets import HEX, every_kind, often_harmless, private_key

DETECTOR = Detector(SecretsPolicy(), Baseline(), {})


def sightings(path, line):
    return [each for window in blobs.windows(iter([line.encode()])) for each in DETECTOR.sightings(path, window)]


def loose_forms():
    """What a provider's plugin accepts and no precise format does."""
    return [
        f'"AP6{random_text(20)}"',
        "A3T" + random_text(17, string.ascii_uppercase + string.digits),
        f'aws_pw = "{random_text(40)}"',
        f"cloudant_pw = {random_text(64, HEX)}",
        f"ibm_key {random_text(44)}",
        f"cos_secret_key::{random_text(48, HEX)}",
        f"https://api.softlayer.com/soap/v3/{random_text(64, HEX)}",
        f"Ma{random_text(22)}.{random_text(6, seed=1)}.{random_text(27, seed=2)}",
        random_text(32, string.ascii_lowercase + string.digits) + "-us1",
        f"xoxb-8402-{random_text(10)}",
        f"93710482:{random_text(35)}",
        "AC" + random_text(32, HEX),
        f"https://app:{random_text(12)}@host",
        f'secret = "{random_text(60)}"',
        f'token = "{random_text(32, HEX)}"',
    ]


def test_every_plugin_has_a_line_that_passes_the_prefilter():
    lines = [*(each.text for each in every_kind()), *often_harmless(), *loose_forms(), private_key()]
    assert [line for line in lines if not sightings("a.py", line)] == []
    reporting = {report.plugin for line in lines for report in plugins.reports(line, False)}
    assert reporting == set(plugins.installed())


NAMES = "password DB_PASS apiKey my_secret_2 pwd contraseña token auth key private_key aws_token sl_key cl_pw name"
SHAPES = [
    *("{n} = {v}", "{n}={v}", "{n}: {v}", "{n} {v}", "- {n}={v} # note", "{n}:{v}", '{n} = "{v}"', "{n}='{v}'"),
    *('"{n}": "{v}",', 'x["{n}"] = "{v}"', '{n} := "{v}"', "'{n}' => '{v}'", '{n} "{v}";', 'set("{n}", "{v}")'),
    *('if "{v}" == {n}:', 'if {n} !== "{v}"', "{n} = `{v}`", 'f(a="b", {n}="{v}", c="d")'),
]
VALUES = st.builds(
    random_text,
    st.sampled_from([6, 9, 12, 20, 24, 32, 40, 44, 48, 64]),
    st.sampled_from([HEX, string.ascii_lowercase, string.ascii_letters + string.digits + "+/_-", "aB3!#@%^&~"]),
    st.integers(0, 1000),
)


@settings(max_examples=600)
@given(st.sampled_from(["a.py", "a.yml"]), st.sampled_from(SHAPES), st.sampled_from(NAMES.split()), VALUES)
def test_prefilter_keeps_every_line_on_which_a_plugin_has_something_to_say(path, shape, name, value):
    line = shape.format(n=name, v=value)
    if list(plugins.guesses(line, prefilter.has_bare_values(path), Baseline())):
        assert sightings(path, line)


@settings(max_examples=30)
@given(st.lists(st.integers(1, 40_000), max_size=6), st.sampled_from(["utf-8", "utf-16"]))
def test_windows_own_each_byte_once_and_know_its_line(sizes, encoding):
    text = "".join(f"line {number} é\n" for number in range(1, 5000))
    data = text.encode(encoding)
    cuts = sorted({4 + sum(sizes[:count]) for count in range(len(sizes) + 1)})
    chunks = [data[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]

    owned = b""
    for window in blobs.windows(iter(filter(None, chunks))):
        if window.is_text:
            assert window.line_number(window.start) == owned.count(b"\n") + 1
            owned += window.data[window.start : window.end]
    assert owned == text.encode()
