"""GraphUNet squares a CSR matrix, which on the CPU only a torch with MKL can do."""

from __future__ import annotations

from typing import Any, Callable

import torch
from torch import Tensor
from torch_geometric.utils import to_torch_coo_tensor

from ...core.ledger import with_globals
from ...core.patch import Patch
from ..expect import expect

PATCH = Patch(__name__)


@PATCH.wraps("torch_geometric.nn:GraphUNet.augment_adj", rebinds=["to_torch_csr_tensor"])
def _two_hops(call: Callable[..., tuple[Tensor, Tensor]], **arguments: Any) -> Any:
    try:
        return call(**arguments)
    except RuntimeError as error:
        if "MKL" not in str(error):
            raise
    PATCH.site("GraphUNet").stepped_in("this torch has no MKL")
    return with_globals(call, to_torch_csr_tensor=to_torch_coo_tensor)(**arguments)


def reproduce() -> None:
    from torch_geometric.nn import GraphUNet

    path = torch.tensor([[0, 1], [1, 2]])
    edges, _ = GraphUNet(1, 1, 1, depth=1).augment_adj(path, torch.ones(2), 3)
    found = sorted(edges.t().tolist())
    expect(found == [[0, 1], [0, 2], [1, 2]], f"not the edges of up to two hops: {found}")
