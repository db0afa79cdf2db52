"""What it costs to record the map of the tests in a whole run.

    python -m benchmarks.mapping CLONE...

Each clone is set up as for quick.py. Runs with and without the recorder take turns, and the quickest of each counts.
"""

import argparse
import resource
import time
from pathlib import Path

from benchmarks.quick import suite_runner
from gate.projects.affected.maps import keep_map, plan_map
from gate.projects.results import Selection, Watch


def processor_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return children.ru_utime + children.ru_stime + time.process_time()


def one_run(folder: Path, *, is_mapped: bool) -> float:
    with suite_runner(folder) as (runner, suite):
        runner.choose_runner(suite, runner.change.tree)
        started = processor_seconds()
        watch = Watch({}, False, {}, plan_map(runner.commands, suite) if is_mapped else None)
        with runner.start(suite, runner.change.tree, Selection(watch=watch), "tests", 600, None) as execution:
            execution.wait()
            run = execution.end()
        if is_mapped:
            keep_map(runner.commands, execution.invocation, run)
        return processor_seconds() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clones", nargs="+", type=Path)
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    for folder in map(Path.resolve, options.clones):
        rounds = [(one_run(folder, is_mapped=False), one_run(folder, is_mapped=True)) for _ in range(options.rounds)]
        plain, mapped = map(min, zip(*rounds, strict=True))
        print(f"{folder.name}: {plain:.2f} s of processor time, {mapped:.2f} s with the map: {mapped / plain - 1:+.1%}")


if __name__ == "__main__":
    main()
