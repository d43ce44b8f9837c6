"""Keep the smallest (key, item) pairs in two arrays, as a heap with the worst pair on top."""

from __future__ import annotations

from numpy import ndarray

from .runtime import helper, subroutine


@helper
def before(key: float, item: int, other_key: float, other_item: int) -> bool:
    return (key < other_key) | ((key == other_key) & (item < other_item))


@subroutine
def replace_worst(keys: ndarray, items: ndarray, size: int, key: float, item: int) -> None:
    hole = 0
    child = 1
    while child < size:
        if child + 1 < size:
            child += before(keys[child], items[child], keys[child + 1], items[child + 1])
        if before(keys[child], items[child], key, item):
            break
        keys[hole] = keys[child]
        items[hole] = items[child]
        hole = child
        child = 2 * child + 1
    keys[hole] = key
    items[hole] = item


@subroutine
def insert(keys: ndarray, items: ndarray, size: int, key: float, item: int) -> None:
    hole = size
    while hole > 0:
        parent = (hole - 1) >> 1
        if before(key, item, keys[parent], items[parent]):
            break
        keys[hole] = keys[parent]
        items[hole] = items[parent]
        hole = parent
    keys[hole] = key
    items[hole] = item


@helper
def drain(keys: ndarray, items: ndarray, size: int, out: ndarray, start: int) -> None:
    """Write the items to out[start:], best first."""
    for rest in range(size - 1, -1, -1):
        out[start + rest] = items[0]
        replace_worst(keys, items, rest, keys[rest], items[rest])
