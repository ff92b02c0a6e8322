"""Reading a whole list from a server that may page it always, never, or in smaller pages."""

import math
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, NamedTuple, TypeVar

Item = TypeVar("Item")

PAGE_SIZE = 50  # Gitea's default limit, to which it silently cuts a larger page
AT_ONCE = 4
_BATCH = 16  # pages asked for together, which bounds what a wrong total can cost


class Page(NamedTuple, Generic[Item]):
    items: list[Item]
    total: int | None  # of the whole list, if the server says


def all_pages(
    first: Page[Item],
    fetch: Callable[[int], Page[Item]],
    key: Callable[[Item], Hashable],
    enough: float = math.inf,
) -> list[Item]:
    """Return the items of the first page and of those after it, each once.

    It stops at the total, or when pages bring nothing new. A short page is no sign of the end, as
    the server's limit may be lower than ours, and a server that never pages has no empty page.
    """
    found = {key(each): each for each in first.items}
    total, number, before = first.total, 2, 0
    with ThreadPoolExecutor(AT_ONCE) as pool:
        while before < len(found) < min(enough, math.inf if total is None else total):
            before = len(found)
            missing = min(enough, total or 0) - before
            pages = min(max(math.ceil(missing / len(first.items)), 1), _BATCH)
            for page in pool.map(fetch, range(number, number + pages)):
                found |= {key(each): each for each in page.items}
                total = page.total
            number += pages
    return list(found.values())
