"""What the QA harness adds to a step, beside doing the same thing with no harness.

    python benchmarks/qa.py [--steps N] [--rounds N]

The harness's time is that of the whole command with N + 1 steps, less that with one, divided among the steps of both
sides. So it includes redacting, recording and reporting them.
"""

import argparse
import http.client
import json
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

from gate.system.sandbox import require_sandbox
from gate.system.shell import shell

COMMAND = "sh app.sh"
SERVER = f"{sys.executable} -m http.server --bind 127.0.0.1"
FILES = {"app.sh": "seq 300\n", "index.html": f"<link rel=icon href=data:,><ul>{'<li>An item</li>' * 30}</ul>"}
STEPS = {
    "command": f'{{ run = "{COMMAND}", contains = "300" }}',
    "request": '{ request = "/", contains = "An item" }',
    "page visit": '{ visit = "/", contains = "An item" }',
}


def seconds(action: Callable[[], object], times: int = 1) -> float:
    start = time.perf_counter()
    for _ in range(times):
        action()
    return (time.perf_counter() - start) / times


def whole_run(folder: Path, kind: str, steps: int, scenarios: int = 1) -> float:
    start = "" if kind == "command" else f"start = {json.dumps(f'{SERVER} $PORT')}\n"
    listed = ", ".join([STEPS[kind]] * steps)
    tables = (f'[[scenarios]]\nname = "number {number}"\nsteps = [{listed}]\n' for number in range(scenarios))
    (folder / ".verify-gate/qa/main.toml").write_text(start + "".join(tables))
    command = [sys.executable, "-m", "gate", "qa", "--no-model", "--accept-scenarios", "--base", "HEAD"]
    return seconds(lambda: subprocess.run(command, cwd=folder, capture_output=True, check=True))


@contextmanager
def without_harness(folder: Path) -> Iterator[dict[str, Callable[[], object]]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    quiet = subprocess.DEVNULL
    server = subprocess.Popen([*SERVER.split(), str(port)], cwd=folder, stdout=quiet, stderr=quiet)

    def request() -> None:
        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.request("GET", "/")
        connection.getresponse().read()
        connection.close()

    def visit() -> None:
        page.goto(f"http://127.0.0.1:{port}/")
        page.inner_text("body")
        page.screenshot()

    try:
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
            page = browser.new_page()
            time.sleep(1)
            visit()
            yield {
                "command": lambda: subprocess.run(shell(COMMAND), cwd=folder, capture_output=True, check=True),
                "request": request,
                "page visit": visit,
            }
    finally:
        server.kill()
        server.wait()


def make_project(folder: Path) -> None:
    (folder / ".verify-gate/qa").mkdir(parents=True)
    for name, text in FILES.items():
        (folder / name).write_text(text)
    identity = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com"]
    for words in (["init", "-q"], ["add", "-A"], [*identity, "commit", "-qm", "Start"]):
        subprocess.run(["git", *words], cwd=folder, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--steps", type=int, default=40)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    sandbox, many = require_sandbox("The benchmark needs one."), args.steps
    with tempfile.TemporaryDirectory() as name:
        make_project(folder := Path(name).resolve())

        def row(label: str, ours: Callable[[], float], bare: Callable[[], object]) -> None:
            pairs = [(1000 * ours(), 1000 * seconds(bare, many)) for _ in range(args.rounds)]
            added = [with_harness - alone for with_harness, alone in pairs]
            medians = " | ".join(f"{statistics.median(column):.1f}" for column in (*zip(*pairs, strict=True), added))
            print(f"| {label} | {medians} ({min(added):.1f} to {max(added):.1f}) |", flush=True)

        def per_step(kind: str, steps: int, scenarios: int) -> Callable[[], float]:
            return lambda: (whole_run(folder, kind, steps, scenarios) - whole_run(folder, kind, 1)) / (2 * many)

        print("| Step | Measured, ms | Bare, ms | Added, ms (range) |\n|---|---|---|---|")
        with without_harness(folder) as bare:
            for kind in STEPS:
                row(kind, per_step(kind, many + 1, 1), bare[kind])
            row("command, alone in its scenario", per_step("command", 1, many + 1), bare["command"])
            row(
                f"peer: a fresh {sandbox.name} for each command, no harness",
                lambda: seconds(lambda: sandbox.run(shell(COMMAND), folder, timeout=60), many),
                bare["command"],
            )


if __name__ == "__main__":
    main()
