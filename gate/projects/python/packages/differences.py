"""How the installed packages differ from those that a tree declares."""

import sys
from collections.abc import Iterator
from dataclasses import replace

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from gate.projects.python.packages.declared import Declared, Group
from gate.projects.python.packages.installed import Installed
from gate.system.git import Repository

# These come with an environment or are added by hand, whatever the project declares.
_TOOLS = {"pip", "setuptools", "wheel", "uv", "pytest", "verify-gate"}
_IMPORT = r"^[[:space:]]*(import|from)[[:space:]]+[A-Za-z_][A-Za-z0-9_]*"


def chosen_groups(declared: Declared, installed: Installed | None) -> list[Group]:
    """Those that the user has installed. Where they have installed nothing, those that look needed for tests."""
    present = []
    if installed:
        candidates = _without_other_variants(declared, installed)
        present = [group for group in candidates if _is_mostly_installed(group, installed, declared)]
    if not present:
        return [group for group in declared.groups if group.is_for_tests]
    chosen = []
    for group in declared.groups:
        # Without a lock, the files for docs or production may pin versions that nobody tests with.
        may_count = group.is_for_tests or declared.lock_file is not None
        if group.kind == "main" or group.is_required or (group in present and may_count):
            chosen.append(group)
    return chosen


def as_far_as_installed(group: Group, installed: Installed, before: Declared) -> Group:
    """Without the tools that the user does without, such as a driver that does not build on their machine."""
    if group.is_required or group.kind not in ("file", "group") or group.constraints:
        return group
    wanted = list(filter(installed.applies, group.requirements))
    left_out = before.names - installed.versions.keys()
    kept = [each for each in wanted if canonicalize_name(each.name) not in left_out]
    if not kept or kept == wanted:
        return group
    return replace(group, kind="group", requirements=kept)  # A group's requirements are installed by name.


def differences(declared: Declared, installed: Installed, before: Declared) -> Iterator[str]:
    """Each in a few words. `before` is what the code before the change declared."""
    for name, version in installed.versions.items():
        allowed = declared.locked.get(name)
        if allowed and not _is_among(version, allowed):
            yield f"{name} is {version}, and {declared.lock_file} has {' or '.join(sorted(allowed))}"
        elif allowed and any(len(each) == 40 for each in allowed) and installed.commit_of(name) not in allowed:
            yield f"{name} is not at the commit that {declared.lock_file} has"

    known = before.names
    for group in _without_other_variants(declared, installed):
        is_installed = _is_mostly_installed(group, installed, declared, known)
        if group.is_required or (group.is_for_tests and is_installed):
            yield from _unmet(group, declared, installed, known)


def _unmet(group: Group, declared: Declared, installed: Installed, known: set[str]) -> Iterator[str]:
    for requirement in filter(installed.applies, [*group.requirements, *group.constraints]):
        name = canonicalize_name(requirement.name)
        version = installed.versions.get(name)
        if name in declared.own_names:
            continue
        if version is None:
            # People install only a part of a list of tools. What this change adds to it, they may have missed.
            if requirement in group.requirements and (group.is_required or name not in known):
                yield f"{name} is not installed, and {group.file} asks for it"
        elif not _satisfies(version, requirement) and name not in declared.overridden:
            yield f"{name} is {version}, and {group.file} asks for {requirement.specifier}"


def _without_other_variants(declared: Declared, installed: Installed) -> list[Group]:
    """Some projects have a group for each major version of a framework. Only the installed one counts."""
    satisfied: dict[str, list[Group]] = {}
    for group in declared.groups:
        for name, is_met in _limits(group, installed).items():
            if is_met:
                satisfied.setdefault(name, []).append(group)

    kept = []
    for group in declared.groups:
        unmet = [name for name, is_met in _limits(group, installed).items() if not is_met]
        rivals = [rival for name in unmet for rival in satisfied.get(name, ())]
        # A wrapper's list is for one environment of several, so any pin of the project's own comes first.
        is_variant = any(rival.kind == group.kind or group.kind == "wrapper" for rival in rivals)
        if group.is_required or not is_variant:
            kept.append(group)
    return kept


def _limits(group: Group, installed: Installed) -> dict[str, bool]:
    """For each installed package that the group pins or caps, whether it is within that."""
    limits: dict[str, bool] = {}
    for requirement in filter(installed.applies, group.requirements):
        name = canonicalize_name(requirement.name)
        is_capped = any(clause.operator in ("==", "~=", "<", "<=") for clause in requirement.specifier)
        if is_capped and name in installed.versions:
            limits[name] = _satisfies(installed.versions[name], requirement)
    return limits


def undeclared_imports(
    repo: Repository, trees: tuple[str, str], declarations: tuple[Declared, Declared], installed: Installed
) -> Iterator[str]:
    """The packages that the new tree imports and a fresh install would lack, unless the old tree did the same."""
    before, now = declarations
    if not now.is_complete or not (now.lock_file or now.names):
        return
    old_imports, new_imports = (_imported(repo, tree, now.prefix) for tree in trees)
    if new_imports <= old_imports and (before.names, before.locked.keys()) == (now.names, now.locked.keys()):
        return

    provided_before, provided = (_provided(each, installed) for each in (before, now))
    files = repo.entries(trees[1])
    own_modules = {part.removesuffix(".py") for path in files if path.endswith(".py") for part in path.split("/")}
    shared = {module for name in provided & installed.versions.keys() for module in installed.modules_of(name)}
    for name in sorted(installed.versions.keys() - provided - _TOOLS):
        modules = installed.modules_of(name) - own_modules - shared
        was_undeclared = modules & old_imports and name not in provided_before
        if modules & new_imports and not was_undeclared:
            yield f"the code imports {name}, which is installed and which the project does not declare"


def _provided(declared: Declared, installed: Installed) -> set[str]:
    if declared.lock_file:
        return declared.locked.keys() | declared.own_names
    return installed.needed_by(declared.names) | declared.own_names


def _imported(repo: Repository, tree: str, prefix: str) -> set[str]:
    found = repo.ask("grep", "-h", "-o", "-I", "--no-color", "-E", _IMPORT, tree, "--", f":(glob){prefix}**/*.py") or ""
    return {line.split()[-1] for line in found.splitlines()} - sys.stdlib_module_names


def _is_mostly_installed(group: Group, installed: Installed, declared: Declared, known: set[str] | None = None) -> bool:
    """By name, at any version. With `known`, other names are left out: they are new, and prove nothing."""
    names = {canonicalize_name(each.name) for each in group.requirements if installed.applies(each)}
    names -= declared.own_names
    if known is not None:
        names = {name for name in names if name in known or name in installed.versions}
    return bool(names) and 2 * len(names & installed.versions.keys()) >= len(names)


def _satisfies(version: str, requirement: Requirement) -> bool:
    try:
        return requirement.specifier.contains(Version(version), prereleases=True)
    except InvalidVersion:
        return not requirement.specifier


def _is_among(version: str, allowed: set[str]) -> bool:
    """A lock may leave out a local part, such as the `+cpu` of a build of torch."""
    return version in allowed or any(_same_release(version, each) for each in allowed)


def _same_release(one: str, other: str) -> bool:
    try:
        return Version(Version(one).public) == Version(Version(other).public)
    except InvalidVersion:
        return False
