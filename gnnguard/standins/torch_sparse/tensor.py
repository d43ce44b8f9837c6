"""SparseTensor: a storage, and what is asked of it. The other modules add their methods."""

from typing import List, Optional, Tuple

import torch
from torch import Tensor

from ...graph.sparse.order import take
from ._casts import Casts
from ._python import TensorMethods
from .storage import SparseStorage, get_layout, merged

__all__ = ["SparseTensor", "get_layout"]


class SparseTensor(TensorMethods):
    """A sparse matrix whose entries are ones, numbers, or tensors of one shape."""

    _jit_override_qualname = "__torch__.torch_sparse.tensor.SparseTensor"

    def __init__(
        self,
        row: Optional[Tensor] = None,
        rowptr: Optional[Tensor] = None,
        col: Optional[Tensor] = None,
        value: Optional[Tensor] = None,
        sparse_sizes: Optional[Tuple[Optional[int], Optional[int]]] = None,
        is_sorted: bool = False,
        trust_data: bool = False,
    ) -> None:
        self.storage = SparseStorage(
            row,
            rowptr,
            col,
            value,
            sparse_sizes,
            None,
            None,
            None,
            None,
            None,
            is_sorted,
            trust_data,
        )

    @classmethod
    def from_storage(cls, storage: SparseStorage) -> "SparseTensor":
        sizes = storage._sparse_sizes
        matrix = SparseTensor(storage._row, storage._rowptr, storage._col, None, sizes, True, True)
        matrix.storage = storage.copy()
        return matrix

    @staticmethod
    def from_edge_index(
        edge_index: Tensor,
        edge_attr: Optional[Tensor] = None,
        sparse_sizes: Optional[Tuple[Optional[int], Optional[int]]] = None,
        is_sorted: bool = False,
        trust_data: bool = False,
    ) -> "SparseTensor":
        row, col = edge_index[0], edge_index[1]
        return SparseTensor(row, None, col, edge_attr, sparse_sizes, is_sorted, trust_data)

    @staticmethod
    def from_dense(mat: Tensor, has_value: bool = True) -> "SparseTensor":
        assert mat.dim() >= 2, "mat needs at least two dimensions"
        places = (mat if mat.dim() == 2 else (mat != 0).flatten(2).any(2)).nonzero()
        row, col = places[:, 0], places[:, 1]
        value = mat[row, col] if has_value else None
        return SparseTensor(row, None, col, value, (mat.size(0), mat.size(1)), True, True)

    @staticmethod
    def from_torch_sparse_coo_tensor(mat: Tensor, has_value: bool = True) -> "SparseTensor":
        mat = mat.coalesce()
        value = mat.values() if has_value else None
        ids = mat.indices()
        return SparseTensor(ids[0], None, ids[1], value, (mat.size(0), mat.size(1)), True, True)

    @staticmethod
    def from_torch_sparse_csr_tensor(mat: Tensor, has_value: bool = True) -> "SparseTensor":
        rowptr, col = mat.crow_indices().long(), mat.col_indices().long()
        value = mat.values() if has_value else None
        return SparseTensor(None, rowptr, col, value, (mat.size(0), mat.size(1)), True, True)

    @staticmethod
    def eye(
        M: int,
        N: Optional[int] = None,
        has_value: bool = True,
        dtype: Optional[torch.dtype] = None,
        device: Optional[torch.device] = None,
        fill_cache: bool = False,
    ) -> "SparseTensor":
        width = M if N is None else N
        ids = torch.arange(min(M, width), device=device)
        value = torch.ones([ids.numel()], dtype=dtype, device=device) if has_value else None
        matrix = SparseTensor(ids, None, ids, value, (M, width), True, True)
        matrix.storage.rowptr()
        return matrix.fill_cache_() if fill_cache else matrix

    def coo(self) -> Tuple[Tensor, Tensor, Optional[Tensor]]:
        return self.storage.row(), self.storage.col(), self.storage.value()

    def csr(self) -> Tuple[Tensor, Tensor, Optional[Tensor]]:
        return self.storage.rowptr(), self.storage.col(), self.storage.value()

    def csc(self) -> Tuple[Tensor, Tensor, Optional[Tensor]]:
        order = self.storage.csr2csc()
        return self.storage.colptr(), self.storage.row()[order], self._values_at(order)

    def _values_at(self, entries: Tensor) -> Optional[Tensor]:
        value = self.storage.value()
        return value if value is None else take(value, entries)

    def _values_or_ones(self, dtype: Optional[torch.dtype]) -> Tensor:
        value = self.storage.value()
        if value is None:
            return torch.ones([self.nnz()], dtype=dtype, device=self.device())
        return value

    def to_dense(self, dtype: Optional[torch.dtype] = None) -> Tensor:
        """`dtype` is for a matrix without values. Of several entries in one place, one counts."""
        value = self._values_or_ones(dtype)
        dense = value.new_zeros(self.sizes())
        dense[self.storage.row(), self.storage.col()] = value
        return dense

    def to_torch_sparse_coo_tensor(self, dtype: Optional[torch.dtype] = None) -> Tensor:
        ids = torch.stack([self.storage.row(), self.storage.col()])
        return torch.sparse_coo_tensor(ids, self._values_or_ones(dtype), self.sizes())

    def to_torch_sparse_csr_tensor(self, dtype: Optional[torch.dtype] = None) -> Tensor:
        rowptr, col, _ = self.csr()
        return torch.sparse_csr_tensor(rowptr, col, self._values_or_ones(dtype), self.sizes())

    def to_torch_sparse_csc_tensor(self, dtype: Optional[torch.dtype] = None) -> Tensor:
        colptr, row, value = self.csc()
        value = self._values_or_ones(dtype) if value is None else value
        return torch.sparse_csc_tensor(colptr, row, value, self.sizes())

    def has_value(self) -> bool:
        return self.storage.has_value()

    def set_value_(self, value: Optional[Tensor], layout: Optional[str] = None) -> "SparseTensor":
        self.storage.set_value_(value, layout)
        return self

    def set_value(self, value: Optional[Tensor], layout: Optional[str] = None) -> "SparseTensor":
        return self._around(self.storage.set_value(value, layout))

    def fill_value_(self, fill_value: float, dtype: Optional[torch.dtype] = None) -> "SparseTensor":
        value = torch.full([self.nnz()], fill_value, dtype=dtype, device=self.device())
        return self.set_value_(value, "coo")

    def fill_value(self, fill_value: float, dtype: Optional[torch.dtype] = None) -> "SparseTensor":
        return self.copy().fill_value_(fill_value, dtype)

    def requires_grad(self) -> bool:
        value = self.storage.value()
        return value is not None and value.requires_grad

    def requires_grad_(
        self, requires_grad: bool = True, dtype: Optional[torch.dtype] = None
    ) -> "SparseTensor":
        if requires_grad or self.has_value():
            self.set_value_(self._values_or_ones(dtype).requires_grad_(requires_grad), "coo")
        return self

    def detach_(self) -> "SparseTensor":
        value = self.storage.value()
        if value is not None:
            value.detach_()
        return self

    def detach(self) -> "SparseTensor":
        value = self.storage.value()
        return self.set_value(value if value is None else value.detach(), "coo")

    def sparse_sizes(self) -> Tuple[int, int]:
        return self.storage.sparse_sizes()

    def sparse_size(self, dim: int) -> int:
        return self.storage.sparse_size(dim)

    def sizes(self) -> List[int]:
        value = self.storage.value()
        sizes = list(self.sparse_sizes())
        return sizes if value is None else sizes + list(value.size()[1:])

    def size(self, dim: int) -> int:
        return self.sizes()[dim]

    def dim(self) -> int:
        return len(self.sizes())

    def nnz(self) -> int:
        return self.storage.col().numel()

    def numel(self) -> int:
        value = self.storage.value()
        return self.nnz() if value is None else value.numel()

    def density(self) -> float:
        return self.nnz() / max(self.sparse_size(0) * self.sparse_size(1), 1)

    def sparsity(self) -> float:
        return 1 - self.density()

    def avg_row_length(self) -> float:
        return self.nnz() / self.sparse_size(0)

    def avg_col_length(self) -> float:
        return self.nnz() / self.sparse_size(1)

    def _distances(self) -> Tensor:
        """Of the entries from the diagonal."""
        return (self.storage.row() - self.storage.col()).abs()

    def bandwidth(self) -> int:
        return int(self._distances().max()) if self.nnz() > 0 else 0

    def avg_bandwidth(self) -> float:
        return float(self._distances().float().mean())

    def bandwidth_proportion(self, bandwidth: int) -> float:
        return int((self._distances() <= bandwidth).sum()) / self.nnz()

    def is_quadratic(self) -> bool:
        return self.sparse_size(0) == self.sparse_size(1)

    def is_symmetric(self) -> bool:
        if not self.is_quadratic():
            return False
        rowptr, col, by_row = self.csr()
        colptr, row, by_col = self.csc()
        same_places = torch.equal(rowptr, colptr) and torch.equal(col, row)
        return same_places and (by_row is None or by_col is None or torch.equal(by_row, by_col))

    def to_symmetric(self, reduce: str = "sum") -> "SparseTensor":
        """The matrix and its transpose, reduced place by place. A sum doubles the diagonal."""
        row, col, value = self.coo()
        size = max(self.sparse_size(0), self.sparse_size(1))
        twice = value if value is None else torch.cat([value, value])
        return self._around(
            merged(torch.cat([row, col]), torch.cat([col, row]), twice, (size, size), reduce)
        )

    def is_coalesced(self) -> bool:
        return self.storage.is_coalesced()

    def coalesce(self, reduce: str = "sum") -> "SparseTensor":
        return self._around(self.storage.coalesce(reduce).copy())

    def sparse_resize(self, sparse_sizes: Tuple[int, int]) -> "SparseTensor":
        return self._around(self.storage.sparse_resize(sparse_sizes))

    def sparse_reshape(self, num_rows: int, num_cols: int) -> "SparseTensor":
        return self._around(self.storage.sparse_reshape(num_rows, num_cols))

    def fill_cache_(self) -> "SparseTensor":
        self.storage.fill_cache_()
        return self

    def clear_cache_(self) -> "SparseTensor":
        self.storage.clear_cache_()
        return self

    def copy(self) -> "SparseTensor":
        return self._around(self.storage.copy())

    def clone(self) -> "SparseTensor":
        return self._around(self.storage.clone())

    def pin_memory(self) -> "SparseTensor":
        return self._around(self.storage.pin_memory())

    def is_pinned(self) -> bool:
        return self.storage.is_pinned()

    def device(self) -> torch.device:
        return self.storage.col().device

    def is_cuda(self) -> bool:
        return self.storage.col().is_cuda

    def to_device(self, device: torch.device, non_blocking: bool = False) -> "SparseTensor":
        moved = self.storage.to_device(device, non_blocking)
        return self if moved.col().device == self.device() else self._around(moved)

    def device_as(self, tensor: Tensor, non_blocking: bool = False) -> "SparseTensor":
        return self.to_device(tensor.device, non_blocking)

    def cpu(self) -> "SparseTensor":
        return self.to_device(torch.device("cpu"), False)

    def cuda(
        self, device: Optional[torch.device] = None, non_blocking: bool = False
    ) -> "SparseTensor":
        return self.to_device(torch.device("cuda") if device is None else device, non_blocking)

    def dtype(self) -> torch.dtype:
        value = self.storage.value()
        return torch.float if value is None else value.dtype

    def is_floating_point(self) -> bool:
        value = self.storage.value()
        return value is None or value.is_floating_point()

    def type(self, dtype: torch.dtype, non_blocking: bool = False) -> "SparseTensor":
        if not self.has_value() or self.dtype() == dtype:
            return self
        return self._around(self.storage.type(dtype, non_blocking))

    def type_as(self, tensor: Tensor, non_blocking: bool = False) -> "SparseTensor":
        return self.type(tensor.dtype, non_blocking)

    def _around(self, storage: SparseStorage) -> "SparseTensor":
        """`around`, which TorchScript cannot call from here."""
        return self.from_storage(storage) if torch.jit.is_scripting() else around(storage)


def around(storage: SparseStorage) -> SparseTensor:
    """The matrix of a storage that nothing else holds."""
    matrix = SparseTensor.eye(0) if torch.jit.is_scripting() else object.__new__(SparseTensor)
    matrix.storage = storage
    return matrix


for _name, _cast in vars(Casts).items():
    if callable(_cast):
        setattr(SparseTensor, _name, _cast)
