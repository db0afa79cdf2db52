"""Properties of the small parsers."""

import tempfile
from pathlib import Path
from unittest import mock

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


@pytest.mark.slow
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
    <testcase name="off" status="notrun"/></testsuite></testsuites>"""

    adds, off = read(report.encode(encoding)).tests.values()

    assert (adds.outcome, adds.path, adds.line, off.outcome) == ("failed", "src/a.js", 12, "skipped")


def test_junit_failures_outside_a_test_count_and_entities_are_refused():
    assert read(b'<testsuite errors="1"><testcase name="a"/></testsuite>').with_outcome("failed")
    with pytest.raises(CannotVerify):
        read(b'<!DOCTYPE a [<!ENTITY b "c">]><testsuite/>')


def outcomes(report):
    return {test.id: "flaky" if test.is_flaky else test.outcome for test in read(report.encode()).tests.values()}


def test_namesakes_are_told_apart_by_their_suite_and_others_keep_their_id():
    report = """<testsuites>
    <testsuite name="fee"><testcase classname="test" name="ten"><skipped/></testcase></testsuite>
    <testsuite name="tax"><testcase classname="test" name="ten"/><testcase classname="test" name="one"/></testsuite>
    </testsuites>"""

    assert outcomes(report) == {"fee::test::ten": "skipped", "tax::test::ten": "passed", "test::one": "passed"}


CHILDREN = {"passed": "", "failed": "<failure/>", "skipped": "<skipped/>"}


@given(st.lists(st.tuples(st.sampled_from("ab"), st.sampled_from(["x", "x[2]"]), st.sampled_from(list(CHILDREN)))))
def test_every_case_counts_once_and_ids_do_not_depend_on_the_order(cases):
    suites = [
        f'<testsuite name="{suite}"><testcase name="{name}">{CHILDREN[outcome]}</testcase></testsuite>'
        for suite, name, outcome in cases
    ]

    forwards, backwards = (outcomes(f"<testsuites>{''.join(each)}</testsuites>") for each in (suites, suites[::-1]))

    assert sorted(forwards.values()) == sorted(outcome for _, _, outcome in cases)
    assert forwards == backwards


@pytest.mark.parametrize("counted", [0, 2])
def test_surefire_reruns(counted):
    report = f"""<testsuite name="Cart" failures="{counted}">
    <testcase name="slow"><flakyFailure message="late"><stackTrace>at x</stackTrace></flakyFailure></testcase>
    <testcase name="odd"><flakyError message="closed"/><system-out>fine</system-out></testcase></testsuite>"""
    hopeless = '<testsuite><testcase name="a"><failure/><rerunFailure/><rerunError/></testcase></testsuite>'

    assert outcomes(report) == {"slow": "flaky", "odd": "flaky"}
    assert outcomes(hopeless) == {"a": "failed"}


def test_pytest_repeats_a_name_for_reruns_and_teardown_and_xdist_adds_a_group():
    report = """<testsuites><testsuite name="pytest" errors="1" failures="2">
    <testcase name="test_odd"/><testcase name="test_odd"/>
    <testcase name="test_bad"/><testcase name="test_bad"><failure/></testcase>
    <testcase name="test_twice"><failure/></testcase><testcase name="test_twice"><error/></testcase>
    <testcase name="test_mail[a@b]@db"/><testcase name="test_mail[a@c]"/></testsuite></testsuites>"""

    assert outcomes(report) == {
        "test_odd": "flaky",
        "test_bad": "failed",
        "test_twice": "failed",
        "test_mail[a@b]": "passed",
        "test_mail[a@c]": "passed",
    }


def test_a_failure_outside_the_tests_is_named_after_its_suite_even_beside_a_flaky_one():
    report = """<testsuites errors="2"><testsuite name="db" errors="1"><testcase name="a"/></testsuite>
    <testsuite name="web" errors="1"><testcase name="b"><flakyError/></testcase></testsuite>
    <testsuite failures="1"><testcase name="c"><skipped type="todo"/><failure/></testcase></testsuite></testsuites>"""

    assert outcomes(report) == {"a": "passed", "db::(outside any test)": "failed", "b": "flaky", "c": "xfailed"}


@pytest.mark.parametrize("escape", ["\x1b", "&#27;", "&#x1B;", "&#x001b;"])
def test_colour_codes_are_left_out_of_names_and_messages(escape):
    red = f"{escape}[31m"
    report = f'<testsuite><testcase name="{red}adds"><failure>{red}not 5{escape}[0m</failure></testcase></testsuite>'

    (test,) = read(report.encode()).tests.values()

    assert (test.id, test.message) == ("adds", "not 5")


@given(st.binary().filter(lambda data: not set(data) & set(b"<&]")), st.integers(0, 0x120000), st.integers(1, 40))
def test_nothing_that_a_test_prints_makes_a_report_unreadable(printed, code, chunk):
    report = b'<testsuite><testcase name="a"><system-out>%s&#%d;</system-out></testcase></testsuite>' % (printed, code)

    with mock.patch("gate.projects.xml_reports._CHUNK", chunk):
        assert read(report).tally() == "1 passed"


def use_reports(repo, policy=""):
    """The suite's report is the file of the tests, with the outcome that the source gives in place of RESULT."""
    command = 'sed "s|RESULT|$(cat cart.sh)|" tests/report >{junit}; ! grep -q "<failure" {junit}'
    repo.write({"cart.sh": ""})
    repo.set_policy(f"[tests]\ncommand = '{command}'\n{policy}")


@pytest.mark.parametrize("namesake_on_base", [True, False])
def test_a_namesake_does_not_hide_that_a_broken_test_was_skipped(repo, namesake_on_base):
    fee = '<testsuite name="fee"><testcase name="ten">{}</testcase></testsuite>'
    tax = '<testsuite name="tax"><testcase name="ten"/></testsuite>'
    repo.write({"tests/report": f"<testsuites>{fee.format('RESULT')}{tax * namesake_on_base}</testsuites>"})
    use_reports(repo)
    repo.write({"cart.sh": "<failure/>", "tests/report": f"<testsuites>{fee.format('<skipped/>')}{tax}</testsuites>"})

    assert repo.run("--only", "tests,integrity").rules == ["test-silenced"]


def test_the_policy_decides_on_a_rerun_which_never_explains_a_failing_status(repo):
    repo.write({"tests/report": '<testsuite><testcase name="a"><flakyError/></testcase><!--RESULT--></testsuite>'})
    use_reports(repo, "[rules]\ntest-flaky = 'warning'")
    accepted = repo.run("--only", "tests")
    repo.write({"cart.sh": "<failure"})

    assert (accepted.status, [finding["rule"] for finding in accepted.findings]) == (0, ["test-flaky"])
    assert repo.run("--only", "tests").rules == ["suite-failed"]
