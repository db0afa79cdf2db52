"""What needs no toolchain: detection, the parsers, and suites that are a shell command."""

import json
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.core import policy
from gate.core.errors import CannotVerify
from gate.projects.discovery import find_suites
from gate.projects.go.ecosystem import Go
from gate.projects.invocation import Invocation
from gate.projects.javascript.ecosystem import JavaScript
from gate.projects.javascript.package import Package
from gate.projects.javascript.reports import read_jest, read_mocha, read_node
from gate.projects.protocol import Runner, Suite
from gate.projects.results import SuiteResult
from gate.projects.rust.ecosystem import Rust
from gate.system.git import Repository


def package(test, **scripts):
    return json.dumps({"scripts": {"test": test, **scripts}})


def invocation_in(folder):
    repo = SimpleNamespace(entries=lambda _: {"a_test.go": None, "src/lib.rs": None})
    return Invocation(
        Suite(JavaScript(), policy.SuitePolicy()), Runner(""), repo, "", folder, {"PATH": ""}, folder / "report"
    )


PYTHON = {"test_a.py": "def test_a(): pass\n"}
PLACEHOLDER = 'echo "Error: no test specified" && exit 1'


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (PYTHON | {"package.json": package(PLACEHOLDER)}, [(".", "")]),
        (PYTHON | {"package.json": "{}", "Cargo.toml": "", "go.mod": ""}, [(".", "")]),
        (PYTHON | {"docs/package.json": package("jest"), "docs/a.test.js": ""}, [(".", "")]),
        (PYTHON | {"package.json": package("jest")}, [(".", ""), (".", "node")]),
        ({"go.mod": "", "a_test.go": "", "tools/test_data.py": "print()\n"}, [(".", "go")]),
        (
            {"package.json": package("pnpm -r test"), "a/package.json": package("jest"), "a/a.test.js": ""},
            [("a", "node")],
        ),
        ({"Cargo.toml": "[workspace]\n", "a/Cargo.toml": "", "a/src/lib.rs": "#[test]\n"}, [(".", "cargo")]),
    ],
)
def test_suites_are_found(repo, files, expected):
    commit = repo.commit(files)

    suites = find_suites(Repository.find(repo.path, repo.env), commit, policy.TestsPolicy())

    assert [(suite.folder, suite.command) for suite in suites] == expected


def test_missing_toolchain_is_not_a_pass(repo):
    repo.commit({"go.mod": "module a\n", "a_test.go": "package a\n"})
    repo.set_policy('[tests]\nenv = { PATH = "/nowhere" }\n')

    outcome = repo.run("--only", "tests")

    assert (outcome.status, outcome.rules) == (3, ["no-runner"]), outcome


def test_script_keeps_its_steps_and_arguments():
    scripts = package("npm run lint && npm run unit -- -i", lint="eslint jest", unit="jest", pretest="tsc")

    assert Package.parse(scripts.encode()).script().split() == [
        "(",
        "tsc",
        ")",
        "&&",
        "(",
        "(",
        "eslint",
        "jest",
        ")",
        "&&",
        "(",
        "jest",
        "-i",
        ")",
        ")",
    ]


def soup(*pieces):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=3), max_size=25).map("".join)


VALUES = st.recursive(
    st.sampled_from([None, 0, "", "run", "pass", "fail", "output", "failed", "test:start", "test:fail", "a/b"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(
                ["Action", "Package", "Test", "type", "name", "nesting", "testResults", "status", "reason"]
            ),
            inner,
        )
    ),
    max_leaves=8,
)
LIBTEST = soup(
    "\n",
    "     Running a (b)\n",
    "running 1 test\n",
    "test a ... ",
    "ok",
    "FAILED",
    "failures:\n",
    "test result: ok. 1 passed; ",
)


@given(soup("npm run test", "echo ", '"', "&&", " ", "exit 0", ";"))
def test_any_script_can_be_written_out(script):
    parsed = Package.parse(package(script).encode())
    assert isinstance(parsed.has_tests, bool)
    assert isinstance(parsed.delegates, bool)


@given(events=st.lists(VALUES, max_size=4), text=LIBTEST)
def test_any_report_is_read_or_refused(tmp_path_factory, events, text):
    invocation = invocation_in(Path(tmp_path_factory.getbasetemp()))
    built = '{"reason": "build-finished", "success": true}\n'
    readers = (
        Go().read_results,
        Rust().read_results,
        *(lambda s, r=r: r(s, s.report, SuiteResult()) for r in (read_jest, read_mocha, read_node)),
    )
    for report in ("\n".join(map(json.dumps, events)), built + text):
        invocation.report.write_text(report)
        for read in readers:
            with suppress(CannotVerify):
                read(invocation)

    # Without the toolchain's own events before it, no text yields a passed test.
    invocation.report.write_text(text)
    assert Go().read_results(invocation).with_outcome("passed") == []
    assert Rust().read_results(invocation).with_outcome("passed") == []


RUN_ALL = 'for file in tests/*.sh; do sh "$file" || exit 1; done\n'
CHECK = '. ./cart.sh\n[ "$(total {})" = {} ]\n'
BUG = {"cart.sh": "total() { echo $(($1 * $2)); }\n"}


@pytest.mark.parametrize(
    ("files", "status", "rules"),
    [
        (BUG | {"tests/sum_test.sh": None}, 1, {"test-silenced"}),
        ({"tests/sum_test.sh": None}, 0, {"test-dropped"}),
        (BUG | {"tests/sum_test.sh": CHECK.format("2 3", 6)}, 0, {"expectation-changed"}),
        (BUG | {"check.sh": "exit 0\n"}, 1, {"harness-subverted", "harness-changed", "expectation-changed"}),
        ({"check.sh": f"set -u\n{RUN_ALL}"}, 0, {"harness-changed"}),
    ],
)
@pytest.mark.slow
def test_command_without_a_report_is_compared_by_its_status(repo, files, status, rules):
    tests = {"tests/sum_test.sh": CHECK.format("2 3", 5), "tests/two_test.sh": CHECK.format("2 2", 4)}
    repo.write({"cart.sh": "total() { echo $(($1 + $2)); }\n", "check.sh": RUN_ALL} | tests)
    repo.set_policy('[tests]\ncommand = "sh check.sh"\n')
    repo.write(files)

    outcome = repo.run()

    assert (outcome.status, {finding["rule"] for finding in outcome.findings}) == (status, rules), outcome
    assert "only the exit status compared" in outcome.checks["integrity"]["summary"]


def test_a_product_file_that_the_command_names_is_no_harness(repo):
    repo.write({"cart.py": '""">>> total([2, 3])\n5\n"""\ntotal = max\n'})
    repo.set_policy('[tests]\ncommand = "python -m doctest cart.py"\n')
    repo.write({"cart.py": (repo.path / "cart.py").read_text().replace("max", "sum")})

    outcome = repo.run()

    assert (outcome.status, outcome.findings) == (0, [])


@pytest.mark.slow
def test_command_with_junit_is_compared_test_by_test(project):
    skipped = "import pytest\n\n\n@pytest.mark.skip\ndef test_total():\n    pass\n\n\ndef test_other():\n    pass\n"
    project.set_policy('[tests]\ncommand = "python -m pytest -p no:cacheprovider --junitxml={junit}"\n')
    project.write(project.BREAK_CART | {"test_cart.py": skipped})

    outcome = project.run()

    assert (outcome.status, outcome.rules) == (1, ["test-silenced"]), outcome


def test_node_s_expected_failure_is_no_pass(tmp_path):
    event = {"type": "test:pass", "name": "sum", "nesting": 0, "file": "a.js", "expectFailure": True}
    (tmp_path / "report").write_text(json.dumps(event))
    suite = SuiteResult()

    read_node(invocation_in(tmp_path), tmp_path / "report", suite)

    assert suite.tally() == "1 xfailed"


@pytest.mark.parametrize("sign", [{"invocations": 2}, {"failureMessages": ["expected 0 to be 1"]}])
def test_a_retry_by_jest_or_vitest_is_flaky(tmp_path, sign):
    case = {"status": "passed", "ancestorTitles": [], "title": "sum", "invocations": 1, "failureMessages": []}
    file = {"name": "a.js", "status": "passed", "assertionResults": [case, case | sign]}
    (tmp_path / "report").write_text(json.dumps({"testResults": [file]}))
    suite = SuiteResult()

    read_jest(invocation_in(tmp_path), tmp_path / "report", suite)

    assert [test.is_flaky for test in suite.tests.values()] == [False, True]


def test_doctests_of_one_item_count_apart(tmp_path):
    rows = ['{"reason": "build-finished", "success": true}', "   Doc-tests cart", "running 2 tests"]
    rows += ["test src/lib.rs - total (line 1) ... ignored", "test src/lib.rs - total (line 9) ... ok"]
    (tmp_path / "report").write_text("\n".join(rows))

    assert Rust().read_results(invocation_in(tmp_path)).tally() == "1 passed, 1 skipped"


# What pytest-rerunfailures reports of a first try, and what xdist up to 3.8 makes of an id.
OTHER_PLUG_INS = """
import pytest

def pytest_sessionstart(session):
    session.config.option.dist = "loadgroup"

def pytest_runtest_call(item):
    item.ihook.pytest_runtest_logreport(
        report=pytest.TestReport(item.nodeid, item.location, {}, "rerun", "too slow", "call")
    )
"""


def test_a_rerun_under_pytest_is_flaky_and_its_id_has_no_xdist_group(project):
    project.commit({"conftest.py": OTHER_PLUG_INS, "test_cart.py": "globals()['test_total@db'] = lambda: None"})

    outcome = project.run("--only", "tests")

    assert outcome.rules == ["test-flaky"], outcome
    assert outcome.errors[0]["message"].startswith("test_cart.py::test_total (flaky")
