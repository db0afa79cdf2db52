"""The review's own time on a change to 50 real files, beside the bare linters and a bare call through litellm.

Usage: python -m benchmarks.review WORK_FOLDER, with the extras `llm` and `review` installed.
"""

import argparse
import ast
import json
import sys
import sysconfig
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from benchmarks.projects import Clone, empty_clone, succeeded
from benchmarks.speed import Action, judged, race

_FILES = 50
_LIMIT_SECONDS = 3
_PACKAGES = ("asyncio", "email", "http", "logging", "urllib")
_NEW_FUNCTION = "\n\ndef _double(number):\n    return 2 * number\n"
_BARE_CALL = "import litellm; litellm.completion('openai/gpt-4o', [{'role': 'user', 'content': 'Hello'}], api_base=%r)"


class InstantModel(BaseHTTPRequestHandler):
    """Finds nothing, at once, so that all the time is ours."""

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        function = {"name": "submit_review", "arguments": json.dumps({"summary": "Fine.", "findings": []})}
        message = {"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": function}]}
        usage = {"prompt_tokens": 1, "completion_tokens": 1}
        body = json.dumps({"choices": [{"index": 0, "message": message}], "usage": usage}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


def changed_clone(work: Path) -> tuple[Clone, list[str]]:
    """Modules of the standard library. In each, the longest function is edited, and another is added."""
    clone, library = empty_clone("review", work), Path(sysconfig.get_path("stdlib"))
    files = sorted(file for package in _PACKAGES for file in (library / package).glob("*.py"))
    texts = {
        f"app/{file.relative_to(library)}": text
        for file in files
        if "\ndef " in (text := file.read_text()) or "    def " in text
    }
    texts = dict(list(texts.items())[:_FILES])
    for path, text in texts.items():
        clone.write(path, text)
    clone.commit("Add the modules")
    for path, text in texts.items():
        functions = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.FunctionDef)]
        last = max(functions, key=lambda node: (node.end_lineno or 0) - node.lineno).body[-1]
        lines = text.split("\n")
        lines.insert(last.lineno - 1, f"{' ' * last.col_offset}_double(1)")
        clone.write(path, "\n".join(lines) + _NEW_FUNCTION)
    clone.commit("Edit them all")
    print(f"{len(texts)} files, {sum(text.count(chr(10)) for text in texts.values()):,} lines")
    return clone, list(texts)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--rounds", type=int, default=7)
    args = parser.parse_args()
    clone, paths = changed_clone(args.work)
    server = ThreadingHTTPServer(("127.0.0.1", 0), InstantModel)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    # In CI no check is cached.
    clone = replace(
        clone, env={**clone.env, "CI": "1", "OPENAI_API_KEY": "unused", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    )

    def review(*options: str) -> Action:
        def act() -> None:
            words = ("review", "--base", "HEAD~", "--head", "HEAD", "--no-tests", "--format", "json", *options)
            outcome = json.loads(succeeded(clone.call(sys.executable, "-Im", "gate", *words)))
            if not {"ruff", "bandit", "radon"} <= set(outcome["ran"]) or bool(outcome["summary"]) != bool(options):
                raise SystemExit(f"Not the review that was meant: {outcome}")

        return act

    def linters() -> None:
        for words in (("ruff", "check", "--exit-zero", "--no-cache"), ("bandit", "--exit-zero"), ("radon", "cc")):
            succeeded(clone.call(sys.executable, "-Im", *words, *paths))

    def bare_call() -> None:
        succeeded(clone.call(sys.executable, "-Ic", _BARE_CALL % url))

    actions = {
        "ruff, bandit, radon": linters,
        "review, no model": review(),
        "one call through litellm": bare_call,
        "review, instant model": review("--model", "openai/gpt-4o", "--base-url", url),
    }
    medians = race(f"{_FILES} changed files", actions, args.rounds)
    ours = [name for name in actions if name.startswith("review")]
    met = [judged(f"{name}: under {_LIMIT_SECONDS} s", medians[name] < _LIMIT_SECONDS) for name in ours]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
