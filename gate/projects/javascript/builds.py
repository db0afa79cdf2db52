"""Which packages to build, when a run may have failed for want of their ignored output."""

import json
import re

from gate.core.policy import SuitePolicy
from gate.core.regex import regex
from gate.core.text import strip_ansi
from gate.projects.javascript.members import Members, find_members
from gate.projects.project import Project
from gate.projects.protocol import Suite
from gate.projects.results import SuiteRun

_USUAL_OUTPUT = ("dist", "build")
_NOT_BUILT = {"coverage", "tmp", "temp", "logs"}
_ENTRY_POINTS = ("main", "module", "exports", "bin", "types")
_MISSING = regex(
    r"(?im)^.*(?:cannot find|could not (?:find|resolve|locate)|failed to (?:resolve|load)|ENOENT|no such file"
    r"|not[ _]found|no test files).*$"
)
_ASKS_FOR_BUILD = regex(r"\b(?:npm|pnpm|yarn|bun)(?: run)? build['\"`]")


def missing_builds(project: Project, run: SuiteRun) -> list[Suite]:
    """In the order in which to build them."""
    tree, prefix = project.machine.tree, run.suite.prefix
    members = find_members(project.repo, tree, prefix)
    if members is None:
        return []
    used = members.used_by(prefix)
    buildable = [each for each in used if "build" in members.packages[each].table("scripts")]
    if not buildable and "build" not in members.packages[members.root].table("scripts"):
        return []

    output = _all_output(project, run)
    missing = "\n".join(_MISSING.findall(output))
    names = [members.packages[each].fields.get("name") for each in used]
    lacks_member = any(re.search(rf"""["'/]{re.escape(str(name))}["'/]""", missing) for name in names if name)
    folders = "|".join(_output_folders(project, members, used)).replace(".", "[.]")
    lacks_file = bool(folders and re.search(rf"""(?<![\w.-])(?:{folders})[/"']""", missing))
    if not (lacks_member or lacks_file or _ASKS_FOR_BUILD.search(output) or _tests_name(project, run, folders)):
        return []

    # The top's own build script knows the order, and any step that the members' scripts leave out.
    if not buildable or (prefix == members.root and prefix in buildable):
        buildable = [members.root]
    return [Suite(run.suite.ecosystem, SuitePolicy(each.rstrip("/") or ".")) for each in buildable]


def _all_output(project: Project, run: SuiteRun) -> str:
    """Without the checkouts' own paths, since a clone's folder is often named like its package."""
    parts = [strip_ansi(run.recent_output)]
    if run.result:
        parts += [test.message for test in (*run.result.collection_errors.values(), *run.result.tests.values())]
    output = "\n".join(parts)
    for folder in (run.folder, *project.checkouts):
        output = output.replace(str(folder), "")
    return output


def _output_folders(project: Project, members: Members, used: list[str]) -> list[str]:
    """The names of the folders that a build may fill: the usual ones, the entry points' and the ignored ones."""
    files = project.repo.entries(project.machine.tree)
    names = set()
    for prefix in used:
        entry_points = json.dumps([members.packages[prefix].fields.get(key) for key in _ENTRY_POINTS])
        candidates = {*_USUAL_OUTPUT, *re.findall(r'"(?:\./)?([\w.-]+)/', entry_points)}
        names |= {name for name in candidates if not any(path.startswith(f"{prefix}{name}/") for path in files)}
    for ignored in project.machine.ignored.foreign:
        if ignored.endswith("/") and ignored.startswith(tuple(used)):
            names.add(ignored.rstrip("/").rpartition("/")[2])
    return sorted(name for name in names - _NOT_BUILT if re.fullmatch(r"\.?\w[\w.-]*", name))


def _tests_name(project: Project, run: SuiteRun, folders: str) -> bool:
    """A test that starts a built program may fail with no word of the missing file."""
    failed = run.result.with_outcome("failed") if run.result else []
    paths = sorted({f":(literal){test.path}" for test in failed if test.path})
    if not (paths and folders):
        return False
    pattern = f"""["'`/]({folders})["'`/]"""
    return bool(project.repo.grep(project.machine.tree, ["-E", "-e", pattern], *paths))
