"""A matrix's entries, sorted by row and column, and the layouts that are derived on demand."""

import warnings
from typing import Dict, List, Optional, Tuple

import torch
from torch import Tensor

from ...graph.sparse.order import ascends, counts_of, owners_of, pointers_of, sort_pairs, take
from ..torch_scatter.segment_csr import segment_csr
from . import _checks
from ._python import StorageMethods

__all__ = ["SparseStorage", "get_layout", "layouts"]

layouts = ["coo", "csr", "csc"]


def get_layout(layout: Optional[str] = None) -> str:
    if layout is None:
        warnings.warn("No `layout` was given, so the values are taken in the order of 'coo'.")  # noqa: B028
        return "coo"
    assert layout in ["coo", "csr", "csc"], f"layout is '{layout}', and not coo, csr or csc"
    return layout


def _plain(ids: Optional[Tensor]) -> Optional[Tensor]:
    if ids is None:
        return None
    if not torch.jit.is_scripting():
        ids = getattr(ids, "_data", ids)  # PyG's index types wrap their values
    return ids.contiguous()


def _resized(cached: Optional[Tensor], length: int, filler: int) -> Optional[Tensor]:
    if cached is None:
        return None
    return torch.cat([cached[:length], cached.new_full([max(length - cached.numel(), 0)], filler)])


class SparseStorage(StorageMethods):
    """Its attributes are the real class's, and so are its pickles."""

    _jit_override_qualname = "__torch__.torch_sparse.storage.SparseStorage"

    def __init__(
        self,
        row: Optional[Tensor] = None,
        rowptr: Optional[Tensor] = None,
        col: Optional[Tensor] = None,
        value: Optional[Tensor] = None,
        sparse_sizes: Optional[Tuple[Optional[int], Optional[int]]] = None,
        rowcount: Optional[Tensor] = None,
        colptr: Optional[Tensor] = None,
        colcount: Optional[Tensor] = None,
        csr2csc: Optional[Tensor] = None,
        csc2csr: Optional[Tensor] = None,
        is_sorted: bool = False,
        trust_data: bool = False,
    ) -> None:
        if not torch.jit.is_scripting():
            _checks.check_ids_of_entries(row, rowptr, col)
        row = _plain(row)
        col = _plain(col)
        assert col is not None and (row is not None or rowptr is not None), "ids are missing"
        num_rows = None if sparse_sizes is None else sparse_sizes[0]
        num_cols = None if sparse_sizes is None else sparse_sizes[1]
        if num_rows is None and rowptr is not None:
            num_rows = max(rowptr.numel() - 1, 0)
        sizes = (
            _checks.extent("row", row, num_rows, trust_data),
            _checks.extent("col", col, num_cols, trust_data),
        )
        if not torch.jit.is_scripting():
            _checks.check_layouts(
                col,
                sizes,
                trust_data,
                row=row,
                rowptr=rowptr,
                rowcount=rowcount,
                colptr=colptr,
                colcount=colcount,
                csr2csc=csr2csc,
                csc2csr=csc2csr,
            )
            is_sorted = is_sorted and (trust_data or _checks.check_claim_of_order(row))
        self._row = row if row is None else _checks.per_entry("row", row, col)
        self._rowptr = _plain(rowptr)
        self._col = col
        self._value = value if value is None else _checks.per_entry("value", value, col)
        self._sparse_sizes = sizes
        self._rowcount = _plain(rowcount)
        self._colptr = _plain(colptr)
        self._colcount = _plain(colcount)
        self._csr2csc = _plain(csr2csc)
        self._csc2csr = _plain(csc2csr)
        if not is_sorted:
            self._sort_()

    def _sort_(self) -> None:
        if not ascends(self.row(), self._col):
            row, self._col, order = sort_pairs(self.row(), self._col, self._sparse_sizes)
            value = self._value
            self._row = row
            self._value = value if value is None else take(value, order)
            self._csr2csc = None
            self._csc2csr = None

    @staticmethod
    def empty() -> "SparseStorage":
        none = torch.zeros(0, dtype=torch.long)
        return SparseStorage(
            none, None, none, None, (0, 0), None, None, None, None, None, True, True
        )

    def _tensors(self) -> Dict[str, Tensor]:
        """Those that are there, by the constructor's names."""
        every: Dict[str, Optional[Tensor]] = {
            "row": self._row,
            "rowptr": self._rowptr,
            "col": self._col,
            "value": self._value,
            "rowcount": self._rowcount,
            "colptr": self._colptr,
            "colcount": self._colcount,
            "csr2csc": self._csr2csc,
            "csc2csr": self._csc2csr,
        }
        present: Dict[str, Tensor] = {}
        for name, tensor in every.items():
            if tensor is not None:
                present[name] = tensor
        return present

    def has_row(self) -> bool:
        return self._row is not None

    def has_rowptr(self) -> bool:
        return self._rowptr is not None

    def has_value(self) -> bool:
        return self._value is not None

    def has_rowcount(self) -> bool:
        return self._rowcount is not None

    def has_colptr(self) -> bool:
        return self._colptr is not None

    def has_colcount(self) -> bool:
        return self._colcount is not None

    def has_csr2csc(self) -> bool:
        return self._csr2csc is not None

    def has_csc2csr(self) -> bool:
        return self._csc2csr is not None

    def row(self) -> Tensor:
        found = self._row
        if found is None:
            rowptr = self._rowptr
            assert rowptr is not None
            found = owners_of(rowptr, self._col.numel())
            self._row = found
        return found

    def rowptr(self) -> Tensor:
        found = self._rowptr
        if found is None:
            found = pointers_of(counts_of(self.row(), self._sparse_sizes[0]))
            self._rowptr = found
        return found

    def col(self) -> Tensor:
        return self._col

    def value(self) -> Optional[Tensor]:
        return self._value

    def rowcount(self) -> Tensor:
        found = self._rowcount
        if found is None:
            found = self.rowptr().diff()
            self._rowcount = found
        return found

    def colptr(self) -> Tensor:
        found = self._colptr
        if found is None:
            found = pointers_of(self.colcount())
            self._colptr = found
        return found

    def colcount(self) -> Tensor:
        found = self._colcount
        if found is None:
            found = counts_of(self._col, self._sparse_sizes[1])
            self._colcount = found
        return found

    def csr2csc(self) -> Tensor:
        """Where the entries are, by column and row."""
        found = self._csr2csc
        if found is None:
            num_rows, num_cols = self._sparse_sizes
            found = sort_pairs(self._col, self.row(), (num_cols, num_rows))[2]
            self._csr2csc = found
        return found

    def csc2csr(self) -> Tensor:
        found = self._csc2csr
        if found is None:
            order = self.csr2csc()
            places = torch.arange(order.numel(), device=order.device)
            found = torch.empty_like(order).scatter_(0, order, places)
            self._csc2csr = found
        return found

    def fill_cache_(self) -> "SparseStorage":
        self.rowcount()
        self.colptr()
        self.colcount()
        self.row()
        self.csc2csr()
        return self

    def clear_cache_(self) -> "SparseStorage":
        self._rowcount = None
        self._colptr = None
        self._colcount = None
        self._csr2csc = None
        self._csc2csr = None
        return self

    def cached_keys(self) -> List[str]:
        keys: List[str] = []
        for name in self._tensors():
            if name not in ["row", "rowptr", "col", "value"]:
                keys.append(name)
        return keys

    def num_cached_keys(self) -> int:
        return len(self.cached_keys())

    def _in_row_order(self, name: str, given: Tensor, layout: Optional[str]) -> Tensor:
        given = _checks.per_entry(name, given, self._col)
        return given[self.csc2csr()] if get_layout(layout) == "csc" else given

    def set_value_(self, value: Optional[Tensor], layout: Optional[str] = None) -> "SparseStorage":
        self._value = value if value is None else self._in_row_order("value", value, layout)
        return self

    def set_value(self, value: Optional[Tensor], layout: Optional[str] = None) -> "SparseStorage":
        if layout is not None and layout == "csc":
            self.csc2csr()  # for both to keep
        return self.copy().set_value_(value, layout)

    def sparse_sizes(self) -> Tuple[int, int]:
        return self._sparse_sizes

    def sparse_size(self, dim: int) -> int:
        return self._sparse_sizes[dim]

    def sparse_resize(self, sparse_sizes: Tuple[int, int]) -> "SparseStorage":
        num_rows, num_cols = sparse_sizes
        if num_rows < self._sparse_sizes[0]:
            _checks.extent("row", self.row(), num_rows, False)
        _checks.extent("col", self._col, num_cols, num_cols >= self._sparse_sizes[1])
        resized = self.copy()
        resized._sparse_sizes = int(num_rows), int(num_cols)
        resized._rowptr = _resized(self._rowptr, num_rows + 1, self._col.numel())
        resized._colptr = _resized(self._colptr, num_cols + 1, self._col.numel())
        resized._rowcount = _resized(self._rowcount, num_rows, 0)
        resized._colcount = _resized(self._colcount, num_cols, 0)
        return resized

    def sparse_reshape(self, num_rows: int, num_cols: int) -> "SparseStorage":
        """One of the sizes may be -1."""
        places = self._sparse_sizes[0] * self._sparse_sizes[1]
        height = places // max(num_cols, 1) if num_rows == -1 else num_rows
        width = places // max(num_rows, 1) if num_cols == -1 else num_cols
        assert max(num_rows, num_cols) > 0 and height * width == places, (
            f"num_rows {num_rows} and num_cols {num_cols} do not make {places} places"
        )
        flat = self.row() * self._sparse_sizes[1] + self._col
        row = flat.div(width, rounding_mode="floor")
        return self._of_entries(row, flat - row * width, self._value, (height, width))

    def is_coalesced(self) -> bool:
        return ascends(self.row(), self._col, True)

    def coalesce(self, reduce: str = "add") -> "SparseStorage":
        if self.is_coalesced():
            return self
        ordered = self.copy()
        ordered._sort_()
        return ordered._merged(reduce)

    def copy(self) -> "SparseStorage":
        if torch.jit.is_scripting():
            copied = self._of_tensors(self._tensors(), self._sparse_sizes)
        else:
            copied = self.__copy__()
        return copied

    def clone(self) -> "SparseStorage":
        tensors = {name: tensor.clone() for name, tensor in self._tensors().items()}
        return self._of_tensors(tensors, self._sparse_sizes)

    def pin_memory(self) -> "SparseStorage":
        tensors = {name: tensor.pin_memory() for name, tensor in self._tensors().items()}
        return self._of_tensors(tensors, self._sparse_sizes)

    def is_pinned(self) -> bool:
        return all([tensor.is_pinned() for tensor in self._tensors().values()])  # noqa: C419

    def to_device(self, device: torch.device, non_blocking: bool = False) -> "SparseStorage":
        moved = {
            name: tensor.to(device, non_blocking=non_blocking)
            for name, tensor in self._tensors().items()
        }
        if moved["col"].device == self._col.device:
            return self
        return self._of_tensors(moved, self._sparse_sizes)

    def device_as(self, tensor: Tensor, non_blocking: bool = False) -> "SparseStorage":
        return self.to_device(tensor.device, non_blocking)

    def cuda(self) -> "SparseStorage":
        return self.to_device(torch.device("cuda"), False)

    def type(self, dtype: torch.dtype, non_blocking: bool = False) -> "SparseStorage":
        value = self._value
        if value is None or value.dtype == dtype:
            return self
        return self.set_value(value.to(dtype, non_blocking=non_blocking), "coo")

    def type_as(self, tensor: Tensor, non_blocking: bool = False) -> "SparseStorage":
        return self.type(tensor.dtype, non_blocking)

    def _of_tensors(self, tensors: Dict[str, Tensor], sizes: Tuple[int, int]) -> "SparseStorage":
        """Another storage, from sound tensors."""
        return SparseStorage(
            tensors.get("row"),
            tensors.get("rowptr"),
            tensors.get("col"),
            tensors.get("value"),
            sizes,
            tensors.get("rowcount"),
            tensors.get("colptr"),
            tensors.get("colcount"),
            tensors.get("csr2csc"),
            tensors.get("csc2csr"),
            is_sorted=True,
            trust_data=True,
        )

    def _merged(self, reduce: str) -> "SparseStorage":
        """For entries that are known to be sorted."""
        reduce = _checks.reduction(reduce)
        row, col, value = self.row(), self._col, self._value
        borders = torch.ones([row.numel() + 1], dtype=torch.bool, device=row.device)
        borders[1:-1] = (row[1:] != row[:-1]) | (col[1:] != col[:-1])
        ptr = borders.nonzero()[:, 0]
        if ptr.numel() > row.numel():
            return self
        if value is not None:
            value = segment_csr(value, ptr, None, reduce)
        row, col = take(row, ptr[:-1]), take(col, ptr[:-1])
        return self._of_entries(row, col, value, self._sparse_sizes)

    def _of_entries(
        self, row: Tensor, col: Tensor, value: Optional[Tensor], sizes: Tuple[int, int]
    ) -> "SparseStorage":
        """`of_entries`. TorchScript cannot call a function that names the class from within it."""
        return self._of_tensors({"row": row, "col": col}, sizes).set_value_(value, "coo")


def of_entries(
    row: Tensor,
    col: Tensor,
    value: Optional[Tensor],
    sizes: Tuple[int, int],
    is_sorted: bool = True,
) -> SparseStorage:
    """From ids that are known to be in range."""
    return SparseStorage(row, None, col, value, sizes, is_sorted=is_sorted, trust_data=True)


def merged(
    row: Tensor, col: Tensor, value: Optional[Tensor], sizes: Tuple[int, int], reduce: str
) -> SparseStorage:
    """From ids in range, in any order. The values of one place are reduced to one."""
    return of_entries(row, col, value, sizes, False)._merged(reduce)
