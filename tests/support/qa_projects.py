"""Three small projects, each with a good change and with a regression that its unit tests miss."""

import json
import os
from pathlib import Path
from typing import NamedTuple

from tests.support.repo import need_program
from tests.support.scripted_model import Call

SCENARIOS = ".verify-gate/qa/main.toml"


class Project(NamedTuple):
    files: dict
    good: dict
    regression: dict
    symptom: str


def edited(files, path, old, new):
    assert old in files[path]
    return {path: files[path].replace(old, new)}


_TOOL = {
    "tally.py": """\
import sys


def total(numbers):
    return sum(numbers)


if __name__ == "__main__":
    print("total:", total(int(word) for word in sys.argv[1:]))
""",
    "test_unit.py": "from tally import total\n\n\ndef test_total():\n    assert total([2, 3]) == 5\n",
    SCENARIOS: """\
version = 1
setup = ["mkdir -p ~/.local/bin",
         "printf '#!/bin/sh\\\\nexec python3 -S %s/tally.py \\"$@\\"' $PWD > ~/.local/bin/tally",
         "chmod +x ~/.local/bin/tally"]

[[scenarios]]
name = "adds whole numbers"
steps = [{ run = "tally 2 3", equals = "total: 5" }]

[[scenarios]]
name = "takes thousands separators"
steps = [{ run = "tally 1,000 1", contains = 1001 }]
""",
}
TOOL = Project(
    _TOOL,
    edited(_TOOL, "tally.py", "int(word)", 'int(word.replace(",", ""))'),
    edited(_TOOL, "tally.py", "argv[1:]", "argv[2:]"),
    "total: 3",
)

_API = {
    "api.py": """\
import json
import os
from http.server import BaseHTTPRequestHandler, HTTPServer

ITEMS = []


def add(item):
    ITEMS.append(item)
    return len(ITEMS)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        item = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.answer(201, {"id": add(item)})

    def do_GET(self):
        if self.path == "/health":
            return self.answer(200, {})
        self.answer(200, ITEMS[int(self.path.rpartition("/")[2]) - 1] | {"cookie": self.headers["Cookie"]})

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Set-Cookie", "visitor=7; Path=/")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


if __name__ == "__main__":
    HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
""",
    "test_unit.py": "from api import add\n\n\ndef test_add():\n    assert add({}) == 1\n",
    SCENARIOS: """\
version = 1
start = "python3 -S api.py"
ready = "/health"

[[scenarios]]
name = "an item can be read back"
steps = [
    { request = "POST /items", body = { name = "tea" }, status = 201, save = { ID = '"id": (\\d+)' } },
    { request = "/items/${ID}", json = { name = "tea", cookie = "visitor=7" } },
    { request = "/health", has_headers = { content-type = "json" } },
]

[[scenarios]]
name = "an item needs a name"
steps = [{ request = "POST /items", body = {}, status = 422 }]
""",
}
API = Project(
    _API,
    edited(_API, "api.py", "self.answer(201,", 'self.answer(201 if "name" in item else 422,'),
    edited(_API, "api.py", "[2]) - 1]", "[2])]"),
    "IndexError",
)

_PAGE = {
    "index.html": """\
<!doctype html><title>Greeter</title>
<input id="name"> <select id="word"><option>Hello</option><option>Welcome</option></select>
<button id="greet">Greet</button><p id="greeting">-</p><script src="greet.js"></script>
""",
    "greet.js": """\
const field = (id) => document.getElementById(id);
field("greet").onclick = () => setTimeout(() => {
  field("greeting").textContent = `${field("word").value}, ${field("name").value}!`;
}, 100);
""",
    "test_unit.py": "def test_script_is_linked():\n    assert 'greet.js' in open('index.html').read()\n",
    SCENARIOS: """\
version = 1
start = "python3 -S -m http.server --bind 127.0.0.1 $PORT"

[[scenarios]]
name = "greets by name"
steps = [
    { visit = "/", contains = "Greet", clean_console = true },
    { fill = "#name", value = "reader" },
    { fill = "#word", value = "Welcome" },
    { click = "text=Greet", within = "#greeting", equals = "Welcome, reader!", wait = 1.5 },
]
""",
}
PAGE = Project(
    _PAGE,
    edited(_PAGE, "greet.js", 'field("name").value', 'field("name").value.trim()'),
    edited(_PAGE, "index.html", 'id="greet"', 'id="go"'),
    "Uncaught TypeError",
)


def with_sandbox(repo):
    repo.env["PATH"] += os.pathsep + str(Path(need_program("bwrap")).parent)
    return repo


def scenario_file(*steps, name="works", **settings):
    """JSON's strings and lists are TOML's too."""
    lines = [f"{key} = {json.dumps(value)}" for key, value in settings.items()]
    lines += ["[[scenarios]]", f"name = {json.dumps(name)}"]
    for step in steps:
        lines += ["[[scenarios.steps]]", *(f"{key} = {json.dumps(value)}" for key, value in step.items())]
    return "\n".join([*lines, ""])


class Report:
    """The result of `verify-gate qa --format json`."""

    def __init__(self, repo, *args, **options):
        done = repo.gate("qa", *args, "--format", "json", **options)
        assert done.stdout, done.stderr
        self.status, self.stdout, self.stderr = done.returncode, done.stdout, done.stderr
        self.record = json.loads(done.stdout)
        self.verdict, self.steps = self.record["verdict"], self.record["steps"]
        self.claims = [claim["status"] for claim in self.record["claims"]]
        self.outcomes = [trial["outcome"] for trial in self.record["trials"]]
        self.folder = Path(self.record["artifacts"])
        self.markdown = (self.folder / "report.md").read_text()

    def __repr__(self):
        return f"<status {self.status}: {self.markdown}{self.stderr}>"


def call(tool, **arguments):
    return Call(tool, arguments)


def model_options(model, name="openai/gpt-4o"):
    return "--model", name, "--base-url", f"{model.url}/v1"


def tool_results(model):
    return [message["content"] for message in model.requests[-1].body["messages"] if message["role"] == "tool"]
