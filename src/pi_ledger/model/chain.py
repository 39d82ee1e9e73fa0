"""Lists that share their common start, so that a long history is held once however many requests carry it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T")


@dataclass(slots=True, eq=False, repr=False)
class Link(Generic[T]):
    """A list, as its last item and all before it. The empty list is None."""

    item: T
    before: Link[T] | None
    depth: int


def extend(link: Link[T] | None, items: Iterable[T]) -> Link[T] | None:
    for item in items:
        link = Link(item, link, link.depth + 1 if link else 1)
    return link


def length(link: Link[T] | None) -> int:
    return link.depth if link else 0


def shorten(link: Link[T] | None, depth: int) -> Link[T] | None:
    while link is not None and link.depth > depth:
        link = link.before
    return link


def items_after(link: Link[T] | None, start: Link[T] | None = None) -> list[T]:
    """The items of `link` that follow its ancestor `start`, oldest first."""
    items = []
    while link is not None and link is not start:
        items.append(link.item)
        link = link.before
    return items[::-1]


def common_start(left: Link[T] | None, right: Link[T] | None) -> Link[T] | None:
    while left is not right and left is not None and right is not None:
        if left.depth >= right.depth:
            left = left.before
        else:
            right = right.before
    return left if left is right else None
