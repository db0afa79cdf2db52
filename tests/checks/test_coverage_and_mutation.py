"""`coverage` and `mutation`."""

import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.checks.coverage.reports import read_report
from tests.support.repo import need_python

SOURCE = '''\
"""A cart."""
from __future__ import annotations


def total(items):
    """The sum, less a discount."""
    amount = sum(
        items
    )
    if amount > 100:
        amount -= 10
    elif amount < 0:  # pragma: no cover
        raise ValueError
    return amount
'''


def measured(repo):
    outcome = repo.run("--only", "tests,coverage")
    return outcome.checks["coverage"]["summary"], [(f["rule"], f["path"], f["line"]) for f in outcome.findings]


EXPECTED = ("5 of 6 changed lines ran", [("uncovered-lines", "cart.py", 11)])


@pytest.mark.parametrize("addopts", ["", "-p xdist.plugin -n 2", "-p pytest_cov.plugin --cov=cart --cov-fail-under=70"])
@pytest.mark.slow
def test_changed_lines_that_no_test_runs_are_a_warning(project, addopts):
    project.commit({"pytest.ini": f"[pytest]\naddopts = {addopts}", ".gitignore": "__pycache__\n.coverage\n"})
    project.write({"cart.py": SOURCE})

    assert measured(project) == EXPECTED


@pytest.mark.parametrize("variable", ["VERIFY_GATE_TEST_PYTHON38", "VERIFY_GATE_TEST_PYTHON312"])
def test_old_and_new_interpreters_agree(project, variable):
    project.set_policy(f"[tests]\npython = {json.dumps(need_python(variable))}\n[mutation]\nenabled = true")
    project.write({"cart.py": SOURCE})

    assert measured(project) == EXPECTED
    assert [finding["line"] for finding in project.run("--only", "mutation").findings] == [10]


EVERY_KIND = """\
import functools


@functools.lru_cache(
    maxsize=None,
)
def total(items):
    try:
        return sum(
            items,
        )
    except TypeError:
        raise


class Cart:
    size: int

    def empty(self): ...
"""


@pytest.fixture(params=["the gate's own", "VERIFY_GATE_TEST_PYTHON38", "VERIFY_GATE_TEST_PYTHON312"])
def any_python(request, project):
    """`project`, tested by a Python that is measured by marks, or by the gate's copy of coverage.py."""
    if request.param.startswith("VERIFY"):
        project.set_policy(f"[tests]\npython = {json.dumps(need_python(request.param))}")
    return project


def test_statements_are_those_of_coverage_py(any_python):
    any_python.commit({"test_cart.py": "from cart import total\ndef test_total():\n    assert total((2, 3)) == 5\n"})
    any_python.write({"cart.py": EVERY_KIND})

    assert measured(any_python) == ("7 of 9 changed lines ran", [("uncovered-lines", "cart.py", 12)])


SUBPROCESSES = """\
import multiprocessing, subprocess, sys

def python(*words):
    return subprocess.run([sys.executable, *words], check=True, capture_output=True, text=True).stdout

def test_imported():
    assert python("-c", "import sys, imported; print('coverage' in sys.modules)") == "False\\n"

def test_module():
    python("-m", "module")

def test_forked():
    child = multiprocessing.get_context("fork").Process(target=__import__, args=["forked"])
    child.start()
    child.join()
"""
HALF_RUNS = "if 1 + len(''):\n    a = 1\nelse:\n    a = 2\n"


def test_code_that_runs_only_in_a_subprocess_is_covered(any_python):
    any_python.commit({"test_children.py": SUBPROCESSES})
    any_python.write(dict.fromkeys(["forked.py", "imported.py", "module.py"], HALF_RUNS))

    summary, findings = measured(any_python)

    assert summary == "6 of 9 changed lines ran"
    assert findings == [("uncovered-lines", path, 4) for path in ("forked.py", "imported.py", "module.py")]


def test_a_script_is_covered_and_the_projects_sitecustomize_still_loads(project):
    test = "import subprocess, sys\ndef test_script():\n    subprocess.run([sys.executable, 'cli.py'], check=True)\n"
    project.write({"test_script.py": test, "lib/sitecustomize.py": "import builtins\nbuiltins.OWN = 1\n"})
    project.set_policy(f"[tests]\nenv = {{ PYTHONPATH = {json.dumps(str(project.path / 'lib'))} }}")
    project.write({"cli.py": HALF_RUNS + "print(OWN)\n"})

    assert measured(project) == ("3 of 4 changed lines ran", [("uncovered-lines", "cli.py", 4)])


@pytest.mark.parametrize(
    "policy",
    [
        'command = "coverage run -m pytest"',
        'args = ["-p", "pytest_cov.plugin", "--cov=cart", "--cov-fail-under=70", "-W", "error"]',
        pytest.param(
            'args = ["-p", "pytest_cov.plugin", "--cov=cart", "-p", "xdist.plugin", "-n", "2"]', marks=pytest.mark.slow
        ),
    ],
)
def test_the_projects_own_coverage_lends_its_data_and_what_it_omits_is_still_measured(project, policy):
    # pytest rewrites a plug-in's assertions and so loads it by itself, which leaves no way to mark it.
    project.write({".gitignore": "__pycache__\n.coverage\n", ".coveragerc": "[run]\nomit = other.py\n"})
    project.write({"conftest.py": "import pytest\npytest.register_assert_rewrite('cart')\nimport other\n"})
    project.set_policy(f"[tests]\n{policy}")
    project.write({"cart.py": SOURCE, "other.py": "RATE = 1\n"})

    assert measured(project) == ("6 of 7 changed lines ran", EXPECTED[1])


@pytest.mark.slow
def test_a_forked_child_does_not_raise_the_projects_own_figure(project):
    project.write({".gitignore": "__pycache__\n.coverage\n", "test_children.py": SUBPROCESSES})
    project.set_policy(
        '[tests]\nargs = ["-p", "pytest_cov.plugin", "--cov=forked", "--cov-fail-under=10", "-k", "forked"]'
    )
    project.write({"forked.py": HALF_RUNS})

    assert [finding["rule"] for finding in project.run("--only", "tests,coverage").findings] == ["suite-failed"]


SENSITIVE = """\
import os, subprocess, sys
from unittest import mock

def test_default_path():
    env = dict(os.environ)
    env.setdefault("PYTHONPATH", "lib")
    subprocess.run([sys.executable, "-c", "import helper, cart"], env=env, check=True)

def test_script_beside_its_own_standard_names():
    subprocess.run([sys.executable, "app/main.py"], check=True)

def test_mocked_disk():
    with mock.patch("os.lstat"):
        exec(compile("pass", "unseen.py", "exec"))

def test_monitoring():
    if hasattr(sys, "monitoring"):
        sys.monitoring.use_tool_id(sys.monitoring.COVERAGE_ID, "own")
"""


def test_measuring_does_not_fail_an_honest_suite(any_python):
    own = dict.fromkeys(["app/ast.py", "app/json.py", "app/token.py", "lib/helper.py"], "OWN = 1\n")
    any_python.commit(own | {"test_sensitive.py": SENSITIVE})
    main = "import ast, json, token, rates\nast.OWN, json.OWN, token.OWN\n"
    any_python.write({"cart.py": SOURCE, "app/main.py": main, "app/rates.py": "RATE = 1\n"})

    outcome = any_python.run("--only", "tests,coverage")

    assert (outcome.status, outcome.checks["tests"]["summary"]) == (0, "5 passed"), outcome
    assert "app/rates.py" not in [finding["path"] for finding in outcome.findings]


def test_a_product_file_cannot_pass_for_a_test(project):
    case = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\n"
    project.commit({"shop/testclient.py": "", "pytest.ini": ""})
    project.write({"shop/testclient.py": case, "shop/api_spec.py": "RATE = 1\n"})

    assert [path for _, path, _ in measured(project)[1]] == ["shop/api_spec.py", "shop/testclient.py"]


@pytest.mark.slow
def test_a_minimum_blocks_and_a_module_never_imported_is_not_covered(project):
    project.set_policy("[coverage]\nminimum = 80")
    project.write({"cart.py": SOURCE})
    assert project.run("--only", "coverage").status == 0

    project.write({"unused.py": "RATE = 1\n"})
    assert project.run("--only", "coverage").rules == ["coverage-low"]
    project.write({"unused.py": None, "app.js": "let a = 1\n"})
    assert project.run("--only", "coverage").rules == ["not-verified"]


@pytest.mark.slow
def test_a_failing_suite_is_not_measured(project):
    project.write(project.BREAK_CART)

    assert project.run().checks["coverage"]["status"] == "skipped"
    assert project.run("--only", "coverage").status == 3


@pytest.mark.parametrize(
    "report",
    [
        "SF:$PWD/src/app.js\nDA:1,0\nDA:2,3\nDA:3,0\nend_of_record",
        "<coverage><class filename='app.js'><line number='2' hits='1'/><line number='3' hits='0'/></class></coverage>",
    ],
)
def test_other_languages_report_through_lcov_or_cobertura(repo, report):
    command = json.dumps(f'echo "{report}" > report')
    repo.write({".gitignore": "report\n", "src/app.js": "one\n"})
    repo.set_policy(f'[tests]\ncommand = {command}\n[coverage]\nreport = "report"')
    repo.write({"src/app.js": "one\ntwo\nthree\n", "src/other.js": "one\n"})

    assert measured(repo) == (
        "1 of 2 changed lines ran; not measured: src/other.js",
        [("uncovered-lines", "src/app.js", 3)],
    )


def test_a_report_from_an_earlier_run_is_not_coverage(repo):
    repo.write({"report": "SF:app.js\nDA:1,1\n"})
    repo.set_policy('[tests]\ncommand = "true"\n[coverage]\nreport = "report"')
    repo.write({"app.js": "one\n"})

    assert repo.run("--only", "coverage").status == 3


@pytest.mark.slow
@given(
    st.dictionaries(
        st.from_regex(r"[a-z]{1,5}\.js", fullmatch=True),
        st.dictionaries(st.integers(1, 99), st.integers(0, 10**20), min_size=1),
        min_size=1,
    ),
    st.sampled_from(["\n", "\r\n", "\n\n"]),
    st.sampled_from(["utf-8", "utf-8-sig"]),
)
def test_both_formats_give_back_the_hits(files, newline, encoding):
    lcov, xml = [], ["", '<?xml version="1.0"?>', "<coverage>"]
    for name, lines in files.items():
        lcov += [f"SF:{name}", *(f"DA:{line},{hits}" for line, hits in lines.items()), "end_of_record"]
        xml += [
            f'<class filename="{name}">',
            *(f'<line number="{n}" hits="{h}"/>' for n, h in lines.items()),
            "</class>",
        ]
    expected = {name: {line: hits > 0 for line, hits in lines.items()} for name, lines in files.items()}

    with tempfile.TemporaryDirectory() as folder:
        for rows in (lcov, [*xml, "</coverage>"]):
            (report := Path(folder, "report")).write_bytes(newline.join(rows).encode(encoding))
            assert read_report(report).hits == expected


@pytest.mark.slow
def test_mutation_names_the_lines_that_no_test_checks(project, tmp_path):
    source = "total = sum\n\ndef double(x):\n    return x * x\n\ndef is_big(x):\n    return x > 9\n"
    tests = "import cart\ndef test_double():\n    assert cart.double(3) == 9\ndef test_big():\n    cart.is_big(1)\n"
    unrelated = f"def test_unrelated():\n    open('{tmp_path}/runs', 'a').write('x')\n"
    project.commit({"test_unrelated.py": unrelated})
    project.write({"cart.py": source, "test_more.py": tests})

    outcome = project.run("--only", "tests,mutation")

    (finding,) = outcome.findings
    assert (outcome.status, finding["rule"], finding["line"]) == (0, "mutant-survived", 7)
    assert "`x > 9` to `x >= 9`" in finding["message"]
    assert outcome.checks["mutation"]["summary"] == "2 of 5 mutants caught"
    assert ((project.path / "cart.py").read_text(), (tmp_path / "runs").read_text()) == (source, "x")


@pytest.mark.slow
def test_mutation_is_opt_in_and_a_spent_budget_is_no_pass(project):
    project.write({"cart.py": SOURCE})
    assert project.run("--skip", "integrity").checks["mutation"]["status"] == "skipped"

    project.write({"cart.py": "total = sum\n"})
    project.set_policy("[mutation]\nenabled = true\nbudget = 0.01")
    project.write({"cart.py": SOURCE})
    assert project.run("--only", "mutation").rules == ["timeout"]


def test_files_left_behind_are_reported_when_there_was_nothing_to_measure(project):
    project.write({"test_litter.py": "def test_litter():\n    open('out.txt', 'w').close()\n"})

    outcome = project.run("--only", "coverage")

    assert (outcome.status, [finding["rule"] for finding in outcome.findings]) == (0, ["files-left-behind"])
