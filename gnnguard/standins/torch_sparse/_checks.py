"""Checks on what goes into a SparseTensor. Those without `check_` in their name also script."""

from typing import Any, Dict, List, NoReturn, Optional, Tuple

import torch
from torch import Tensor

from ...core.site import Site
from ...guards.groups import is_sorted
from ...guards.indices import check_ids, check_pointers, checked_count, in_range, refuse_range
from ...guards.mode import readable, worth_a_look

SITE = Site("SparseTensor")


def refuse_shape(site: Site, name: str, given: Tensor, remedy: str) -> NoReturn:
    shape = list(given.shape)
    site.refuse(f"{name} has shape {shape}", remedy, kind="wrong shape", value=shape)


def check_device(site: Site, name: str, given: Tensor, col: Tensor) -> None:
    if given.device != col.device:
        site.refuse(
            f"{name} is on {given.device} and the matrix's col on {col.device}",
            "Both must be on the same device",
            kind="wrong device",
            value=str(given.device),
        )


def check_ids_of_entries(row: Any, rowptr: Any, col: Any) -> None:
    if col is None or (row is None and rowptr is None):
        name = "col" if col is None else "row"
        SITE.refuse(f"{name} is missing", "Pass col, and row or rowptr", kind="missing", value=name)
    for name, ids in (("col", col), ("row", row), ("rowptr", rowptr)):
        if ids is not None:
            _check_vector(name, ids, col)


def _check_vector(name: str, ids: Any, col: Tensor) -> None:
    if not isinstance(ids, Tensor) or ids.dtype != torch.long:
        found = str(ids.dtype if isinstance(ids, Tensor) else type(ids))
        SITE.refuse(f"{name} is a {found}", "Pass an int64 tensor", kind="wrong dtype", value=found)
    if ids.dim() != 1:
        refuse_shape(SITE, name, ids, "Pass a vector")
    check_device(SITE, name, ids, col)


def check_layouts(col: Tensor, sizes: Tuple[int, int], trusted: bool, **layouts: Any) -> None:
    """The lengths of `row`, `rowptr` and the cached layouts, and unless `trusted` their values."""
    if min(sizes) < 0:
        problem = f"sparse_sizes is {sizes}"
        SITE.refuse(problem, "A size is at least 0", kind="bad value", value=sizes)
    lengths: Dict[str, int] = {"rowptr": sizes[0] + 1, "colptr": sizes[1] + 1}
    lengths.update(rowcount=sizes[0], colcount=sizes[1])
    for name, ids in layouts.items():
        if ids is None:
            continue
        _check_vector(name, ids, col)
        if ids.numel() != lengths.get(name, col.numel()):
            SITE.refuse(
                f"{name} has {ids.numel()} values, with sparse_sizes {sizes} and {len(col)} in col",
                f"It needs {lengths.get(name, len(col))}",
                kind="lengths disagree",
                value=ids.numel(),
            )
        if not trusted and readable(ids):
            if name.endswith("ptr"):
                check_pointers(SITE, name, ids, len(col), whole=True)
            elif name in ("csr2csc", "csc2csr"):
                check_ids(SITE, name, ids, len(col), "entries")


def check_claim_of_order(row: Optional[Tensor]) -> bool:
    """Whether `is_sorted=True` may stand. The real package's pointers are garbage if not."""
    if row is None or not (readable(row) and worth_a_look(row)) or is_sorted(row):
        return True
    SITE.repair("row", "is not sorted, although is_sorted is True", "Pass is_sorted=False")
    return False


def extent(name: str, ids: Optional[Tensor], size: Optional[int], trusted: bool) -> int:
    """`size`, or the one that the ids imply."""
    if size is not None and (trusted or ids is None):
        return int(size)
    assert ids is not None
    if not torch.jit.is_scripting():  # noqa: SIM102 (TorchScript skips only this exact test)
        if readable(ids):
            return checked_count(
                SITE, {name: ids}, size, "rows" if name in ["row", "index[0]"] else "columns"
            )
    if ids.numel() == 0:
        return 0 if size is None else int(size)
    end = int(ids.max()) + 1
    count = end if size is None else int(size)
    assert int(ids.min()) >= 0 and end <= count, f"{name} has an index out of range"
    return count


def extents(index: Tensor, m: Optional[int], n: Optional[int]) -> Tuple[int, int]:
    return extent("index[0]", index[0], m, False), extent("index[1]", index[1], n, False)


def per_entry(name: str, given: Tensor, col: Tensor) -> Tensor:
    if not torch.jit.is_scripting():
        if given.dim() == 0 or given.size(0) != col.numel():
            refuse_shape(SITE, name, given, f"It needs one row for each of {len(col)} entries")
        check_device(SITE, name, given, col)
    assert given.size(0) == col.numel(), f"{name} needs one row for each entry"
    return given.contiguous()


def dimension(dim: int, sizes: List[int]) -> int:
    if not -len(sizes) <= dim < len(sizes):
        if not torch.jit.is_scripting():
            problem = f"dim is {dim}, out of range for the sizes {sizes}"
            SITE.refuse(problem, "Choose one of those dimensions", kind="out of range", value=dim)
        raise IndexError("dim is out of range")
    return dim % len(sizes)


def positions(name: str, ids: Tensor, size: int) -> Tensor:
    """A vector of ids below `size`. Negative ones count from the end."""
    if not torch.jit.is_scripting():
        if ids.dim() != 1:
            refuse_shape(SITE, name, ids, "Pass a vector of ids")
        if ids.is_floating_point() or ids.dtype == torch.bool:
            check_ids(SITE, name, ids, size)
        if readable(ids) and len(ids) > 0 and not in_range(ids, (size,)):
            bad = (ids >= size) | (ids < -size)
            if bad.any():
                refuse_range(SITE, name, ids, bad, size, "positions")
    return ids.long()


def flags(mask: Tensor, size: int) -> Tensor:
    if not torch.jit.is_scripting():  # noqa: SIM102 (TorchScript skips only this exact test)
        if mask.shape != (size,):
            refuse_shape(SITE.indexing, "mask", mask, f"Pass a vector of {size} booleans")
    assert mask.numel() == size, "mask has the wrong length"
    return mask.to(torch.bool)


def reduction(reduce: str) -> str:
    if reduce not in ["sum", "add", "mean", "min", "max"]:
        if not torch.jit.is_scripting():
            problem = f"reduce is '{reduce}'"
            SITE.refuse(problem, "Use sum, mean, min or max", kind="bad value", value=reduce)
        raise ValueError("reduce has to be sum, mean, min or max")
    return "sum" if reduce == "add" else reduce
