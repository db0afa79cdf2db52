"""What of a run is shown and kept, with secrets taken out first."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from gate import __version__
from gate.checks.context import RunContext
from gate.core.digest import digest
from gate.core.errors import CannotVerify
from gate.core.findings import CheckResult, Example, Finding
from gate.core.run import Run
from gate.core.transcript import Transcript
from gate.results.archive.cache import Cache, Entry
from gate.results.archive.evidence import Evidence, withdraw_export
from gate.results.archive.manifest import PATCH
from gate.results.reports import render
from gate.system.environment import secret_variables

_PATCH_OPTIONS = (
    "-r",
    "-p",
    "-M",
    "--no-color",
    "--no-ext-diff",
    "--no-textconv",
    "--src-prefix=a/",
    "--dst-prefix=b/",
)
# Any value in a .env file may be a secret, whatever it looks like.
_WITHOUT_ENV_FILES = (":(exclude,glob,icase)**/.env", ":(exclude,glob,icase)**/.env[._-]*")
# Nobody reads more, and to make, redact and store it takes longer than the scan.
_LONGEST_PATCH = 5 << 20
_MANY_FILES = 500
_EXPORTED_REPORTS = (("report.md", "markdown"), ("report.sarif", "sarif"))
_MESSAGE_LINES = 14
_LINE_LENGTH = 400
_CHUNK = 1 << 16


def presentable(result: CheckResult, context: RunContext) -> CheckResult:
    if not result.findings and not result.ran:
        return result  # A skipped check should not cost the scan that the redactor needs.
    return redacted(result, context.redactor.text)


def redacted(result: CheckResult, redact: Callable[[str], str]) -> CheckResult:
    """Redacted, and only then shortened, since a secret cut in two would not be recognised."""

    def safe(finding: Finding) -> Finding:
        message = _shorten(redact(finding.message))
        path = finding.path and redact(finding.path)
        example = finding.example and safe_example(finding.example)
        return replace(finding, message=message, next_step=redact(finding.next_step), path=path, example=example)

    def safe_example(example: Example) -> Example:
        before, after = _shorten(redact(example.before)), _shorten(redact(example.after))
        expected = redact(example.expected_before), redact(example.expected_after)
        return Example(example.language, redact(example.code), before, after, *expected)

    findings = tuple(map(safe, result.findings))
    environment = tuple(map(redact, result.environment))
    return replace(result, findings=findings, summary=redact(result.summary), environment=environment)


class Patch(NamedTuple):
    start: bytes
    """Not yet redacted."""
    is_whole: bool


def order_patch(context: RunContext, cache: Cache) -> Callable[[], Patch]:
    """Returns a function that gives the patch. Git makes that of a large change while the checks run."""
    if len(context.change.files) < _MANY_FILES or cache.get(_patch_key(context)):
        return lambda: _read_patch(context)
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(1)
    future = pool.submit(_read_patch, context)
    pool.shutdown(wait=False)
    return future.result


def keep_inputs(context: RunContext, cache: Cache, get_patch: Callable[[], Patch]) -> None:
    """The patch and the trajectory."""
    evidence, key = context.evidence, _patch_key(context)
    if entry := cache.get(key):
        evidence.reuse(entry.run_id, entry.files)
    else:
        with evidence.log(PATCH, context.redactor) as log:
            patch = get_patch()
            log.write(patch.start)
            if not patch.is_whole:
                log.break_off()
        cache.remember(key, Entry(evidence.run_id, [PATCH], CheckResult()))
    if context.transcript:
        _keep_transcript(context, context.transcript)


def _patch_key(context: RunContext) -> str:
    change = context.change
    return digest(__version__, PATCH, change.start, change.tree, context.policy, secret_variables({}))


def _read_patch(context: RunContext) -> Patch:
    change = context.change
    command = ("diff-tree", *_PATCH_OPTIONS, change.start, change.tree, "--", *_WITHOUT_ENV_FILES)
    with context.repo.stream(*command) as output:
        patch = Patch(output.read(_LONGEST_PATCH), is_whole=not output.read(1))
        if not patch.is_whole:
            output.close()
    return patch


def _keep_transcript(context: RunContext, transcript: Transcript) -> None:
    """As it is, and as steps, which stay readable where the copy is cut short and where there can be no copy."""
    from gate.critic.transcripts import compression, is_store, stored

    path, evidence = transcript.path, context.evidence
    with suppress(CannotVerify, PermissionError):  # The critic's check has reported it.
        if not is_store(path) and compression.condition(path) != "too large":
            # Unpacked, or else its secrets could not be taken out.
            suffix = Path(path.stem).suffix if path.suffix in (".zst", ".gz") else path.suffix
            name = "trajectory" + (suffix if suffix in (".jsonl", ".md") else ".json")
            with evidence.log(name, context.redactor) as log, compression.open_unpacked(path) as file:
                while chunk := file.read(_CHUNK):
                    log.write(chunk)
        evidence.add(stored.FILE_NAME, stored.lines(context.reading.redacted))


def keep_capsule(context: RunContext) -> None:
    """A blocked change is about to be amended or thrown away, so keep what a replay needs."""
    from gate.results.archive.capsule import FILE_NAME, Capsule

    context.evidence.add(
        FILE_NAME, [Capsule(context.repo, context.redactor, context.policy.secrets).of(context.change)]
    )


def store(run: Run, evidence: Evidence, artifacts: Path | None) -> Run:
    """The run as it is to be reported. If its evidence could not be kept, it is not a pass."""
    reports = _EXPORTED_REPORTS if artifacts else ()
    run = replace(run, artifacts=str(artifacts or evidence.folder))
    _write_reports(run, evidence, *reports)
    if artifacts and not evidence.failure:
        try:
            evidence.export(artifacts)
        except OSError as error:  # The archive may be healthy all the same.
            run = _with_loss(run, f"The evidence could not be copied to {artifacts}: {error}", evidence.folder)
            _write_reports(run, evidence, *reports)
    if not evidence.failure:
        evidence.publish()
    if not evidence.failure:
        return run
    if artifacts:
        withdraw_export(artifacts)
    return _with_loss(run, f"The evidence could not be stored: {evidence.failure}", None)


def _with_loss(run: Run, message: str, kept_in: Path | None) -> Run:
    lost = Finding.of("evidence-lost", message, "Check that path, its permissions and the free disk space.")
    checks = (*run.checks, CheckResult((lost,), name="evidence"))
    return replace(run, artifacts=str(kept_in) if kept_in else None, checks=checks)


def _write_reports(run: Run, evidence: Evidence, *reports: tuple[str, str]) -> None:
    for name, format_name in reports:
        evidence.add(name, [render(run, format_name)])
    evidence.add("run.json", [render(run, "json")])
    evidence.seal()


def _shorten(message: str) -> str:
    lines = message.strip().splitlines()
    if len(lines) > _MESSAGE_LINES:
        lines = [*lines[: _MESSAGE_LINES - 2], "...", lines[-1]]
    return "\n".join(line if len(line) <= _LINE_LENGTH else line[:_LINE_LENGTH] + "..." for line in lines)
