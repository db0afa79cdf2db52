"""Real Python tools, and a package in several versions to lock and install with them."""

import os
import threading
import zipfile
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.support.repo import need

# Version 2 of the package gives another answer, so a bump to it breaks this test.
USES_RATES = {
    ".gitignore": "__pycache__/\n.venv/\n.pdm-python\n",
    "test_tax.py": (
        "import unittest\n\nimport rates\n\n\nclass Tax(unittest.TestCase):\n"
        "    def test_rate(self):\n        self.assertEqual(rates.VAT, 20)\n"
    ),
}
_PACKAGES = (
    ("rates", "1.0", "VAT = 20"),
    ("rates", "1.1", "VAT = 20"),
    ("rates", "2.0", "VAT = 0.2"),
    ("extra", "1.0", ""),
)


def python_tools():
    """A virtualenv with Django, psycopg, tox, nox, poetry, pdm and just."""
    variable = "VERIFY_GATE_TEST_PYTHON_TOOLS"
    return Path(need(f"Python's task runners in {variable}", os.environ.get(variable)))


def put_on_path(repo, *programs):
    """Only these, so that the tools' own Python does not become the project's."""
    folder = repo.path.parent / "programs"
    folder.mkdir(exist_ok=True)
    for program in programs:
        (folder / program).symlink_to(python_tools() / "bin" / program)
    repo.env["PATH"] = f"{folder}{os.pathsep}{repo.env['PATH']}"


def write_wheels(index):
    for name, version, source in _PACKAGES:
        (index / name).mkdir(parents=True, exist_ok=True)
        info = f"{name}-{version}.dist-info"
        files = {
            f"{name}.py": source,
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        }
        files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
        with zipfile.ZipFile(index / name / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
            for path, text in files.items():
                wheel.writestr(path, text)


@contextmanager
def package_index(folder):
    """A simple index on loopback. Its `requests` lists what was asked for."""
    write_wheels(folder)

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            server.requests.append(self.path)

    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder))
    server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}/"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()
