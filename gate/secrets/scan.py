"""Scanning everything that a change would publish."""

from dataclasses import dataclass, field, replace

from gate.core.change import ABSENT, Change
from gate.core.findings import Finding
from gate.core.policy import SecretsPolicy
from gate.core.words import count
from gate.secrets import baseline as baselines
from gate.secrets import history
from gate.secrets.additions import Addition, Additions
from gate.secrets.detector import Detector
from gate.secrets.environment_values import guarded_values
from gate.secrets.file_names import in_names, in_ref_name
from gate.secrets.judgement import judge
from gate.secrets.plausibility import is_plain
from gate.secrets.sieve import worth_reading
from gate.secrets.wording import Wording
from gate.system.git import Repository
from gate.system.patterns import Patterns


@dataclass(frozen=True)
class Scan:
    findings: tuple[Finding, ...]
    values: frozenset[str] = field(repr=False)
    """Every value seen, reported or not. For redaction only."""
    summary: str


def scan_change(repo: Repository, change: Change, policy: SecretsPolicy) -> Scan:
    baseline, notices = _load_baseline(repo, change, policy)
    if change.is_base_private:
        change = replace(change, base=change.extends, start=change.extends or repo.empty_tree())
    net = repo.diff(change.start, change.tree)
    detector = Detector(policy, baseline, guarded_values())
    most_bytes = policy.max_file_mb * 1e6
    additions = Additions(repo, detector, most_bytes)
    # A file that has only moved publishes nothing new.
    moved_content = {file.old_oid for file in net if file.new_mode == ABSENT}
    exclude = Patterns(policy.exclude)
    scanned: set[str] = set()
    excluded: set[str] = set()
    named: list[Addition] = []

    for batch in history.batches(repo, change):
        paths = {revision.path for revision in batch if revision.path}
        if policy.exclude or baseline.exclusions:
            excluded |= _excluded_among(paths, exclude, baseline)
        scanned |= paths - excluded
        wanted = [each for each in batch if each.path not in excluded and each.oid not in moved_content]
        named += in_names(detector, [each for each in batch if each.path not in excluded])
        additions.collect(worth_reading(repo, detector, wanted, most_bytes))

    wording = Wording(repo, change)
    findings = judge(repo, change, net, baseline, additions.found)
    for revision, size in additions.too_large.values():
        findings.append(wording.too_large(revision, size, policy.max_file_mb))
    findings += [wording.partly_read(revision, why) for revision, why in additions.partly_read.values()]
    findings += map(wording.in_name, _new_in_names(repo, change, named))
    findings += map(wording.in_ref_name, in_ref_name(detector, change.ref or ""))
    findings += notices
    findings += map(wording.too_many, sorted(additions.overflowed, key=str))
    summary = _summary(change, len(scanned - additions.too_large.keys()), len(excluded))
    return Scan(tuple(findings), _values_to_redact([*additions.found, *named]), summary)


def is_secret_in_name(ref: str) -> bool:
    """By the built-in rules, for a ref that brings nothing but its name."""
    detector = Detector(SecretsPolicy(), baselines.Baseline(), guarded_values())
    return any(in_ref_name(detector, ref))


def _load_baseline(repo: Repository, change: Change, policy: SecretsPolicy) -> tuple[baselines.Baseline, list[Finding]]:
    try:
        return baselines.load(repo, change.base, policy.baseline), []
    except baselines.Unreadable as error:
        # Scanning without it is only stricter, and lets the push that repairs it through.
        notice = Finding.of("baseline-unreadable", error.cause, error.next_step, path=policy.baseline)
        return baselines.Baseline(), [notice]


def _excluded_among(paths: set[str], exclude: Patterns, baseline: baselines.Baseline) -> set[str]:
    return {path for path in paths if exclude.match(path) or baseline.excludes("file", path)}


def _new_in_names(repo: Repository, change: Change, named: list[Addition]) -> list[Addition]:
    """One for each secret, however many files its folder has, and none for one that a name in the base has too."""
    if not named:
        return []
    old_names = "\n".join(path for tree in {change.base, change.start} if tree for path in repo.entries(tree))
    first: dict[str, Addition] = {}
    for addition in named:
        if addition.secret and addition.secret.value not in old_names:
            first.setdefault(addition.secret.value, addition)
    return list(first.values())


def _values_to_redact(additions: list[Addition]) -> frozenset[str]:
    """Plain words are left out, since redacting each of their uses would shred the evidence."""
    values: set[str] = set()
    for addition in additions:
        if addition.secret:
            values.update(part for part in addition.secret.parts if not is_plain(part))
    return frozenset(values)


def _summary(change: Change, scanned: int, excluded: int) -> str:
    parts = [count(len(change.commits), "commit")] if change.commits else []
    parts += [count(len(change.tags), "tag")] if change.tags else []
    parts.append(count(scanned, "file"))
    return ", ".join(parts + ([f"{excluded:,} excluded"] if excluded else []))
