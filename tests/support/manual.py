"""The manual's diffs, in which `@@ PATH @@` stands before each file's lines."""

import re


def edits_in(diff):
    """Each file's path, with its lines before and after."""
    for path, hunk in re.findall(r"(?m)^@@ (\S+) @@\n((?:[ +-].*\n)+)", diff):
        lines = hunk.splitlines(keepends=True)
        yield path, *("".join(line[1:] for line in lines if line[0] in marks) for marks in (" -", " +"))


def apply_diff(repo, diff):
    """Lines with no context are added at the end of their file."""
    for path, before, after in edits_in(diff):
        file = repo.path / path
        old = file.read_text() if file.exists() else ""
        assert before in old, f"the diff does not fit {path}"
        repo.write({path: old.replace(before, after) if before else old + after})
