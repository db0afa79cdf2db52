"""Importing litellm so that it contacts nothing but the chosen endpoint."""

import gc
import os
import threading
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import Any

from gate.core.errors import CannotVerify

# Left alone, litellm downloads its tables, and loads any .env file that it finds.
_SETTINGS = {
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_MODE": "PRODUCTION",
    # For the versions that have no offline mode.
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
}
_IMPORTING = threading.Lock()


def load_in_background() -> None:
    """The import takes seconds, which git and the linters can use."""

    def load() -> None:
        gc.disable()  # The import makes many objects that stay, and collecting meanwhile adds two fifths to it.
        try:
            with suppress(CannotVerify):  # The first call reports it.
                load_litellm()
        finally:
            gc.freeze()
            gc.enable()

    threading.Thread(target=load, daemon=True).start()


def load_litellm() -> Any:
    with _IMPORTING:
        return _import_litellm()


@cache
def _import_litellm() -> Any:
    added = {name: value for name, value in _SETTINGS.items() if name not in os.environ}
    os.environ.update(added)
    try:
        litellm: Any = import_module("litellm")
        # This table is otherwise downloaded at the first call to Claude, when the settings are gone.
        import_module("litellm.anthropic_beta_headers_manager").reload_beta_headers_config()
    except ImportError as error:
        raise CannotVerify("litellm is not installed.", "Install verify-gate with its extra `llm`.") from error
    finally:
        for name in added:  # The project's tests inherit this environment.
            del os.environ[name]
    litellm.disable_hf_tokenizer_download = True
    litellm.suppress_debug_info = True
    litellm.telemetry = False
    return litellm
