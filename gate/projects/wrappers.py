"""A suite that a manifest describes, started through the folder's `make test` or `just test`."""

from typing import TYPE_CHECKING

from gate.projects.protocol import Runner, Suite
from gate.system.git import Repository

if TYPE_CHECKING:
    from gate.projects.layout import Layout
    from gate.projects.project import Project
    from gate.projects.tasks import Task

_RECIPE_FILES = ("gnumakefile", "makefile", "justfile", ".justfile")


def own_task(repo: Repository, tree: str, prefix: str, language: str) -> "Task | None":
    """Every cached run may ask this, so the recipes are read only where there are any."""
    if not any(path.removeprefix(prefix).lower() in _RECIPE_FILES for path in repo.entries(tree)):
        return None
    from gate.projects.tasks import find_task

    return find_task(repo, tree, prefix, language)


def wrapper_runner(project: "Project", suite: Suite, tree: str, language: str, bare: Runner | None) -> Runner | None:
    """None where the folder has no such target, or the policy has arguments for the bare runner."""
    task = None if suite.settings.args else own_task(project.repo, tree, suite.prefix, language)
    if task is None:
        return None
    return Runner(task.command, ("/bin/sh", "-c", task.command), is_wrapper=True, source=task.files[0], fallback=bare)


def wrapper_files(layout: "Layout", language: str) -> set[str]:
    """The recipes and scripts that start the tests, in either tree."""
    files = set()
    for tree in (layout.old_tree, layout.new_tree):
        task = own_task(layout.repo, tree, layout.suite.prefix, language)
        if task:
            files.update(task.files)
    return files


def asks_for_junit(suite: Suite) -> bool:
    """Such a command needs its runner's options and output as they are, and tells of each test by itself."""
    return bool(suite.settings.junit) or "{junit}" in suite.command
