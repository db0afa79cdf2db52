"""The parts of the host that the programs on PATH need. Many live in the home folder, beside its credentials."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

# Of an installation, never `etc`, `var` or the files at its top, where settings and tokens are kept.
_INSTALLED = ("bin", "lib", "lib64", "libexec", "include", "share", "pyvenv.cfg")
_BY_LANDMARK = {
    "conda-meta": ("ssl",),
    "go.env": ("go.env", "VERSION", "pkg", "src"),
    "jmods": ("conf", "jmods", "release"),
    "Cellar": ("Cellar", "opt"),
}
# pyenv, rbenv, asdf and their like.
_MANAGED = ("shims", "bin", "libexec", "versions", "version", "installs", "plugins", "pyenv.d", "rbenv.d")
_RUSTUP = ("toolchains", "settings.toml", "update-hashes", "downloads", "tmp")
# Behind a proxy that inspects traffic, nothing installs without these.
_CERTIFICATE_VARIABLES = (
    *("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT"),
    *("NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO"),
)
_MAX_LINKS = 10


class Toolchains(NamedTuple):
    paths: list[Path]
    variables: dict[str, str]


def private_folders() -> list[Path]:
    """The home folder, and the checkout that the gate was started in."""
    here = Path.cwd()
    checkout = next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), None)
    return [Path.home().resolve(), *([checkout] if checkout else [])]


def find_toolchains(system: Sequence[Path]) -> Toolchains:
    """What the sandbox may read besides the `system` folders, and the variables that point there."""
    home, *checkouts = private_folders()
    inside_system = tuple(f"{folder}/" for folder in system)
    folders = _program_folders(home, checkouts)

    paths: set[Path] = set()
    for folder in folders:
        paths.update(installation(folder))
        paths.update(_linked_programs(folder, inside_system, checkouts))

    variables = {"PATH": os.pathsep.join(map(str, folders)) or os.defpath}
    variables |= {name: os.environ[name] for name in ("PYENV_VERSION", "JAVA_HOME") if name in os.environ}
    for extra in (_rustup(folders, home), _certificates()):
        paths.update(extra.paths)
        variables |= extra.variables

    readable = [path for path in paths if _may_be_added(path, inside_system)]
    return Toolchains(sorted(readable), variables)


def _program_folders(home: Path, checkouts: Sequence[Path]) -> list[Path]:
    """The folders on PATH that the sandbox may see, in their order."""
    names = [os.path.normpath(name) for name in os.environ.get("PATH", os.defpath).split(":")]
    folders = []
    for folder in map(Path, dict.fromkeys(names)):
        if not folder.is_absolute() or not os.path.isdir(folder) or _holds_private(folder):
            continue
        # A checkout's own scripts are no toolchain, though a virtualenv in it is one.
        is_in_checkout = any(_is_in(folder, checkout) for checkout in checkouts if checkout != home)
        if not is_in_checkout or _is_virtualenv(folder.parent):
            folders.append(folder)
    return folders


def _linked_programs(folder: Path, inside_system: tuple[str, ...], checkouts: Sequence[Path]) -> Iterator[Path]:
    """A program on PATH is often a link into an installation elsewhere, as pipx and Homebrew make them."""
    targets = {target for target in _link_targets(folder) if not target.startswith(inside_system)}
    for target in targets:
        if os.path.isfile(target) and os.access(target, os.X_OK):
            yield Path(target)
    for parent in {Path(target).parent for target in targets}:
        if parent.name == "bin" and not any(_is_in(parent, checkout) for checkout in checkouts):
            yield from installation(parent)


def _rustup(folders: Sequence[Path], home: Path) -> Toolchains:
    """Rust's programs on PATH are proxies, which find the real ones through RUSTUP_HOME."""
    if not any(os.path.exists(folder / "rustup") for folder in folders):
        return Toolchains([], {})
    rustup = Path(os.environ.get("RUSTUP_HOME") or home / ".rustup")
    return Toolchains([rustup / name for name in _RUSTUP], {"RUSTUP_HOME": str(rustup)})


def _certificates() -> Toolchains:
    variables = {name: os.environ[name] for name in _CERTIFICATE_VARIABLES if _is_public(os.environ.get(name, ""))}
    return Toolchains([Path(bundle) for bundle in variables.values()], variables)


def _may_be_added(path: Path, inside_system: tuple[str, ...]) -> bool:
    """The last check on every path: nothing that holds the home folder or the checkout gets in."""
    is_there_already = f"{path}/".startswith(inside_system)
    return os.path.exists(path) and not is_there_already and not _holds_private(path)


def installation(programs: Path) -> list[Path]:
    """A folder of programs, and what they load from beside it."""
    prefix = programs.parent
    if _holds_private(programs):
        return []
    if _holds_private(prefix) or prefix.name == ".local":  # ~/.local/share holds keyrings.
        return [programs]
    if programs.name == "shims":
        return [prefix / name for name in _MANAGED]
    if programs.name != "bin" or os.path.exists(prefix / ".git"):
        return [programs]
    further = (name for mark, names in _BY_LANDMARK.items() if os.path.exists(prefix / mark) for name in names)
    return [prefix / name for name in (*_INSTALLED, *further)]


def program_paths(program: str) -> list[Path]:
    """What to make readable so that a program runs which may not be on PATH, such as the gate's own Python."""
    paths = []
    for link in (program, *_link_chain(program)):
        if not link.startswith(("/bin/", "/usr/")):
            paths += installation(Path(link).parent)
    return paths


def _link_targets(folder: Path) -> Iterator[str]:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_symlink():
                yield from _link_chain(entry.path)


def _link_chain(path: str) -> Iterator[str]:
    """Every path that a link leads through, since each must exist inside. A virtualenv's python has several."""
    for _ in range(_MAX_LINKS):
        if not os.path.islink(path):
            return
        path = os.path.normpath(os.path.join(os.path.dirname(path), os.readlink(path)))
        if not path.startswith("/etc/"):
            yield path


def _is_public(bundle: str) -> bool:
    with suppress(OSError):
        return os.path.isabs(bundle) and os.path.isfile(bundle) and b"PRIVATE KEY" not in Path(bundle).read_bytes()
    return False


def _is_virtualenv(folder: Path) -> bool:
    return os.path.exists(folder / "pyvenv.cfg")


def _is_in(path: Path, folder: Path) -> bool:
    return path.resolve().is_relative_to(folder)


def _holds_private(path: Path) -> bool:
    real = path.resolve()
    return any(folder.is_relative_to(real) for folder in (*private_folders(), Path("/tmp"), Path("/run")))
