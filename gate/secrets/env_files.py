"""The values in .env files that a suite can read, and so print."""

import io
import re
from collections.abc import Iterator

from gate.core.change import ABSENT, SUBMODULE, Change
from gate.core.policy import ENV_FILES
from gate.core.text import decode
from gate.system.environment import is_worth_redacting
from gate.system.git import Repository
from gate.system.patterns import Patterns

_FIRST_WORD = re.compile(r"""[=:]\s*["']?([^"'\s]+)""")


def env_file_values(repo: Repository, change: Change, borrowed: list[str]) -> set[str]:
    changed = [
        file for file in change.files if ".env" in file.path.lower() and file.new_mode not in (ABSENT, SUBMODULE)
    ]
    borrowed = [path for path in borrowed if ".env" in path.lower() and (repo.root / path).is_file()]
    if not changed and not borrowed:
        return set()
    is_env = Patterns(ENV_FILES, ignore_case=True).match
    contents = [repo.run("cat-file", "blob", file.new_oid) for file in changed if is_env(file.path)]
    contents += [(repo.root / path).read_bytes() for path in borrowed if is_env(path)]
    return {value for content in contents for value in _values(decode(content)) if is_worth_redacting(value)}


def _values(text: str) -> Iterator[str]:
    # Unlike `dotenv_values`, this keeps a value that is set again further down, and logs nothing.
    from dotenv.parser import parse_stream

    for binding in parse_stream(io.StringIO(text)):
        if binding.value:
            yield binding.value
        # Other loaders stop at a space, or accept `NAME: value`, and the suite may use one of those.
        if binding.key or binding.error:
            for line in binding.original.string.splitlines():
                yield from _FIRST_WORD.findall(line)[:1]
