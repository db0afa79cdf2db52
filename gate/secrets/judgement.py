"""Which additions become findings: those that neither the baseline nor the base accounts for."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gate.core.change import Change, FileChange
from gate.core.findings import Finding
from gate.secrets.additions import Addition
from gate.secrets.baseline import Baseline
from gate.secrets.credentials import PRIVATE_KEY
from gate.secrets.detector import Secret
from gate.secrets.holdings import Holdings, held_anywhere
from gate.secrets.prefilter import has_bare_values
from gate.secrets.wording import Wording
from gate.system.git import Repository

_WARNINGS_LISTED = 20
_GRAVEST_FIRST = ("secret", "secret-allowlisted", "possible-secret")


class _Suspect(NamedTuple):
    """An addition that the baseline does not plainly excuse."""

    addition: Addition
    listed_fragments: list[str]
    """Parts of its secret that the baseline lists, such as the prefix `ghp`."""

    @property
    def path(self) -> str:
        return self.addition.revision.path or ""


def judge(
    repo: Repository, change: Change, net: Sequence[FileChange], baseline: Baseline, additions: Sequence[Addition]
) -> list[Finding]:
    suspects = _not_excused(repo, change, baseline, additions)
    if not suspects:
        return []
    in_base = Holdings(repo, change, net, {suspect.path for suspect in suspects}, _texts_to_look_up(suspects))
    new = []
    for suspect in suspects:
        if addition := _new_part(suspect, in_base):
            new.append(addition)
    wording = Wording(repo, change, new)
    return _with_few_guesses(wording, _one_for_each_secret(wording, new))


def _not_excused(repo: Repository, change: Change, baseline: Baseline, additions: Sequence[Addition]) -> list[_Suspect]:
    # A variable's value that the base already publishes is no secret, whatever the variable is called.
    from_environment = {each.secret.value for each in additions if each.secret and each.secret.is_from_environment}
    public = held_anywhere(repo, change, from_environment)
    suspects = []
    for addition in additions:
        if not _is_excused(baseline, addition, public):
            suspects.append(_Suspect(addition, _listed_fragments(baseline, addition)))
    return suspects


def _texts_to_look_up(suspects: Sequence[_Suspect]) -> list[str]:
    texts: list[str] = []
    for addition, fragments in suspects:
        if addition.secret:
            texts += addition.secret.parts
        texts += fragments
    return texts


def _new_part(suspect: _Suspect, in_base: Holdings) -> Addition | None:
    """What the base does not account for: the secret, or only its allow-list comment, or nothing."""
    addition, path = suspect.addition, suspect.path
    if in_base.has_comment(path, addition):
        return None
    # A baseline's hash of a fragment fits every key of its kind, so it may excuse only the file's first such key.
    # If the base's version of the file has the fragment, the entry belongs to that older key.
    has_unused_entry = any(not in_base.file_has(path, fragment) for fragment in suspect.listed_fragments)
    if has_unused_entry:
        return None
    if addition.secret and not in_base.has_secret(path, addition.secret):
        return addition
    if addition.comment:
        return addition._replace(secret=None)
    return None


def _one_for_each_secret(wording: Wording, new: list[Addition]) -> list[Finding]:
    """A value can be added to a file several times, as in several commits. Its gravest finding stands for all."""
    findings: list[tuple[object, Finding]] = []
    for addition in new:
        path, secret, comment = addition.revision.path, addition.secret, addition.comment
        if secret:
            findings.append(((path, secret.value), wording.secret(addition, secret)))
        elif comment:
            findings.append(((path, comment.covered), wording.comment(addition, comment.covered)))
    gravest: dict[object, Finding] = {}
    for key, finding in sorted(findings, key=lambda pair: _GRAVEST_FIRST.index(pair[1].rule)):
        gravest.setdefault(key, finding)
    return sorted(gravest.values(), key=lambda finding: (finding.path or "", finding.line or 0))


def _with_few_guesses(wording: Wording, findings: list[Finding]) -> list[Finding]:
    """The guesses go last, and only the first of them are listed."""
    certain = [finding for finding in findings if finding.rule != "possible-secret"]
    guesses = [finding for finding in findings if finding.rule == "possible-secret"]
    listed = certain + guesses[:_WARNINGS_LISTED]
    if len(guesses) > _WARNINGS_LISTED:
        listed.append(wording.more_warnings(len(guesses) - _WARNINGS_LISTED))
    return listed


def _is_excused(baseline: Baseline, addition: Addition, public: set[str]) -> bool:
    path, secret = addition.revision.path, addition.secret
    if secret is None:
        return False
    if secret.is_from_environment and secret.value in public:
        return True
    if baseline.excludes("line", secret.line) or baseline.excludes("secret", secret.value):
        return True
    spellings = [secret.value, *_as_plugins_see_it(baseline, path, secret)]
    return any(baseline.lists(path, value) for value in spellings if _tells_apart(value, secret))


def _listed_fragments(baseline: Baseline, addition: Addition) -> list[str]:
    path, secret = addition.revision.path, addition.secret
    if secret is None:
        return []
    return [value for value in _as_plugins_see_it(baseline, path, secret) if baseline.lists(path, value)]


def _as_plugins_see_it(baseline: Baseline, path: str | None, secret: Secret) -> Iterator[str]:
    """A baseline holds the hash of what a plugin reported, which may be more or less than the secret."""
    if path is None or path not in baseline.hashes:
        return
    from gate.secrets import plugins

    for report in plugins.reports(secret.line, has_bare_values(path)):
        if report.plugin == "PrivateKeyDetector":
            if secret.kind == PRIVATE_KEY:
                yield report.value
        elif secret.value.startswith(report.value) or secret.value in report.value:
            yield report.value


def _tells_apart(reported: str, secret: Secret) -> bool:
    """Whether what a plugin reported is enough of the secret to stand for no other."""
    return secret.value in reported or (len(reported) >= 20 and reported in secret.value)
