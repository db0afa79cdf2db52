"""Makes Python import the subject's code, not an editable install's checkout or a stale copy, and proves it did."""

import os
import sys
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from gate.core.errors import CannotVerify
from gate.core.words import some_of
from gate.projects.python.environment import PythonEnvironment
from gate.projects.python.interpreter import Interpreter
from gate.projects.python.overlay import make_overlay
from gate.repo.workspace import Workspace

_NOT_THE_PRODUCT = {"test", "tests", "testing", "doc", "docs", "example", "examples", "benchmarks", "scripts", "setup"}
_PACKAGING = ("pyproject.toml", "setup.py", "setup.cfg")


@dataclass
class ImportPlan:
    environment: PythonEnvironment
    workspace: Workspace
    roots: list[str] = field(default_factory=list)
    """Folders of the subject to put first on Python's path."""
    installed: dict[str, str] = field(default_factory=dict)
    """The subject's packages of which a copy is installed elsewhere, each with its folder in the subject."""
    namespaces: dict[str, str] = field(default_factory=dict)
    """The same for namespace packages, whose installed folder may hold other projects' modules too."""
    overlay: Path | None = None
    """The virtualenv to use in place of the project's."""

    def program(self, path: str) -> str:
        python = self.environment.interpreter
        if self.overlay and python and path == python.executable:
            return str(self.overlay / "bin" / os.path.basename(path))
        return path

    def variables(self) -> dict[str, str]:
        env = {}
        if self.roots:
            folders = [str(self.workspace.folder / root) for root in self.roots]
            inherited = self.environment.project.variables.get("PYTHONPATH")
            env["PYTHONPATH"] = os.pathsep.join(filter(None, [*folders, inherited]))
        if self.overlay:
            env["VIRTUAL_ENV"] = str(self.overlay)
            env["PATH"] = os.pathsep.join([str(self.overlay / "bin"), self.environment.project.variables["PATH"]])
        if not self.workspace.in_place and ".venv" in self.workspace.borrowed:
            env["UV_NO_SYNC"] = "1"  # Or `uv run` would point the user's environment at the scratch checkout.
        if self.workspace.in_place and self.workspace.repo.ask("check-ignore", "-q", "__pycache__/a.pyc") is None:
            env["PYTHONDONTWRITEBYTECODE"] = "1"  # Not ignored here, so it would become part of the next change.
        return env

    def prove(self, modules: Mapping[str, str]) -> None:
        """Raises unless each of these imported files is the subject's, or the same byte for byte."""
        checkouts = tuple(f"{checkout}/" for checkout in self.environment.checkouts)
        copied = self.installed | self.namespaces
        suspects = (
            (name, os.path.realpath(file))
            for name, file in modules.items()
            if name.partition(".")[0] in copied or (file.startswith(checkouts) and "site-packages" not in file)
        )
        if wrong := sorted({file for name, file in suspects if not self._is_the_subjects(name, file)}):
            raise CannotVerify(
                f"The tests import other code than the code being checked: {some_of(wrong, 3)}",
                "If the file belongs to the change, commit it. If it is generated, list it in `tests.borrow`. "
                "If it is an installed copy, install the project as editable.",
                "wrong-code",
            )

    def _is_the_subjects(self, module: str, file: str) -> bool:
        top = module.partition(".")[0]
        if found := _checkout_path(self.environment, file):
            checkout, path = found
            lent = any(path == item or path.startswith(f"{item}/") for item in self.workspace.borrowed)
            return checkout == self.workspace.folder or lent or _same(Path(file), self.workspace.folder / path)
        root = self.installed.get(top, self.namespaces.get(top))
        if root is None or not file.endswith(".py"):
            return True
        depth = module.count(".") + file.endswith("/__init__.py")
        ours = self.workspace.folder.joinpath(root, *Path(file).parts[-depth - 1 :])
        if ours.exists():
            return _same(Path(file), ours)
        if top in self.installed:
            return "version" in ours.name
        # In a namespace, a module is another project's unless the subject has the package that holds it.
        in_our_package = ours.parent != self.workspace.folder / root / top and (ours.parent / "__init__.py").exists()
        return "version" in ours.name or not in_our_package


def plan_imports(environment: PythonEnvironment, workspace: Workspace) -> ImportPlan:
    plan = ImportPlan(environment, workspace)
    python = environment.interpreter
    if python is None:
        return plan

    editable = _editable_folders(plan, python)
    plan.roots += [path for _, path in editable]
    redirected = _add_modules(plan, python)
    _add_namespaces(plan, python)
    if mask := _mask_strays(editable, workspace):
        plan.roots.append(mask)
    plan.roots = list(dict.fromkeys("" if root == "." else root for root in plan.roots))

    if redirected:
        # Some editable installs put their finder before Python's path. This also covers commands that report nothing.
        variables = environment.project.variables | plan.variables()
        plan.prove(python.locate(redirected, workspace.folder, variables))
    # What the policy's setup installs must go into the project's own environment.
    if python.is_virtual and (editable or redirected) and not environment.project.awaits_setup:
        _add_overlay(plan, python)
    return plan


def _add_overlay(plan: ImportPlan, python: Interpreter) -> None:
    """Without its variables, this Python would import other code than the checkout's."""
    workspace, virtualenv = plan.workspace, Path(python.executable).parent.parent
    plan.overlay = workspace.temp / f"environment-{os.urandom(3).hex()}" / virtualenv.name
    make_overlay(virtualenv, plan.overlay, [workspace.folder / root for root in plan.roots])
    # A command may name the lent virtualenv itself, as in `.venv/bin/pytest`.
    for lent in (workspace.folder / path for path in workspace.borrowed):
        if not workspace.in_place and lent.is_symlink() and lent.resolve() == virtualenv.resolve():
            lent.unlink()
            lent.symlink_to(plan.overlay)


def _editable_folders(plan: ImportPlan, python: Interpreter) -> list[tuple[Path, str]]:
    """The entries of Python's path that lie in another checkout than the one under test: the checkout, and the path."""
    places = (_checkout_path(plan.environment, os.path.realpath(entry)) for entry in python.search_path)
    return [(checkout, path) for checkout, path in filter(None, places) if checkout != plan.workspace.folder]


def _add_modules(plan: ImportPlan, python: Interpreter) -> list[str]:
    """Puts the subject's top-level modules first. Returns those that an editable install takes from elsewhere."""
    workspace = plan.workspace
    files = workspace.repo.entries(workspace.tree)
    modules = sorted(set(_top_level_modules(files)))
    if not modules:
        return []
    names = sorted({name for name, _, _ in modules})
    origins = python.locate(names, workspace.repo.root, plan.environment.project.variables)
    shadowing = _roots_that_shadow(files)

    redirected = []
    for name, root, path in modules:
        origin = origins.get(name)
        found = _checkout_path(plan.environment, origin) if origin else None
        checkout, path_there = found or (None, None)
        if path_there == path:
            if checkout != workspace.folder:
                plan.roots.append(root)
                redirected.append(name)
        elif name not in _NOT_THE_PRODUCT and root not in shadowing and _is_source_root(root, files):
            _add_product_module(plan, name, root, path, origin)
    return redirected


def _add_product_module(plan: ImportPlan, name: str, root: str, path: str, origin: str | None) -> None:
    """`origin` is the file that Python would load for it, if any."""
    is_loose_script = not root and not path.endswith("/__init__.py")
    if origin and not is_loose_script:
        plan.installed[name] = root
        if not _is_built_only_there(Path(origin), plan.workspace.folder / path):
            plan.roots.append(root)
    elif root:
        plan.roots.append(root)


def _add_namespaces(plan: ImportPlan, python: Interpreter) -> None:
    files = plan.workspace.repo.entries(plan.workspace.tree)
    for name, root, copy in _installed_namespaces(plan.environment, python.search_path, files):
        plan.namespaces[name] = root
        ours = plan.workspace.folder / root / name
        packages = (file.relative_to(ours) for file in ours.glob("**/__init__.py") if file.parent != ours)
        needs_the_build = any(_is_built_only_there(copy / file, ours / file) for file in packages)
        if root not in _roots_that_shadow(files) and not needs_the_build:
            plan.roots.append(root)


def _roots_that_shadow(files: Collection[str]) -> set[str]:
    """The folders that would hide a module of the standard library if they came first on the path."""
    return {root for name, root, _ in _top_level_modules(files) if name in sys.stdlib_module_names}


def _mask_strays(editable: list[tuple[Path, str]], workspace: Workspace) -> str | None:
    """An editable install leaves the user's folder on the path, also for subprocesses, which no plug-in watches.

    Returns a folder of stand-ins that make the modules which the subject lacks as missing as in a fresh clone.
    """
    mask = workspace.temp / f"mask-{os.urandom(3).hex()}"
    for checkout, root in editable:
        for file in (*(checkout / root).glob("*.py"), *(checkout / root).glob("*/__init__.py")):
            name = file.parent.name if file.name == "__init__.py" else file.stem
            ours = workspace.folder / root / name
            if name not in sys.stdlib_module_names and not (ours.is_dir() or ours.with_suffix(".py").exists()):
                mask.mkdir(exist_ok=True)
                message = f"No module named {name!r}: it is in the working tree, but not in what is being verified"
                (mask / f"{name}.py").write_text(f"raise ModuleNotFoundError({message!r}, name={name!r})\n")
    return str(mask) if mask.exists() else None


def _top_level_modules(files: Collection[str]) -> Iterator[tuple[str, str, str]]:
    """Each one's name, the folder that it is imported from, and its file."""
    for path in files:
        folder, _, file = path.rpartition("/")
        if file == "__init__.py":
            root, _, name = folder.rpartition("/")
        elif file.endswith(".py") and folder in ("", "src"):
            root, name = folder, file[:-3]
        else:
            continue
        if name.isidentifier() and f"{root}/__init__.py" not in files:
            yield name, root, path


def _installed_namespaces(
    environment: PythonEnvironment, search_path: Collection[str], files: Collection[str]
) -> Iterator[tuple[str, str, Path]]:
    """The subject's folders that are also installed without an __init__.py: name, source root and installed copy."""
    homes = {path.rpartition("/")[0] for path in files if path.endswith(".py")}
    folders = {"/".join(home.split("/")[:depth]) for home in homes for depth in range(1, home.count("/") + 2)}
    sites = [entry for entry in search_path if not environment.is_source(os.path.realpath(entry))]
    for root, _, name in (folder.rpartition("/") for folder in sorted(folders)):
        if name.isidentifier() and name not in _NOT_THE_PRODUCT and _is_source_root(root, files):
            for copy in (Path(site, name) for site in sites):
                if copy.is_dir() and not (copy / "__init__.py").exists():
                    yield name, root, copy


def _is_source_root(root: str, files: Collection[str]) -> bool:
    parts = root.split("/") if root else []
    home = parts[:-1] if parts[-1:] in (["src"], ["lib"], ["python"]) else parts
    return _NOT_THE_PRODUCT.isdisjoint(parts) and any("/".join([*home, name]) in files for name in _PACKAGING)


def _is_built_only_there(installed: Path, ours: Path) -> bool:
    """Whether the subject's sources would not import by themselves, for want of compiled or generated modules."""
    if installed.name != "__init__.py":
        return False
    built = (file for pattern in ("**/*.so", "*version*.py") for file in installed.parent.glob(pattern))
    return any(not (ours.parent / file.relative_to(installed.parent)).exists() for file in built)


def _checkout_path(environment: PythonEnvironment, file: str) -> tuple[Path, str] | None:
    if not environment.is_source(file):
        return None
    checkout = next(checkout for checkout in environment.checkouts if Path(file).is_relative_to(checkout))
    return checkout, Path(file).relative_to(checkout).as_posix()


def _same(one: Path, other: Path) -> bool:
    try:
        return one.read_bytes() == other.read_bytes()
    except OSError:
        return False
