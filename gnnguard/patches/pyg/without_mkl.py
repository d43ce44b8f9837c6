"""GraphUNet and ASAPooling multiply two CSR matrices, which on the CPU takes MKL."""

from __future__ import annotations

import sys
from typing import Any, Callable

import torch
from torch.overrides import TorchFunctionMode
from torch_geometric import typing

from ...core.ledger import Ledger
from ...core.patch import Patch
from ...guards.mode import eager
from ..expect import expect

PATCH = Patch(__name__)
_MAY_FAIL = sys.platform == "win32" or not torch.backends.mkl.is_available()


class _ProductsInCoo(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        try:
            return func(*args, **(kwargs or {}))
        except RuntimeError as error:
            if "MKL" not in str(error) or "matmul" not in func.__name__:
                raise
        PATCH.site("matmul").stepped_in("this torch has no MKL")
        return torch.sparse.mm(*(factor.to_sparse_coo() for factor in args)).to_sparse_csr()


@PATCH.installs
def _install(ledger: Ledger) -> None:
    """Elsewhere PyG has its own way round, but reads the flag from a text that some builds lack."""
    if _MAY_FAIL and hasattr(typing, "NO_MKL"):
        ledger.set(typing, "NO_MKL", True)


@PATCH.wraps("torch_geometric.nn:GraphUNet.augment_adj", "torch_geometric.nn:ASAPooling.forward")
def _multiplies(call: Callable[..., Any], **arguments: Any) -> Any:
    if not (_MAY_FAIL and eager()):
        return call(**arguments)
    with _ProductsInCoo():
        return call(**arguments)


def reproduce() -> None:
    from torch_geometric.nn import GraphUNet

    path = torch.tensor([[0, 1], [1, 2]])
    edges, _ = GraphUNet(1, 1, 1, depth=1).augment_adj(path, torch.ones(2), 3)
    found = sorted(edges.t().tolist())
    expect(found == [[0, 1], [0, 2], [1, 2]], f"not the edges of up to two hops: {found}")
