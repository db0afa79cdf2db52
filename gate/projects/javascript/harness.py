"""What decides how a package's tests run: its scripts, its runner's settings, and the files that those load."""

import json
import posixpath
import re

from gate.core.regex import regex
from gate.core.text import decode
from gate.projects.javascript.package import Package
from gate.projects.layout import Entries, Layout
from gate.projects.tasks import follow

RUNNER_SETTINGS = regex(
    r"(?:jest|vite(?:st)?)[.-](?:[\w.-]*\.)?(?:config|workspace|setup)\.[\w.]+|setupTests.*|\.mocharc.*"
    r"|mocha\.opts|bunfig\.toml"
)
_LOADED_BY_SETTING = regex(
    r"""(?:setupFiles\w*|global(?:Setup|Teardown)|[rR]unner|[eE]nvironment|Processor|\brequire|\bfile|\bpreload)"""
    r"""["']?\s*[:=]\s*(\[[^]]*\]|(?:-\s.*\s*)+|[^,\n]*)"""
)
# A script's other words may be the product's own files, given to a compiler or a linter.
_LOADED_BY_SCRIPT = regex(r"(?:--require|--import|--config|--file|--preload|-[rc]|\b(?:ba)?sh|\bnode)[ =](?=(\S+))")
_HARNESS_KEYS = ("scripts", "jest", "mocha")


def loaded_by_runner(layout: Layout) -> set[str]:
    """The paths that are loaded before any test, in either tree. They may lack their suffix."""
    mentions = [*_mentions(layout, layout.old), *_mentions(layout, layout.new)]
    words = re.findall(r"[\w./-]+", " ".join(mentions).replace("<rootDir>", "."))
    loaded = {posixpath.normpath(layout.suite.prefix + word) for word in words}
    # The script may start a wrapper, such as a Makefile or a shell script, which starts the runner.
    for tree, entries in ((layout.old_tree, layout.old), (layout.new_tree, layout.new)):
        script = Package.parse(layout.read(entries, layout.suite.manifest)).script()
        loaded.update(follow(layout.repo, tree, layout.suite.prefix, script).files)
    return loaded


def with_old_harness(old: str, new: str) -> str:
    """The new package.json with the old one's scripts and runner's settings, if they run the tests differently."""
    before, now = Package.parse(old.encode()), Package.parse(new.encode())
    if (before.script(), _runner_settings(before)) == (now.script(), _runner_settings(now)):
        return new
    product = {key: value for key, value in now.fields.items() if key not in _HARNESS_KEYS}
    harness = {key: before.fields[key] for key in _HARNESS_KEYS if key in before.fields}
    return json.dumps(product | harness)


def _mentions(layout: Layout, entries: Entries) -> list[str]:
    package = Package.parse(layout.read(entries, layout.suite.manifest))
    settings = [_runner_settings(package)]
    for path in entries:
        if path.startswith(layout.suite.prefix) and RUNNER_SETTINGS.fullmatch(layout.inner(path)):
            settings.append(decode(layout.read(entries, path) or b""))
    from_settings = [value for text in settings for value in _LOADED_BY_SETTING.findall(text)]
    return [*from_settings, *_LOADED_BY_SCRIPT.findall(package.script())]


def _runner_settings(package: Package) -> str:
    return json.dumps([package.fields.get("jest"), package.fields.get("mocha")], sort_keys=True)
