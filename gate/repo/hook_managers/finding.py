"""Which manager a checkout uses, if any."""

from pathlib import Path

from gate.repo.hook_managers.husky import find_husky
from gate.repo.hook_managers.lefthook import find_lefthook
from gate.repo.hook_managers.manager import Manager


def find_manager(root: Path, hooks: Path) -> Manager | None:
    """A project that has changed managers can show signs of both. Then it is the one that git calls."""
    husky = find_husky(root, hooks)
    if husky and husky.is_active:
        return husky
    lefthook = find_lefthook(root, hooks)
    if lefthook and lefthook.is_active:
        return lefthook
    return husky or lefthook
