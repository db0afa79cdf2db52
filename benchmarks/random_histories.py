"""Plays random histories through the real hook, and counts wrong passes and honest pushes that were refused.

Usage: python -m benchmarks.random_histories [--count 2000] [--seed 0] [--skip 0] [--jobs 2].
Exits with status 1 if any went wrong.
"""

import argparse
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path

from hypothesis import HealthCheck, Phase, given, seed, settings

# The tests' helpers have no annotations, so mypy is kept from following the import.
_MODEL = import_module("tests.support.histories")


def generate(count: int, first_seed: int) -> list[object]:
    """Distinct histories, in the order in which hypothesis makes them."""
    found: dict[str, object] = {}

    @seed(first_seed)
    @settings(max_examples=2 * count, phases=[Phase.generate], database=None, suppress_health_check=list(HealthCheck))
    @given(_MODEL.HISTORY)
    def collect(history: object) -> None:
        found.setdefault(repr(history), history)

    collect()
    return list(found.values())[:count]


def play(history: object) -> Counter[str]:
    with tempfile.TemporaryDirectory() as folder:
        try:
            return Counter(_MODEL.play(history, Path(folder, "history")))
        except AssertionError as error:
            print(f"\n{history}\n{error}", flush=True)
            return Counter(wrong=1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--skip", type=int, default=0, help="go on after this many")
    parser.add_argument("--jobs", type=int, default=2)
    args = parser.parse_args()

    total: Counter[str] = Counter()
    with ThreadPoolExecutor(args.jobs) as pool:
        for played, tally in enumerate(pool.map(play, generate(args.count, args.seed)[args.skip :]), args.skip + 1):
            total += tally
            if played % 50 == 0 or played == args.count:
                pushes = f"{total['allowed']:,} pushes allowed, {total['refused']:,} refused"
                print(f"{played:,} histories: {pushes}, {total['wrong']:,} wrong", flush=True)
    return 1 if total["wrong"] else 0


if __name__ == "__main__":
    raise SystemExit(main())
