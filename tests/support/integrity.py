"""Small projects for the tampering tests, and a reader of their findings."""

import textwrap

GOOD = "def total(items):\n    return sum(items)\n"
BUGGY = "def total(items):\n    return max(items)\n"
HEAD = (
    "import contextlib, sys, unittest\nfrom unittest import mock\nimport pytest\nimport cart\nfrom cart import total\n"
)
KEEP = "def test_single():\n    assert total([4]) == 4\n"
ASSERTION = "assert total([2, 3]) == 5"


def function(name, body=ASSERTION, mark="", arguments=""):
    return f"{mark}\ndef {name}({arguments}):\n{textwrap.indent(body, '    ')}\n"


def module(*parts):
    return "\n".join([HEAD, KEEP, *parts])


def by_test(outcome, *rules):
    """The rule of each finding, by the test that it names."""
    found = (finding for finding in outcome.findings if finding["rule"] in rules)
    return {
        f["message"].split("::")[-1 if "\n" not in f["message"] else 1].split()[0].strip(":").split("[")[0]: f["rule"]
        for f in found
    }


CASES = '@pytest.mark.parametrize("items, expected", [{}])'
