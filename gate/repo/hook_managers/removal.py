"""A change that takes the gate out of a hook manager's tracked files. No hook would be left to refuse it."""

import posixpath
from collections.abc import Iterator

from gate.core.change import ABSENT, SUBMODULE, Change, FileChange
from gate.core.regex import regex
from gate.repo.hook_managers.manager import SCRIPT_NAME, script_text
from gate.system.git import Repository

_MAY_CALL_THE_GATE = regex(rf"^(?:{SCRIPT_NAME}|pre-push|package\.json)$|(?:lefthook|simple-git-hooks)\.")


def files_that_lose_the_gate(repo: Repository, change: Change) -> Iterator[FileChange]:
    for file in change.files:
        name = posixpath.basename(file.path)
        if file.old_mode in (ABSENT, SUBMODULE) or not _MAY_CALL_THE_GATE.search(name):
            continue
        old = repo.run("cat-file", "blob", file.old_oid)
        new = repo.read_file(change.tree, file.path) or b""
        if name == SCRIPT_NAME:
            is_lost = b"verify-gate.python" in old and new != script_text().encode()
        else:
            is_lost = _names_the_script(old) and not _names_the_script(new)
        if is_lost:
            yield file


def _names_the_script(content: bytes) -> bool:
    lines = [line for line in content.splitlines() if not line.lstrip().startswith((b"#", b"//"))]
    return any(SCRIPT_NAME.encode() in line for line in lines)
