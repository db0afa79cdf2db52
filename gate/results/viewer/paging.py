"""Long evidence is shown a page at a time, so that none of it has to be cut."""

from collections.abc import Callable, Iterable
from typing import TypeVar

PAGE_CHARACTERS = 200_000
Item = TypeVar("Item")


def in_pages(items: Iterable[Item], most: int, size: Callable[[Item], int]) -> list[list[Item]]:
    """A page ends at `most` items, or once their sizes fill it. No items make one empty page."""
    pages: list[list[Item]] = [[]]
    filled = 0
    for item in items:
        if len(pages[-1]) == most or filled >= PAGE_CHARACTERS:
            pages.append([])
            filled = 0
        pages[-1].append(item)
        filled += size(item)
    return pages
