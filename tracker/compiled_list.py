"""Hand a kernel any number of like things. numba's own way to fill a list is compiled afresh in every process."""

from collections.abc import Sequence
from typing import TypeVar

from numba.typed import List

from tracker.compiled import brief

Item = TypeVar("Item")


def listed(items: Sequence[Item]) -> list[Item]:
    typed = _beginning_with(items[0])
    for item in items[1:]:
        _append(typed, item)
    return typed


@brief
def _beginning_with(item: Item) -> list[Item]:
    items = List()
    items.append(item)
    return items


@brief
def _append(items: list[Item], item: Item) -> None:
    items.append(item)
