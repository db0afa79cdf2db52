"""The names and signatures of `gate.api` and `gate.openhands`."""

import json

from tests.released.python_api import of_api, of_openhands
from tests.released.snapshot import SNAPSHOTS


def test_every_released_name_takes_the_parameters_that_it_took():
    now = of_api() | of_openhands()

    for name, before in json.loads((SNAPSHOTS / "python_api.json").read_text()).items():
        kept = [parameter for parameter in now[name] if parameter in before]
        added = [parameter for parameter in now[name] if parameter not in before]
        positional = [parameter for parameter in before if "keyword-only" not in parameter and "**" not in parameter]
        assert kept == before, name
        assert now[name][: len(positional)] == positional, name
        assert all("=" in parameter for parameter in added), f"{name} has a new parameter with no default"
