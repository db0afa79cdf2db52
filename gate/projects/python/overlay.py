"""A virtualenv on top of the project's, whose Python imports a scratch checkout's code.

PYTHONPATH alone does not reach a subprocess that is started with a cleared environment or with `-I`. Through an
editable install, that one would import the user's working tree.
"""

import os
from pathlib import Path

_LONGEST_SCRIPT = 1 << 16


def make_overlay(virtualenv: Path, overlay: Path, roots: list[Path]) -> None:
    """`roots` come first on the overlay's path, whatever the variables say. The installed packages come last."""
    (overlay / "bin").mkdir(parents=True)
    for entry in virtualenv.iterdir():
        if entry.name not in ("bin", "lib", "lib64"):
            (overlay / entry.name).symlink_to(entry)
    for program in (virtualenv / "bin").iterdir():
        _add_program(program, virtualenv, overlay)

    (overlay / "lib64").symlink_to("lib")
    for packages in virtualenv.glob("lib/*/site-packages"):
        own_packages = overlay / packages.relative_to(virtualenv)
        own_packages.mkdir(parents=True)
        # Python runs a line of a .pth file that begins with `import`.
        line = f"import site, sys; site.addsitedir({str(packages)!a}); sys.path[:0] = {list(map(str, roots))!a}\n"
        (own_packages / "verify_gate_subject.pth").write_text(line)


def _add_program(program: Path, virtualenv: Path, overlay: Path) -> None:
    """A link will do, except for an installed script, which names its interpreter by the full path."""
    own = overlay / "bin" / program.name
    may_be_script = not program.is_symlink() and program.is_file() and program.stat().st_size <= _LONGEST_SCRIPT
    content = program.read_bytes() if may_be_script else b""
    if content.startswith(b"#!"):
        own.write_bytes(content.replace(os.fsencode(virtualenv / "bin/python"), os.fsencode(overlay / "bin/python")))
        own.chmod(program.stat().st_mode)
    else:
        own.symlink_to(program)
