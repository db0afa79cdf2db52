"""What to build, when a Python suite may have failed for want of ignored output such as collected static files."""

import posixpath

from gate.core.policy import SuitePolicy
from gate.core.regex import regex
from gate.projects.diagnosis import complaints, ignored_path_in
from gate.projects.invocation import Invocation, Launch
from gate.projects.project import Project
from gate.projects.protocol import Suite
from gate.projects.python.wrappers import django_folder
from gate.projects.results import SuiteRun
from gate.projects.tasks import build_task
from gate.system.shell import shell

_LACKS_STATIC_FILES = regex(r"Missing staticfiles manifest entry|No directory at: ")
_USUAL_OUTPUT = regex(r"(?<![\w.-])(?:dist|build)/|webpack-stats|[Vv]ite manifest")


def missing_builds(project: Project, run: SuiteRun) -> list[Suite]:
    """A front end or other generated files first, since Django may then have to collect them."""
    repo, tree, suite = project.repo, project.machine.tree, run.suite
    failures = [*run.result.collection_errors.values(), *run.result.with_outcome("failed")] if run.result else []
    output = "\n".join(failure.message for failure in failures) or run.recent_output
    output = output.replace(str(run.folder), "")
    django = django_folder(repo, tree, suite.prefix)
    lacks_static_files = django is not None and bool(_LACKS_STATIC_FILES.search(output))

    parts = []
    if lacks_static_files or ignored_path_in(output, project) or _USUAL_OUTPUT.search(complaints(output)):
        parts += _own_build(project, suite)
    if django and lacks_static_files:
        folder = posixpath.normpath(suite.prefix + django)
        parts.append(Suite(suite.ecosystem, SuitePolicy(folder), marker="manage.py"))
    return parts


def _own_build(project: Project, suite: Suite) -> list[Suite]:
    """The folder's `make build`, or else the build script of its package.json."""
    repo, tree = project.repo, project.machine.tree
    if task := build_task(repo, tree, suite.prefix):
        return [Suite(suite.ecosystem, SuitePolicy(suite.folder), marker=posixpath.basename(task.files[0]))]
    if b'"build"' in (repo.read_file(tree, f"{suite.prefix}package.json") or b""):
        owners = [each for each in project.machine.ecosystems if each.manifest == "package.json"]
        return [Suite(owners[0], SuitePolicy(suite.folder))]
    return []


def prepare_build(invocation: Invocation) -> Launch | None:
    suite = invocation.suite
    if suite.manifest not in invocation.files:
        return None
    if suite.marker == "manage.py":
        return Launch(["python3", "manage.py", "collectstatic", "--noinput"])
    task = build_task(invocation.repo, invocation.tree, suite.prefix)
    return Launch(shell(task.command), {"UV_NO_SYNC": "1", "UV_OFFLINE": "1"}) if task else None
