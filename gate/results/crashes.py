"""What is kept of a crash, so that it can be reported without being reproduced."""

import errno
import sys
from collections.abc import Callable

from gate import __version__
from gate.core.errors import GateError

CRASH_LOG = "crash.log"
_STORAGE_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EIO)


def crash_report(error: BaseException) -> str:
    """The versions and the traceback. It is not yet redacted."""
    import traceback

    versions = f"verify-gate {__version__}, Python {sys.version.split()[0]} on {sys.platform}"
    return f"{versions}\n\n{''.join(traceback.format_exception(error))}"


def describe_crash(error: BaseException) -> GateError:
    """For a crash outside any run, which has no evidence. The report goes to a temporary file."""
    import tempfile

    redact = environment_redactor()
    cause = redact(f"{type(error).__name__}: {error}")
    try:
        with tempfile.NamedTemporaryFile(prefix="verify-gate-", suffix=f"-{CRASH_LOG}", delete=False) as log:
            log.write(redact(crash_report(error)).encode(errors="backslashreplace"))
    except OSError:
        return GateError(cause, "This is a bug in verify-gate: report it, with what VERIFY_GATE_DEBUG=1 prints.")
    return GateError(cause, f"This is a bug in verify-gate: report it, with {log.name}.")


def is_storage_trouble(error: BaseException) -> bool:
    """A bad path, or a full or closed disk, is the user's to mend. Any other `OSError` that gets this far is a bug."""
    return isinstance(error, OSError) and (error.filename is not None or error.errno in _STORAGE_ERRORS)


def environment_redactor() -> Callable[[str], str]:
    """For when no change is known: it takes out the known formats, and the values of secret variables."""
    from gate.secrets.redaction import Redactor
    from gate.system.environment import secret_values

    return Redactor(secret_values({})).text
