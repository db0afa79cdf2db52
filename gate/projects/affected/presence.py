"""Files that came or went. A test can depend on that without opening them, so no map or import graph shows it."""

import posixpath

from gate.projects.affected.question import Question, is_inert

_QUOTES = "\"'`"


def doubt_about_presence(question: Question) -> str | None:
    layout = question.layout
    for path, old in question.changed.items():
        if path not in layout.new and _may_be_missed(question, path):
            return f"{path} was deleted"
        if old is None and is_inert(path) and may_be_looked_for(question, path):
            return f"{path} is new, and a test may look for it"
    return None


def may_be_looked_for(question: Question, path: str) -> bool:
    """Whether the suite's code names the file or its folder at the end of a string, or has a pattern for its kind."""
    layout = question.layout
    folder, name = posixpath.split(path)
    endings = [name]
    if suffix := posixpath.splitext(name)[1]:
        endings.append(f"*{suffix}")
    if folder:
        endings += [posixpath.basename(folder), f"{posixpath.basename(folder)}/"]
    search = [word for ending in endings for quote in _QUOTES for word in ("-e", ending + quote)]
    code = [f"{layout.suite.prefix}*{suffix}" for suffix in layout.suite.ecosystem.suffixes]
    return bool(layout.repo.grep(layout.new_tree, ["-F", *search], *code))


def _may_be_missed(question: Question, path: str) -> bool:
    layout = question.layout
    if question.home_of(path):
        return may_be_looked_for(question, path)
    # The ecosystem follows a deleted test file itself, and Go a file of a package.
    is_followed = layout.is_code(path) and (layout.is_test_file(path) or layout.suite.ecosystem.imports_folders)
    return not is_followed
