"""With pyg-lib, PyG sorts ids by an op that takes no row of a transposed `edge_index`."""

from __future__ import annotations

from typing import Any, Callable

import torch
import torch_geometric
from torch import Tensor

from ...core.ledger import Ledger
from ...core.patch import Patch, upstream_function
from ..expect import expect

PATCH = Patch(__name__)


def _sort(call: Callable[..., Any], inputs: Any, **rest: Any) -> Any:
    return call(inputs.contiguous() if type(inputs) is Tensor else inputs, **rest)


@PATCH.installs
def _install(ledger: Ledger) -> None:
    function = upstream_function(torch_geometric.utils.index_sort)
    if function is not None and torch_geometric.typing.WITH_INDEX_SORT:
        ledger.wrap(function, _sort)


def reproduce() -> None:
    sources = torch.tensor([[2, 0], [0, 1], [1, 2]]).t()[0]
    ordered = torch_geometric.utils.index_sort(sources)[0].tolist()
    expect(ordered == [0, 1, 2], f"the sources are sorted into {ordered}")
