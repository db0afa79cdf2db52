"""The pre-push hook after a finished background run, beside the same hook on a push that it has already verified.

Usage: python -m benchmarks.detached WORK_FOLDER. Exits with status 1 if the target is missed.
"""

import argparse
import os
import statistics
import sys
import time
from collections import defaultdict
from pathlib import Path

from benchmarks.projects import PROJECTS, Clone, install_gate, prepare, succeeded
from benchmarks.speed import judged

_PROJECT = PROJECTS["sqlparse"]
_NOISE = 1.1
_STARTS = ("post-commit", "run --detach")
_PUSHES = ("first push", "later push")


class Stopwatch:
    def __init__(self, clone: Clone) -> None:
        self.clone = clone
        self.seconds: dict[str, list[float]] = defaultdict(list)

    def time(self, name: str, *command: str | Path, stdin: str = "") -> None:
        start = time.perf_counter()
        done = self.clone.call(*command, stdin=stdin)
        self.seconds[name].append(time.perf_counter() - start)
        if done.returncode:
            raise SystemExit(f"{name} exited with {done.returncode}:\n{done.stdout}{done.stderr}")

    def median(self, name: str) -> float:
        return statistics.median(self.seconds[name])


def commit_and_push(watch: Stopwatch, gate: Path, start: str, push: str, branch: str) -> None:
    clone = watch.clone
    clone.append(_PROJECT.fault.path, f"\n\ndef _helper_{os.urandom(4).hex()}(number):\n    return 2 * number\n")
    commit = ("commit", "--quiet", "--all", "--message", "Add a helper")
    if start == "post-commit":
        watch.time("git commit, with the hook", "git", *commit)
    else:
        watch.time("git commit, without", "git", "-c", "core.hooksPath=/dev/null", *commit)
        watch.time("run --detach returns", gate, "run", "--detach")
    succeeded(clone.call(gate, "wait"))

    old = clone.git("rev-parse", f"origin/{branch}") if push == "later push" else "0" * 40
    update = f"refs/heads/{branch} {clone.git('rev-parse', 'HEAD')} refs/heads/{branch} {old}\n"
    hook = (clone.path / ".git/hooks/pre-push", "origin", clone.git("remote", "get-url", "origin"))
    watch.time(f"{push} after {start}", *hook, stdin=update)
    watch.time(f"{push}, already verified", *hook, stdin=update)
    clone.git("push", "--quiet", "origin", branch)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a folder outside the checkout, for downloads and environments")
    parser.add_argument("--rounds", type=int, default=5, help="default: 5")
    args = parser.parse_args()

    gate, clone = install_gate(args.work), prepare(_PROJECT, args.work)
    succeeded(clone.call(gate, "install", "--post-commit"))
    watch = Stopwatch(clone)
    for turn in range(args.rounds):
        watch.time("pytest", clone.python, "-m", "pytest")
        for number, start in enumerate(_STARTS):
            branch = f"change-{turn}-{number}"
            clone.start_branch(branch)
            for push in _PUSHES:
                commit_and_push(watch, gate, start, push, branch)

    print(f"{_PROJECT.name} {_PROJECT.version}: medians of {args.rounds} rounds, at a load of {os.getloadavg()[0]:.1f}")
    for name, seconds in watch.seconds.items():
        print(f"  {name:32}{watch.median(name):7.3f} s  ({min(seconds):.3f} to {max(seconds):.3f})")
    results = []
    for start in _STARTS:
        for push in _PUSHES:
            ratio = watch.median(f"{push} after {start}") / watch.median(f"{push}, already verified")
            results.append(judged(f"{push} after {start}: {ratio:.2f} times a verified one", ratio <= _NOISE))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
