"""Properties of the small parsers."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.core.errors import CannotVerify
from gate.projects import results
from gate.projects.junit import read_junit, write_junit
from gate.repo.pushes import RefUpdate, parse_updates

OIDS = st.text("0123456789abcdef", min_size=40, max_size=40).filter(lambda oid: oid.strip("0")) | st.none()
REFS = st.from_regex(r"refs/(heads|tags)/[\w/é-]{1,10}", fullmatch=True)


def read(content):
    with tempfile.TemporaryDirectory() as folder:
        (report := Path(folder, "report.xml")).write_bytes(content)
        return read_junit([report], Path(folder), {"src/a.js"})


@given(st.lists(st.builds(RefUpdate, REFS, OIDS, OIDS)), st.sampled_from(["HEAD", "(delete)", "HEAD@{1 day ago}"]))
def test_ref_lists_come_back_as_git_wrote_them(updates, local_name):
    rows = [(ref, old or "0" * 40, new or "0" * 40) for ref, old, new in updates]

    sent = "".join(f"{local_name} {new} {ref} {old}\n" for ref, old, new in rows)
    received = "".join(f"{old} {new} {ref}\n" for ref, old, new in rows)

    assert parse_updates(sent, receiving=False) == parse_updates(received, receiving=True) == updates


@given(st.text(min_size=1, max_size=60).filter(str.strip), st.booleans())
def test_other_text_is_never_an_empty_push(text, receiving):
    with pytest.raises(CannotVerify):
        parse_updates(text, receiving=receiving)


@given(st.lists(st.tuples(st.sampled_from(["passed", "failed", "skipped"]), st.text(max_size=20)), max_size=6))
def test_junit_outcomes_survive_writing_and_reading_whatever_the_text(cases):
    suite = results.SuiteResult()
    for number, (outcome, text) in enumerate(cases):
        suite.add(results.TestResult(f"{number}::{number}{text}", outcome, message=text))

    again = read("".join(write_junit(suite, str)).encode())

    assert [test.outcome for test in again.tests.values()] == [outcome for outcome, _ in cases]


@given(st.integers(0, 67))
def test_a_junit_report_cut_short_is_refused(length):
    with pytest.raises(CannotVerify):
        read(b'<testsuite><testcase name="a"/><testcase name="b"></testcase></testsuite>'[:length])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_junit_from_other_runners(encoding):
    report = """<testsuites><testsuite>\r\n
    <testcase name="adds"><failure>expected 5\r\n at run (node:x.js:9:1)\n at src/a.js:12:3</failure></testcase>
    <testcase name="adds"/><testcase name="off" status="notrun"/></testsuite></testsuites>"""

    adds, off = read(report.encode(encoding)).tests.values()

    assert (adds.outcome, adds.path, adds.line, off.outcome) == ("failed", "src/a.js", 12, "skipped")


def test_junit_failures_outside_a_test_count_and_entities_are_refused():
    assert read(b'<testsuite errors="1"><testcase name="a"/></testsuite>').with_outcome("failed")
    with pytest.raises(CannotVerify):
        read(b'<!DOCTYPE a [<!ENTITY b "c">]><testsuite/>')
