"""Which files need coverage. The list is of those that do not, so that an unknown language is never let through."""

import posixpath
import re

from gate.core.regex import regex
from gate.projects.layout import Layout

_DOCUMENTS = "md|mdx|markdown|rst|txt|adoc|asciidoc|org|tex|bib|rtf|pdf|po|pot|xlf|xliff|strings|man|[1-9]|log|cff"
_DATA = (
    "json[5cl]?|ndjson|geojson|ya?ml|toml|xml|xsd|csv|tsv|ipynb|lock|lockfile|sum|mod|work|resolved|map|diff|patch"
    "|pem|crt|pub|asc|sql|proto|graphql|gql|avsc|prisma|dat|pyi|typed"
)
_SETTINGS = (
    "ini|cfg|conf|config|cnf|properties|env|example|sample|template|dist|in|plist|service|webmanifest|resx"
    "|mk|cmake|gradle|gradle[.]kts|bazel|bzl|nix|tf|tfvars|hcl|dockerfile|gemspec|sln|[a-z]+proj|props|targets"
)
_PRESENTATION = "css|scss|sass|less|styl|x?html?|j2|jinja2?|hbs|mustache|liquid|njk|twig|tmpl|tpl|svg|png|jpe?g|gif|ico"
_NOT_CODE = regex(
    rf"[.](?:{_DOCUMENTS}|{_DATA}|{_SETTINGS}|{_PRESENTATION})$"
    r"|^(?:[.].*rc|[.]env|dockerfile|containerfile|makefile|license|licence|copying)[.-](?![cm]?[jt]s$)",
    re.IGNORECASE,
)
# A report names one of these only if it holds code too.
_DECLARATIONS = regex(r"[.](?:d[.][cm]?ts|h|hh|hpp|hxx)$")
_OPENING = 8000


def may_be_code(layout: Layout, path: str) -> bool:
    name = posixpath.basename(path)
    if _DECLARATIONS.search(name):
        return False
    if name.endswith(layout.ecosystem_of(path).suffixes):
        return True
    if _NOT_CODE.search(name):
        return False
    opening = (layout.read(layout.new, path) or b"")[:_OPENING]
    if not posixpath.splitext(name)[1]:
        return opening.startswith(b"#!")
    return bool(opening.strip()) and b"\0" not in opening
