"""Checks on point clouds and their batch vectors."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ..core.site import Site
from ..tensors import download, offsets_of, stable_order, upload, widest_float
from . import values
from .groups import announce_unsorted
from .indices import check_ids, check_pointers
from .mode import on_cpu

_FAR = {torch.float32: torch.finfo(torch.float32).max, torch.float64: 1e150}


class Graphs(NamedTuple):
    """Rows grouped by graph. Graphs without rows are left out, so ids may be of any size."""

    ids: Tensor  # on the host, as `ptr` is
    ptr: Tensor
    order: Tensor | None  # the permutation that sorts the rows; None if they were sorted

    def sort(self, rows: Tensor) -> Tensor:
        return rows if self.order is None else rows[self.order]

    def original(self, positions: Tensor) -> Tensor:
        """Turn positions among the sorted rows into the caller's row numbers."""
        return positions if self.order is None else self.order[positions]

    def only(self, kept: Tensor) -> Graphs:
        """The same graphs with just the rows for which `kept` holds."""
        kept = self.sort(kept)
        ptr = offsets_of(kept.cpu().long())[self.ptr]
        return Graphs(self.ids, ptr, self.original(kept.nonzero()[:, 0]))


class Pointers(NamedTuple):
    """Given in place of a batch vector."""

    name: str
    ptr: Tensor


def as_matrix(site: Site, name: str, points: Tensor) -> Tensor:
    """The points as a contiguous float32 or float64 matrix. Only MPS rounds large integers."""
    if points.dim() not in (1, 2) or points.is_complex():
        site.refuse(
            f"{name} is a {points.dtype} tensor of shape {list(points.shape)}",
            "Pass real coordinates of shape [points, dimensions]",
            kind="wrong dtype" if points.is_complex() else "wrong shape",
            value=str(points.dtype) if points.is_complex() else list(points.shape),
        )
    narrow = points.dtype in (torch.float32, torch.float16, torch.bfloat16)
    matrix = points.detach().to(torch.float32 if narrow else widest_float(points.device))
    matrix = matrix.contiguous()
    return matrix[:, None] if matrix.dim() == 1 else matrix


def look(matrices: list[Tensor], others: list[Any]) -> tuple[list[float], list[Any]]:
    """For one sync: each matrix's span, and `others` with their tensors on the host.

    A span is the greatest coordinate less the least, and not finite if one of them is not.
    """
    if on_cpu(matrices[0]):
        ranges = [values.extremes(matrix) if matrix.numel() else (0, 0) for matrix in matrices]
        return [high - low for low, high in ranges], others
    filled = [matrix if matrix.numel() else matrix.new_zeros(1) for matrix in matrices]
    ends = torch.stack([end for matrix in filled for end in values.min_and_max(matrix)])
    tensors = {id(other): other for other in others if isinstance(other, Tensor)}
    *copies, ends = download(*tensors.values(), ends)
    found = dict(zip(tensors, copies))
    spans = [high - low for low, high in ends.view(-1, 2).tolist()]
    return spans, [found.get(id(other), other) for other in others]


def is_finite(points: Tensor) -> bool:
    return points.numel() == 0 or all(map(math.isfinite, values.extremes(points)))


def warn_of_nan(site: Site, name: str, points: Tensor) -> None:
    """They pass, since a gradient scaler expects to see such a step and to skip it."""
    if values.has_nan(points):
        where = values.first(name, points, points.isnan())
        problem = f"has a NaN, whose distance is undefined: {where}"
        site.warn(name, problem, "Drop those points, or mend the step that produced them")


def checked_points(site: Site, name: str, points: Tensor, finite: bool = False) -> Tensor:
    """`as_matrix`, refusing NaN. Infinities are refused if `finite`, and else made finite."""
    matrix = as_matrix(site, name, points)
    if not is_finite(matrix):
        bad = ~matrix.isfinite() if finite else matrix.isnan()
        if bad.any():
            where = values.first(name, points, bad.view_as(points))
            site.refuse(
                f"{where}, and coordinates must not contain {'infs or NaNs' if finite else 'NaNs'}",
                "Drop those points, or mend the step that produced them",
                kind="not finite",
                value=values.first_value(matrix, bad),
            )
        # An infinite point is merely far away, but inf - inf would be NaN.
        matrix = matrix.clamp(-_FAR[matrix.dtype], _FAR[matrix.dtype])
    return matrix


def check_comparable(site: Site, x: Tensor, y: Tensor) -> None:
    if x.device != y.device:
        site.refuse(
            f"x is on {x.device} and y on {y.device}",
            "Move both to the same device",
            kind="wrong device",
            value=str(y.device),
        )
    if x.size(1) != y.size(1) and len(x) > 0 and len(y) > 0:
        site.refuse(
            f"x has {x.size(1)} coordinates per point and y has {y.size(1)}",
            "Give both the same width",
            kind="wrong shape",
            value=list(y.shape),
        )


def checked_batch(
    site: Site, name: str, batch: Tensor | None, seen: Any, points: Tensor, signed: bool = False
) -> Graphs:
    """Group the points by `batch`, which `look` gave as `seen`. Without one, all are in graph 0."""
    count = len(points)
    device = points.device
    if batch is not None and list(batch.shape) != [count]:
        site.refuse(
            f"{name} has shape {list(batch.shape)}, but there are {count} points",
            "Give one graph id per point",
            kind="wrong shape",
            value=list(batch.shape),
        )
    if batch is None or count == 0:
        ptr = torch.tensor([0, count] if count else [0], device="cpu")
        return Graphs(ptr[:-1], ptr, None)
    if batch.device != device:
        site.repair(name, f"is on {batch.device} and its points on {device}", "Move it there")
    batch = seen.cpu()
    if not values.is_integer(batch):
        whole = batch.long()
        if (whole != batch).any():
            site.refuse(
                values.first(name, batch, whole != batch),
                "Graph ids must be integers",
                kind="bad value",
                value=values.first_value(batch, whole != batch),
            )
        batch = whole

    ids, sizes = torch.unique_consecutive(batch, return_counts=True)
    order = None
    unsorted = bool((ids[1:] < ids[:-1]).any())
    if not signed and (unsorted or ids[0] < 0):
        check_ids(site, name, batch, None, "graphs")
    if unsorted:
        announce_unsorted(site, name, batch)
        order = stable_order(batch)
        ids, sizes = torch.unique_consecutive(batch[order], return_counts=True)
        order = upload(order, device)
    return Graphs(ids.long(), offsets_of(sizes), order)


def checked_pointers(site: Site, name: str, ptr: Tensor, count: int, whole: bool) -> Graphs:
    """Group `count` points by `ptr`, which has to cover them all if `whole`."""
    ptr = ptr.cpu()
    check_pointers(site, name, ptr, count, whole)
    if whole and (ptr.dim() != 1 or len(ptr) == 0):
        site.refuse(
            f"{name} has shape {list(ptr.shape)}",
            "Give one pointer more than graphs",
            kind="wrong shape",
            value=list(ptr.shape),
        )
    ids = (ptr[1:] > ptr[:-1]).nonzero()[:, 0]
    return Graphs(ids, torch.cat([ptr[ids], ptr[-1:]]).long(), None)
