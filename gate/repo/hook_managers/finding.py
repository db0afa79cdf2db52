"""Which manager a checkout uses, if any."""

from pathlib import Path

from gate.repo.hook_managers.husky import find_husky
from gate.repo.hook_managers.lefthook import find_lefthook
from gate.repo.hook_managers.manager import Manager
from gate.repo.hook_managers.simple_git_hooks import find_simple_git_hooks


def find_manager(root: Path, hooks: Path) -> Manager | None:
    """A project that has changed managers can show signs of both. Then it is the one that git calls."""
    inactive = []
    for find in (find_husky, find_lefthook, find_simple_git_hooks):
        manager = find(root, hooks)
        if manager and manager.is_active:
            return manager
        if manager:
            inactive.append(manager)
    return inactive[0] if inactive else None
