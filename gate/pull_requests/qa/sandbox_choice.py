"""What a machine's owner lets into the sandbox. No repository's policy can set this."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from gate.core.errors import CannotVerify, UsageError
from gate.pull_requests.qa.session import Confinement
from gate.system.sandbox import require_sandbox
from gate.system.sandbox.unconfined import Unconfined

_OWN_SECRETS = (
    *("LLM_API_KEY", "ANTHROPIC_API_KEY", "OPENAI_API_KEY", "LMNR_PROJECT_API_KEY"),
    *("VERIFY_GATE_FORGE_TOKEN", "GITHUB_TOKEN", "GH_TOKEN"),
)
# A shorter value could be part of another by chance.
_SHORTEST_SECRET = 8


class SandboxChoice(NamedTuple):
    disposable: bool = False
    """The machine is thrown away afterwards, so commands may run even where there is no sandbox."""
    pass_env: tuple[str, ...] = ()
    readable: tuple[Path, ...] = ()

    def checked(self) -> Callable[[], Confinement]:
        """Checks the choice now. The function that it returns looks for a sandbox, once something is to be run."""
        env = self._variables()
        readable = tuple(Path(os.path.abspath(path.expanduser())) for path in self.readable)
        for path in readable:
            if not path.exists():
                raise UsageError(f"{path} does not exist.", "Correct --readable.")

        def confine() -> Confinement:
            try:
                sandbox = require_sandbox("On a machine that is thrown away afterwards, pass --disposable.")
            except CannotVerify:
                if not self.disposable:
                    raise
                sandbox = Unconfined()
            return Confinement(sandbox, env, readable)

        return confine

    def _variables(self) -> dict[str, str]:
        env = {name: os.environ[name] for name in self.pass_env if name in os.environ}
        values = [os.environ.get(name, "").strip() for name in _OWN_SECRETS]
        secrets = [value for value in values if len(value) >= _SHORTEST_SECRET]
        for name, value in env.items():
            if name in _OWN_SECRETS or any(secret in value for secret in secrets):
                raise UsageError(f"{name} holds the model's key or the forge's token.", "Leave it out of --pass-env.")
        return env
