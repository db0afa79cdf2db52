"""The project's own options for a parallel run are used, and no others."""

import pytest

from gate.projects.python.parallel import parallel_options
from gate.system.git import Repository

WORKFLOW = "jobs:\n  test:\n    steps:\n      - run: pip install pytest pytest-xdist\n      - run: {}\n"
CI = ".github/workflows/ci.yml"


@pytest.mark.parametrize(
    ("files", "options"),
    [
        ({CI: WORKFLOW.format("pytest -q -n auto --dist=loadfile --cov cart tests")}, "-n auto --dist loadfile"),
        ({"Makefile": "check:\n\tpip install .\n\t@pytest -n4 $(ARGS)\n"}, "-n 4"),
        ({"tox.ini": "[testenv:py]\ncommands = pytest -n 2 {posargs:tests}\n"}, "-n 2"),
        ({CI: WORKFLOW.format("pytest")}, ""),
        ({CI: WORKFLOW.format("pytest -n 2 -m 'not serial'")}, ""),
        ({CI: WORKFLOW.format("pytest -n 2 tests/unit")}, ""),
        ({CI: WORKFLOW.format("cd docs && pytest -n 2")}, ""),
        ({CI: WORKFLOW.format("pytest -n 2\n        working-directory: docs")}, ""),
        ({CI: WORKFLOW.format("pytest -n 2"), "pytest.ini": "[pytest]\naddopts = -p no:xdist\n"}, ""),
        ({"Makefile": "check:\n\t# pytest -n 2\n"}, ""),
    ],
)
def test_only_a_parallel_run_of_every_test_counts(repo, files, options):
    commit = repo.commit({"tests/unit/test_a.py": "", "tests/test_b.py": "", **files})

    assert " ".join(parallel_options(Repository.find(repo.path, repo.env), commit, ".", "pytest")) == options


@pytest.mark.slow
def test_the_suite_runs_with_the_workers_of_its_workflow(project):
    in_worker = "import os\n\n\ndef test_worker():\n    assert os.environ['PYTEST_XDIST_WORKER']\n"
    project.commit({CI: WORKFLOW.format("pytest -n 2"), "test_worker.py": in_worker})
    project.write({"cart.py": "def total(prices):\n    return sum(prices)\n"})

    outcome = project.run()

    assert outcome.status == 0, outcome
    assert outcome.checks["integrity"]["status"] == "passed"
    assert outcome.checks["coverage"]["summary"] == "2 of 2 changed lines ran"
