"""Fake credentials, built at run time so that this repository holds none, and proof that each format has one."""

import re

from gate.secrets.formats import FORMATS
from tests.support.secrets import every_kind, often_harmless, token


def test_every_format_has_a_sample_that_also_holds_its_cue():
    lines = [*(each.text for each in every_kind()), *often_harmless()]
    lines.append(f"{token('AWS key id').secret},{token('AWS secret').secret}")
    for known in FORMATS:
        matching = [line for line in lines if re.search(known.pattern, line)]
        assert matching, known.kind
        assert all(re.search(known.cue, line) for line in matching), known.kind
