"""The page's port and key. Both are kept, so that a link still works after a restart."""

import json
import secrets
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from urllib.parse import urlencode

from gate.core.stored import from_stored
from gate.core.text import load_json
from gate.system.files import write_atomically

_FILE_NAME = "page.json"
_VERSION = 1
_ONLY_ITS_OWNER = 0o600


@dataclass(frozen=True)
class Address:
    port: int = 0
    """0 stands for any free one."""
    key: str = field(default_factory=lambda: secrets.token_urlsafe(24))

    def link(self, run_id: str | None) -> str:
        """A browser sends the part after `#` to no server, and the page takes it out of the address bar."""
        view = f"?{urlencode({'run': run_id})}" if run_id else ""
        return f"http://127.0.0.1:{self.port}/{view}#key={self.key}"


def kept_address(state_dir: Path) -> Address | None:
    """A damaged file, or one of another version, counts as none."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        data = load_json((state_dir / _FILE_NAME).read_bytes())
        if data["version"] == _VERSION and data["key"]:
            return from_stored(Address, data)
    return None


def keep_address(state_dir: Path, address: Address) -> None:
    content = json.dumps({"version": _VERSION, **asdict(address)}).encode()
    write_atomically(state_dir / _FILE_NAME, content, mode=_ONLY_ITS_OWNER)
