"""Keeping a repository's whole list of issues, or of comments, up to date at little cost.

A short list is read whole each time, which also shows what was deleted or transferred. Its order is
oldest first, so that a change costs only its own page. A long list would take too many requests, so
only its latest changes are read, and all of it from time to time.

No request has `since`: an address that changes has no ETag to ask with.
"""

import time
from typing import Any, Generic, TypeVar

from msgspec import Struct

from onward.forges import github_records as records
from onward.forges.github_cache import is_within
from onward.forges.github_reader import PAGE_SIZE, Reader

Item = TypeVar("Item", records.Issue, records.Comment)

LONG = 5 * PAGE_SIZE
_WHOLE_SECONDS = 3600


class _Copy(Struct, Generic[Item]):
    items: dict[int, Item]
    read_whole_at: float


def whole_list(
    reader: Reader, path: str, kind: type[Item], /, *, afresh: bool = False, **query: str
) -> list[Item]:
    """Return the list as it is now. A long one may still have what was deleted, unless `afresh`."""
    key = f"copy {path}"
    shape: Any = _Copy[kind]  # type: ignore[valid-type]
    copy: _Copy[Item] | None = reader.cache.read(key, shape)
    if afresh or not (copy and is_within(_WHOLE_SECONDS, copy.read_whole_at)):
        items = reader.every(path, kind, **query, sort="created", direction="asc")
        if len(items) <= LONG:
            reader.cache.forget(key)
            return items
        copy = _Copy({each.id: each for each in items}, time.time())
        reader.cache.write(key, copy)
    if changed := _changes(reader, path, kind, copy.items, query):
        copy.items |= changed
        reader.cache.write(key, copy)
    return list(copy.items.values())


def _changes(
    reader: Reader, path: str, kind: type[Item], known: dict[int, Item], query: dict[str, str]
) -> dict[int, Item]:
    """Read the latest changes first, until they are older than the newest that is known."""
    newest = max(each.updated_at for each in known.values())
    changed: dict[int, Item] = {}
    for page in reader.pages(path, kind, **query, sort="updated", direction="desc"):
        changed |= {each.id: each for each in page if known.get(each.id) != each}
        if page[-1].updated_at < newest:
            break
    return changed
