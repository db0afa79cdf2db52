"""Packages that bring a check named `todos`."""


def register(repo, source, package="todo-check"):
    """Lays the package out as an installer would, which spares the quick tests a package index."""
    packages = repo.path.parent / "packages"
    metadata = packages / f"{package.replace('-', '_')}-1.0.dist-info"
    metadata.mkdir(parents=True)
    (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text("[verify_gate.checks]\ntodos = todo_check:Todos\n")
    (packages / "todo_check.py").write_text(source)
    repo.env["PYTHONPATH"] = str(packages)


def check_that(body, members=""):
    return (
        "from __future__ import annotations\nimport dataclasses, sys\nfrom gate.api import *\n"
        "@dataclasses.dataclass\nclass Settings:\n    names: list[str] = dataclasses.field(default_factory=list)\n"
        f"class Todos(Check):\n    {members}\n    def run(self, given):\n        {body}\n"
    )
