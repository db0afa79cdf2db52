"""What it costs to note which statements run: the gate's marks beside coverage.py.

Usage: python -m benchmarks.tracing WORK_FOLDER PYTHON [PYTHON...]
"""

import argparse
import subprocess
from pathlib import Path

from benchmarks.projects import PROJECTS, PYTEST, ROOT, Clone, prepare, succeeded
from benchmarks.speed import command, race

_WATCHED = "sqlparse/utils.py"
_ROUNDS = 5
_MARKS = f"""
import os, sys
sys.path.append({str(ROOT / "gate/projects/python/injected")!r})
from verify_gate_lines import Lines
lines = {{{_WATCHED!r}: {{line: line for line in range(1, 200)}}}}
Lines({{"top": os.getcwd(), "lines": lines, "per_test": True}}).start_in_tests()
"""
_COVERAGE = f"""
import coverage, sys
measurement = coverage.Coverage(data_file=None, config_file=False, include=[{_WATCHED!r}])
"""
_TRACERS = {
    "nothing": "",
    "marks": _MARKS,
    "coverage.py": _COVERAGE
    + "sys.version_info >= (3, 12) and measurement.set_option('run:core', 'sysmon')\nmeasurement.start()\n",
    "coverage.py, test by test": _COVERAGE
    + "measurement.set_option('run:dynamic_context', 'test_function')\nmeasurement.start()\n",
}
_WORK = {
    "The suite": "import pytest\nraise SystemExit(pytest.main(['-q', '-p', 'no:cacheprovider']))",
    "A subprocess that imports the package": "import sqlparse\nprint('passed')",
}


def measure(clone: Clone, python: str, folder: Path) -> None:
    subprocess.run([python, "-m", "venv", "--clear", folder], check=True)
    own_python = folder / "bin/python"
    subprocess.run([own_python, "-m", "pip", "install", "--quiet", PYTEST, "coverage"], check=True)
    version = succeeded(clone.call(own_python, "--version")).strip()
    for title, work in _WORK.items():
        actions = {
            name: command(clone, own_python, "-c", start + work, says="passed") for name, start in _TRACERS.items()
        }
        race(f"{title}, on {version}", actions, _ROUNDS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a folder outside the checkout, for downloads and environments")
    parser.add_argument("pythons", nargs="+", metavar="PYTHON")
    args = parser.parse_args()
    work = args.work.resolve()
    clone = prepare(PROJECTS["sqlparse"], work)
    for python in args.pythons:
        measure(clone, python, work / "tracing")


if __name__ == "__main__":
    main()
