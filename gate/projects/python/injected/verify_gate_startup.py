"""Runs as `sitecustomize` in each Python that a run starts. The gate appends the call of `start`.

That Python may be of any version, and the tests may look at its modules or its path. So this leaves little trace.
"""

import os
import sys


def start(module, orders, injected):  # type: ignore[no-untyped-def]
    own_folder = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if entry != own_folder]
    if sys.version_info >= (3, 8):  # noqa: UP036
        sys.path.append(injected)
        try:
            __import__(module).on_startup(orders)
        finally:
            sys.path.remove(injected)

    # Give way to the `sitecustomize` that this one hides. If there is none, Python ignores the ImportError.
    del sys.modules["sitecustomize"]
    __import__("sitecustomize")
