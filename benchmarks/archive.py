"""How fast a large archive answers, beside the gate's bare start-up, and `ls` and `grep` on the same folder.

Usage: python -m benchmarks.archive WORK_FOLDER [--runs 100000]. Exits with status 1 if the target is missed.
"""

import argparse
import json
import random
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any
from urllib.parse import quote
from urllib.request import Request, urlopen

from benchmarks.projects import install_gate
from benchmarks.speed import Action, judged, race

_LIMIT_SECONDS = 0.3
_ROUNDS = 15
# The mean of 150 SWE-bench tasks. Python's own manual stands in for their prose and code.
_TASK_LENGTH = 1900
_PROSE = " ".join(" ".join(topics.values()).split())
_SEARCHES = {
    "what most runs have": "agent",
    "one old run's file": "module_12.py",
    "a word that no run has": "test_nowhere",
    "the same, of common letters": "eeee",
    "three words": "class forbidden nowhere",
}


def add_runs(folder: Path, template: dict[str, Any], numbers: range) -> None:
    """Copies of a real blocked run's record, a minute apart, two in three turned into passes.

    Each has a task, a branch and a patch of its own.
    """
    chance = random.Random(numbers.start)
    for number in numbers:
        started = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=number)
        run = template | {"id": f"{started:%Y%m%d-%H%M%S}-{number:08x}", "started": started.isoformat()}
        start = chance.randrange(len(_PROSE) - _TASK_LENGTH)
        run["origin"] = {"agent": f"agent-{chance.randrange(5)}", "task": _PROSE[start : start + _TASK_LENGTH]}
        run["branch"] = f"work/{number}"
        if number % 3:
            run["checks"] = []
        scored = template["opinion"]["scored"] | {"session": str(number // 3)}
        run["opinion"] = template["opinion"] | {"score": chance.random(), "scored": scored}
        (folder / run["id"]).mkdir()
        (folder / run["id"] / "run.json").write_text(json.dumps(run))
        paths = [f"shop/module_{number}.py", f"tests/test_module_{number}.py", "README.md"]
        sections = [f"diff --git a/{path} b/{path}\n@@ -0,0 +1 @@\n+test_case_{number}()\n" for path in paths]
        (folder / run["id"] / "change.patch").write_text("".join(sections))


def score(gate: str | Path, session: Path, folder: Path, *, is_ranked: bool) -> None:
    output = subprocess.check_output([gate, "critic", "score", session], cwd=folder)
    if is_ranked and b"earlier runs" not in output:
        sys.exit("The score has no rank.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--runs", type=int, default=100_000)
    parser.add_argument("--gate", help="an installed verify-gate (default: build this checkout)")
    options = parser.parse_args()
    gate, project = options.gate or install_gate(options.work), options.work / f"archive-{options.runs}"
    folder = project / ".git/verify-gate/runs"

    def call(*words: str | Path) -> bytes:
        return subprocess.run(words, cwd=project, stdout=subprocess.PIPE, check=words[1] != "run").stdout

    def quietly(*words: str | Path) -> None:
        call(*words)

    def listing(*words: str) -> Action:
        return lambda: None if b"2026" in call(gate, "archive", "list", *words) else sys.exit("Nothing was listed.")

    (project / "deploy").mkdir(parents=True, exist_ok=True)
    (project / "deploy/app.yml").touch()
    call("git", "init", "--quiet")
    session = options.work.resolve() / "session.json"
    session.write_text(json.dumps([{"role": "user", "content": "Deploy."}, {"role": "assistant", "content": "Done."}]))
    template = json.loads(call(gate, "run", "--only", "paths,critic", "--trajectory", session, "--format", "json"))
    if (made := len(list(folder.iterdir()))) < options.runs:
        add_runs(folder, template, range(made, options.runs))
    start = time.perf_counter()
    listing()()
    print(f"The first list, which indexes what is new: {time.perf_counter() - start:.1f} s")

    def after_a_new_run(action: Action) -> None:
        newest = int(time.time() * 1000) % 10**6 + options.runs
        add_runs(folder, template, range(newest, newest + 1))
        action()

    ranking = partial(score, gate, session, project, is_ranked=True)
    scoring_elsewhere = partial(score, gate, session, Path("/"), is_ranked=False)

    with subprocess.Popen([gate, "archive", "serve"], cwd=project, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout is not None
        address, _, key = server.stdout.readline().strip().partition("#key=")

        def fetch(*paths: str) -> Action:
            def act() -> None:
                for path in paths:
                    urlopen(Request(address + path, headers={"X-Key": key})).read()

            return act

        first_page = fetch("", "api/runs", f"api/runs/{template['id']}/overview", f"api/runs/{template['id']}/diff/1")
        time.sleep(2.5)  # Until then the folder's time is not trusted, and every call lists it.
        actions = {"list": listing(), "list, filtered": listing("--agent=agent-3", "--rule=forbidden-path")}
        actions |= {"list, 50 as JSON": listing("--format=json", "--limit=50"), "first page": first_page}
        for name, words in _SEARCHES.items():
            actions[f"search: {name}"] = fetch("api/proof", f"api/runs?search={quote(words)}")
        others: dict[str, Action] = {"list, all as JSON": listing("--format=json"), "trends": fetch("api/stats")}
        others |= {"--version": partial(quietly, gate, "--version"), "ls -f": partial(quietly, "ls", "-f", folder)}
        others |= {"score, ranked": ranking, "score, outside the repository": scoring_elsewhere}
        others["grep -rli"] = lambda: quietly("grep", "-rli", "--include=run.json", 'work/12"', folder)
        arriving: dict[str, Action] = {"list after a new run": partial(after_a_new_run, listing())}
        arriving |= {"score after a new run": partial(after_a_new_run, ranking)}
        arriving |= {"search after a new run": partial(after_a_new_run, fetch("api/runs?search=test_nowhere"))}
        try:
            medians = race(f"{options.runs:,} runs", actions | others, _ROUNDS)
            medians |= race("While runs arrive", arriving, _ROUNDS)
        finally:
            server.terminate()
    slowest = max(medians[name] for name in [*actions, "list after a new run", "search after a new run"])
    sys.exit(not judged(f"a page in under {_LIMIT_SECONDS} s", slowest < _LIMIT_SECONDS))


if __name__ == "__main__":
    main()
