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
    home, *checkouts = private_folders()
    folders = [
        folder
        for folder in map(Path, dict.fromkeys(map(os.path.normpath, os.environ.get("PATH", os.defpath).split(":"))))
        if folder.is_absolute() and os.path.isdir(folder) and not _holds_private(folder)
        # A checkout's own scripts are no toolchain, though a virtualenv in it is one.
        if _is_virtualenv(folder.parent) or not any(_is_in(folder, each) for each in checkouts if each != home)
    ]
    paths = {path for folder in folders for path in installation(folder)}
    inside_system = tuple(f"{folder}/" for folder in system)
    linked = {link for folder in folders for link in _link_targets(folder) if not link.startswith(inside_system)}
    for folder in {os.path.dirname(link) for link in linked}:
        if os.path.basename(folder) == "bin" and not any(_is_in(Path(folder), each) for each in checkouts):
            paths.update(installation(Path(folder)))
    paths.update(Path(link) for link in linked if os.path.isfile(link) and os.access(link, os.X_OK))
    variables = {"PATH": os.pathsep.join(map(str, folders)) or os.defpath}
    variables |= {name: os.environ[name] for name in ("PYENV_VERSION", "JAVA_HOME") if name in os.environ}
    rustup = Path(os.environ.get("RUSTUP_HOME") or home / ".rustup")
    if any(os.path.exists(folder / "rustup") for folder in folders):
        paths.update(rustup / name for name in _RUSTUP)
        variables["RUSTUP_HOME"] = str(rustup)
    certificates = {name: os.environ[name] for name in _CERTIFICATE_VARIABLES if _is_public(os.environ.get(name, ""))}
    paths.update(map(Path, certificates.values()))
    variables |= certificates
    wanted = (path for path in paths if os.path.exists(path) and not f"{path}/".startswith(inside_system))
    return Toolchains(sorted(path for path in wanted if not _holds_private(path)), variables)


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
    stops = (stop for stop in (program, *_stops(program)) if not stop.startswith(("/bin/", "/usr/")))
    return [path for stop in stops for path in installation(Path(stop).parent)]


def _link_targets(folder: Path) -> Iterator[str]:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_symlink():
                yield from _stops(entry.path)


def _stops(path: str) -> Iterator[str]:
    """Every stop on a link's way, since each must exist inside: a virtualenv's python leads through several."""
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
