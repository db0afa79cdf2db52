"""What decides how a package's tests run: its scripts, its runner's settings, and the files that those load."""

import json
import posixpath
import re

from gate.core.text import decode
from gate.projects.javascript.package import Package
from gate.projects.layout import Entries, Layout

RUNNER_SETTINGS = re.compile(
    r"(?:jest|vite(?:st)?)[.-](?:[\w.-]*\.)?(?:config|workspace|setup)\.[\w.]+|setupTests.*|\.mocharc.*"
)
_LOADED_BY_SETTING = re.compile(
    r"""(?:setupFiles\w*|global(?:Setup|Teardown)|[rR]unner|[eE]nvironment|Processor)["']?\s*:\s*(\[[^]]*\]|[^,\n]*)"""
)
# A script's other words may be the product's own files, given to a compiler or a linter.
_LOADED_BY_SCRIPT = re.compile(r"(?:--require|--import|--config|-[rc]|\b(?:ba)?sh|\bnode)[ =](?=(\S+))")
_HARNESS_KEYS = ("scripts", "jest")


def loaded_by_runner(layout: Layout) -> set[str]:
    """The paths that are loaded before any test, in either tree. They may lack their suffix."""
    mentions = [*_mentions(layout, layout.old), *_mentions(layout, layout.new)]
    words = re.findall(r"[\w./-]+", " ".join(mentions).replace("<rootDir>", "."))
    return {posixpath.normpath(layout.suite.prefix + word) for word in words}


def with_old_harness(old: str, new: str) -> str:
    """The new package.json with the old one's scripts and jest settings, if they run the tests differently."""
    before, now = Package.parse(old.encode()), Package.parse(new.encode())
    if (before.script(), _jest_settings(before)) == (now.script(), _jest_settings(now)):
        return new
    product = {key: value for key, value in now.fields.items() if key not in _HARNESS_KEYS}
    harness = {key: before.fields[key] for key in _HARNESS_KEYS if key in before.fields}
    return json.dumps(product | harness)


def _mentions(layout: Layout, entries: Entries) -> list[str]:
    package = Package.parse(layout.read(entries, layout.suite.manifest))
    settings = [_jest_settings(package)]
    for path in entries:
        if path.startswith(layout.suite.prefix) and RUNNER_SETTINGS.fullmatch(layout.inner(path)):
            settings.append(decode(layout.read(entries, path) or b""))
    from_settings = [value for text in settings for value in _LOADED_BY_SETTING.findall(text)]
    return [*from_settings, *_LOADED_BY_SCRIPT.findall(package.script())]


def _jest_settings(package: Package) -> str:
    return json.dumps(package.fields.get("jest"), sort_keys=True)
