"""verify-gate. The command line and the stored formats are its public interface; these modules are internal."""

import sys

__version__ = "0.1.0"

# Every entry point passes through here before any module that needs fcntl or a Unix signal.
if sys.platform == "win32":
    print("verify-gate does not run on native Windows. Install and run it in WSL.", file=sys.stderr)
    raise SystemExit(3)  # Could not verify.
