"""Products with dense and with sparse matrices."""

from types import SimpleNamespace
from typing import Any, Optional, Tuple

import torch
from torch import Tensor

from ...core.site import Site
from ...graph.sparse.chains import values_of
from ...graph.sparse.products import Extremes, SpMM
from ...guards.indices import check_ids
from ...guards.mode import eager, readable
from ..torch_scatter.segment_csr import segment_max_csr, segment_min_csr
from . import _checks
from ._python import method
from .storage import of_entries
from .tensor import SparseTensor, around

__all__ = [
    "matmul",
    "spmm",
    "spmm_add",
    "spmm_max",
    "spmm_mean",
    "spmm_min",
    "spmm_sum",
    "spspmm",
    "spspmm_add",
    "spspmm_sum",
]

_SITE = Site("matmul")


def _check_factors(src: SparseTensor, other: Tensor) -> None:
    if other.dim() < 2:
        _checks.refuse_shape(_SITE, "other", other, "Pass a matrix, or a batch of matrices")
    if src.dim() > 2:
        remedy = "A product takes one number per entry"
        _checks.refuse_shape(_SITE, "the value of src", src._values_or_ones(None), remedy)
    col = src.storage.col()
    _checks.check_device(_SITE, "other", other, col)
    if other.size(-2) < src.sparse_size(1) and readable(col):
        check_ids(_SITE, "the col of src", col, other.size(-2), "rows of other")


def _suits_kernel(other: Tensor) -> bool:
    return eager() and readable(other) and not other.is_complex() and other.dtype != torch.bool


def _operands(src: SparseTensor, other: Tensor) -> Tuple[Optional[Tensor], Tensor]:
    """The values, and a matrix with one row per column of `src` and a batch side by side."""
    if not torch.jit.is_scripting():
        _check_factors(src, other)
    dense = other if other.dim() == 2 else other.movedim(-2, 0).flatten(1)
    if dense.size(0) != src.sparse_size(1):  # sizes that were inferred miss the last isolated nodes
        dense = torch.nn.functional.pad(dense, [0, 0, 0, src.sparse_size(1) - dense.size(0)])
    value = src.storage.value()
    return value if value is None else value.to(other.dtype), dense


def _like(other: Tensor, product: Tensor) -> Tensor:
    """With the batch in front again."""
    if other.dim() == 2:
        return product
    shape = [product.size(0)] + list(other.size()[:-2]) + [other.size(-1)]  # noqa: RUF005
    return product.reshape(shape).movedim(0, -2).clone(memory_format=torch.contiguous_format)


def _terms(src: SparseTensor, value: Optional[Tensor], dense: Tensor) -> Tensor:
    terms = dense.index_select(0, src.storage.col())
    return terms if value is None else terms * value[:, None]


def _pattern(src: SparseTensor) -> SimpleNamespace:
    return SimpleNamespace(compress=src.storage._compress)


def spmm_sum(src: SparseTensor, other: Tensor) -> Tensor:
    value, dense = _operands(src, other)
    if not torch.jit.is_scripting():  # noqa: SIM102 (TorchScript skips only this exact test)
        if _suits_kernel(dense):
            return _like(other, SpMM.apply(_SITE, _pattern(src), 0, value, dense))
    totals = dense.new_zeros([src.sparse_size(0), dense.size(1)])
    return _like(other, totals.index_add(0, src.storage.row(), _terms(src, value, dense)))


def spmm_mean(src: SparseTensor, other: Tensor) -> Tensor:
    """A mean of integers is rounded towards zero."""
    counts = src.storage.rowcount().clamp(min=1)[:, None]
    if not (other.is_floating_point() or other.is_complex()):
        return spmm_sum(src, other).div(counts, rounding_mode="trunc")
    wide = other.float() if other.element_size() < 4 else other  # a sum may overflow in half
    return (spmm_sum(src, wide) / counts).to(other.dtype)


def _extremes(src: SparseTensor, other: Tensor, largest: bool) -> Tuple[Tensor, Tensor]:
    """Also the entry of each, in a matrix whose batch is still side by side."""
    value, dense = _operands(src, other)
    if not torch.jit.is_scripting():  # noqa: SIM102 (TorchScript skips only this exact test)
        if _suits_kernel(dense):
            best, holders = Extremes.apply(_SITE, _pattern(src), largest, value, dense)
            return _like(other, best), holders
    terms, rowptr = _terms(src, value, dense), src.storage.rowptr()
    best, holders = segment_max_csr(terms, rowptr) if largest else segment_min_csr(terms, rowptr)
    return _like(other, best), holders


def spmm_min(src: SparseTensor, other: Tensor) -> Tuple[Tensor, Tensor]:
    best, holders = _extremes(src, other, False)
    return best, _like(other, holders.long())


def spmm_max(src: SparseTensor, other: Tensor) -> Tuple[Tensor, Tensor]:
    best, holders = _extremes(src, other, True)
    return best, _like(other, holders.long())


@method()
def spmm(src: SparseTensor, other: Tensor, reduce: str = "sum") -> Tensor:
    reduce = _checks.reduction(reduce)
    if reduce in ["min", "max"]:
        return _extremes(src, other, reduce == "max")[0]
    return spmm_mean(src, other) if reduce == "mean" else spmm_sum(src, other)


def _torch_factor(matrix: SparseTensor, dtype: torch.dtype) -> Tensor:
    """torch multiplies sparse matrices of float32 and float64, on the CPU and on CUDA."""
    if not matrix.is_cuda():
        matrix = matrix.cpu()
        # These may have been trusted so far, and torch's kernel trusts them too.
        _checks.extent("row", matrix.storage.row(), matrix.sparse_size(0), False)
        _checks.extent("col", matrix.storage.col(), matrix.sparse_size(1), False)
    narrow = dtype in [torch.float16, torch.bfloat16, torch.float32]
    wide = torch.float32 if narrow else torch.float64
    return matrix.type(wide, False).to_torch_sparse_coo_tensor(wide).coalesce()


def _entries(matrix: SparseTensor, like: Tensor) -> Tuple[Tensor, Tensor]:
    row, col, value = matrix.coo()
    value = torch.ones_like(row) if value is None else value
    return torch.stack([row, col]).to(like.device), value.to(like.device, like.dtype)


def spspmm_sum(src: SparseTensor, other: SparseTensor) -> SparseTensor:
    if src.sizes() + other.sizes() != [src.size(0), other.size(0), other.size(0), other.size(1)]:
        problem = f"src has the sizes {src.sizes()} and other {other.sizes()}"
        if not torch.jit.is_scripting():
            remedy = "Match the inner sizes, and give each entry one number"
            _SITE.refuse(problem, remedy, kind="wrong shape", value=other.sizes())
        raise ValueError(problem)
    if not torch.jit.is_scripting():
        _checks.check_device(_SITE, "other", other.storage.col(), src.storage.col())
    dtype = src.dtype() if src.has_value() else other.dtype()
    if src.has_value() and other.has_value():
        dtype = torch.promote_types(dtype, other.dtype())
    product = torch.sparse.mm(_torch_factor(src, dtype), _torch_factor(other, dtype)).coalesce()
    ids, values = product.indices(), product.values()
    if not torch.jit.is_scripting():  # noqa: SIM102, since TorchScript skips only a bare test
        if product.requires_grad:
            values = values_of(product, _entries(src, product), _entries(other, product))
    value = values.to(dtype) if src.has_value() or other.has_value() else None
    storage = of_entries(ids[0], ids[1], value, (src.size(0), other.size(1)), False)
    return around(storage.to_device(src.device(), False))


@method()
def spspmm(src: SparseTensor, other: SparseTensor, reduce: str = "sum") -> SparseTensor:
    if _checks.reduction(reduce) != "sum":
        raise NotImplementedError("Two sparse matrices are only multiplied with reduce='sum'")
    return spspmm_sum(src, other)


spmm_add = spmm_sum
spspmm_add = spspmm_sum


def _by_dense(src: SparseTensor, other: Tensor, reduce: str) -> Tensor:  # type: ignore[empty-body]
    pass


def _by_sparse(src: SparseTensor, other: SparseTensor, reduce: str) -> SparseTensor:  # type: ignore[empty-body]
    pass


@method("__matmul__")
def matmul(src: SparseTensor, other: Any, reduce: str = "sum") -> Any:
    """`reduce` combines the terms of each product: sum, mean, min or max."""
    if isinstance(other, Tensor):
        return spmm(src, other, reduce)
    if isinstance(other, SparseTensor):
        return spspmm(src, other, reduce)
    raise ValueError("other has to be a Tensor or a SparseTensor")


# TorchScript finds a function's overloads by its name, which the copy in the stand-in has to keep.
for _function in (_by_dense, _by_sparse, matmul):
    vars(_function)["_jit_override_qualname"] = "__torch__.gnnguard.sparse_matmul"
torch.jit._overload(_by_dense)
torch.jit._overload(_by_sparse)
