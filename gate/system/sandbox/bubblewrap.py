"""Linux namespaces, through bubblewrap: the machine's own programs, read-only, and nothing else of it."""

import os
import re
import resource
import select
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from glob import glob
from itertools import pairwise
from pathlib import Path

from gate.system.sandbox.base import BASIC_VARIABLES, PRIVATE_HOME, Access, Process, Sandbox, piped
from gate.system.sandbox.limits import MB, DiskGauge, Gauge, Limits, ProcessGauge, watching
from gate.system.sandbox.toolchains import Toolchains, find_toolchains, private_folders

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store")
# Not all of /etc: it holds private keys, and package managers' settings with passwords in them.
_SETTINGS = (
    *("ld.so.*", "alternatives", "passwd", "group", "nsswitch.conf", "localtime", "timezone", "os-release"),
    *("hosts", "host.conf", "resolv.conf", "gai.conf", "services", "protocols", "mime.types", "debian_version"),
    *("ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "ca-certificates", "crypto-policies"),
    *("pki/ca-trust", "pki/tls/certs", "pki/tls/cert.pem", "pki/tls/openssl.cnf"),
    *("fonts", "terminfo", "chromium.d", "python3*", "java*", "maven/m2.conf", "maven/logging"),
)
_ISOLATION = ("--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--new-session")
_FRESH = ("--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--tmpfs", "/var/tmp", "--tmpfs", PRIVATE_HOME)
_EXIT_SECONDS = 10


class Bubblewrap(Sandbox):
    name = "bubblewrap"

    def __init__(self, program: str) -> None:
        self._program = program

    @contextmanager
    def start(self, command: Sequence[str], access: Access) -> Iterator[Process]:
        reading, writing = os.pipe()
        waiting, releasing = os.pipe()
        with (
            open(reading, "rb", 0) as info,
            open(writing, "wb") as their_end,
            open(waiting, "rb"),
            open(releasing, "wb") as hold,
        ):
            words = [self._program, "--info-fd", str(writing), "--block-fd", str(waiting)]
            words += [*self._options(access), "--", *command]
            # Bubblewrap's own environment can be read from inside, so it gets none.
            with piped(words, {}, pass_fds=[writing, waiting]) as process:
                their_end.close()
                first = _first_process(info.read())
                with _ending_namespace(first), watching(self._gauges(first, access), process.end_for):
                    _restrain(first, access.limits)
                    hold.close()
                    yield process

    def _gauges(self, first: int | None, access: Access) -> list[Gauge]:
        if first is None:
            return []
        root = Path(f"/proc/{first}/root")
        mounts = pairwise([*_FRESH, *self._system])
        in_memory = [path for option, path in mounts if option in ("--tmpfs", "--dev")]
        return [ProcessGauge(root, access.limits), DiskGauge(access.folder, access.limits, root, in_memory)]

    def _options(self, access: Access) -> list[str]:
        options = [*_ISOLATION, *(["--share-net"] if access.network else []), *_FRESH, *self._system]
        for path in _outermost([*self._toolchains.paths, *access.readable]):
            options += ["--ro-bind-try", str(path), str(path)]
        folder = str(access.folder)
        options += ["--bind", folder, folder]
        for path in access.readable:
            if path != access.folder and path.is_relative_to(access.folder):
                options += ["--ro-bind-try", str(path), str(path)]
        for name, value in {**BASIC_VARIABLES, **self._toolchains.variables, **access.env}.items():
            options += ["--setenv", name, value]
        return [*options, "--remount-ro", "/", "--chdir", folder]

    @cached_property
    def _toolchains(self) -> Toolchains:
        return find_toolchains([Path(folder) for folder in _SYSTEM])

    @cached_property
    def _system(self) -> list[str]:
        options = []
        for folder in _SYSTEM:
            is_link = os.path.islink(folder)
            options += ["--symlink", os.readlink(folder), folder] if is_link else ["--ro-bind-try", folder, folder]
        for path in (path for pattern in _SETTINGS for path in glob(f"/etc/{pattern}")):
            options += ["--ro-bind-try", path, path]
        for private in private_folders():  # Such as a checkout in /usr/src/app.
            if private.is_dir() and any(Path(folder) in private.parents for folder in _SYSTEM):
                options += ["--tmpfs", str(private)]
        return options


def _outermost(paths: Sequence[Path]) -> list[Path]:
    """Nothing can be mounted on a link inside a read-only mount, and there is no need to."""
    kept: list[Path] = []
    for path in sorted(set(paths)):
        is_system_link = str(path) in _SYSTEM or (path.is_symlink() and str(path).startswith((*_SYSTEM, "/etc/")))
        if not (is_system_link or (kept and path.is_relative_to(kept[-1]))):
            kept.append(path)
    return kept


def _first_process(info: bytes) -> int | None:
    """None if bubblewrap failed before it made one."""
    found = re.search(rb'"child-pid": *(\d+)', info)
    return int(found[1]) if found else None


def _restrain(first: int | None, limits: Limits) -> None:
    """What the kernel can do between two readings of the gauges. Every process inside inherits it."""
    if sys.platform != "linux" or first is None:
        return
    with suppress(OSError):
        resource.prlimit(first, resource.RLIMIT_CORE, (0, 0))
        resource.prlimit(first, resource.RLIMIT_FSIZE, (limits.disk_mb * MB, limits.disk_mb * MB))
    with suppress(OSError):  # If the machine runs out of memory first, the sandbox is what the kernel ends.
        Path(f"/proc/{first}/oom_score_adj").write_text("1000")


@contextmanager
def _ending_namespace(pid: int | None) -> Iterator[None]:
    """Bubblewrap can exit before its namespace has emptied. The namespace's first process cannot."""
    first = None
    if sys.platform == "linux" and pid is not None:
        with suppress(OSError, AttributeError):  # It is gone already, or this kernel or Python is too old.
            first = os.pidfd_open(pid)
    try:
        yield
    finally:
        if sys.platform == "linux" and first is not None:
            with suppress(OSError):
                signal.pidfd_send_signal(first, signal.SIGKILL)
            select.select([first], [], [], _EXIT_SECONDS)
            os.close(first)
