"""From an exception to a result that could not verify. A crash leaves its traceback in the evidence, redacted."""

import os
from collections.abc import Callable
from contextlib import suppress

from gate.checks.context import RunContext
from gate.core.errors import CannotVerify, PluginFailure
from gate.core.findings import CheckResult, Finding
from gate.engine.recording import redacted
from gate.results.archive.evidence import Evidence
from gate.results.crashes import CRASH_LOG, crash_report, environment_redactor, is_storage_trouble
from gate.system.progress import Progress


def failure(error: Exception, evidence: Evidence, progress: Progress, context: RunContext | None) -> CheckResult:
    """`context` is None if the error came before there was a change to judge."""
    redact = _redactor(context)
    if isinstance(error, CannotVerify):
        return redacted(CheckResult.of([Finding.from_error(error)]), redact)
    if os.environ.get("VERIFY_GATE_DEBUG"):
        raise error

    report = redact(crash_report(error))
    log = evidence.unused_name(CRASH_LOG.removesuffix(".log"), ".log") + ".log"
    evidence.add(log, [report])
    progress.note(report)
    if is_storage_trouble(error):
        finding = Finding.of("not-verified", str(error), "Check the disk's free space and permissions.")
    elif isinstance(error, PluginFailure):
        finding = Finding.of("crash", str(error), f"Report it to that package's authors, with {log} from the evidence.")
    else:
        next_step = f"This is a bug in verify-gate: report it, with {log} from the evidence."
        finding = Finding.of("crash", f"{type(error).__name__}: {error}", next_step)
    return redacted(CheckResult.of([finding]), redact)


def _redactor(context: RunContext | None) -> Callable[[str], str]:
    if context:
        # The run's own redactor needs a scan of the change, and that may be what failed.
        with suppress(Exception):
            return context.redactor.text
    return environment_redactor()
