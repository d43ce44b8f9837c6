"""Node2Vec, which calls an extension's random walk directly, past its Python function."""

from __future__ import annotations

from typing import Any, Callable

import torch
from torch import Tensor

from ...core.ledger import View
from ...core.patch import Patch
from ...core.router import route
from ...graph import pointer_ops, walks
from ...guards.indices import check_csr, check_ids
from ...guards.mode import readable
from ..expect import expect
from ..walk_bias import bias_fault

PATCH = Patch(__name__)
_SITE = PATCH.site("Node2Vec")


@PATCH.wraps("torch_geometric.nn:Node2Vec.pos_sample")
def _walks(call: Callable[..., Tensor], self: Any, batch: Tensor) -> Tensor:
    walk = self.random_walk_fn
    provided = walk is pointer_ops.random_walk or walk is pointer_ops.random_walk_with_edges
    if not readable(batch) or not (provided or type(walk).__module__.startswith("torch.")):
        return call(self, batch)
    check_csr(_SITE, self.rowptr, self.col, self.num_nodes)
    check_ids(_SITE, "start", batch, self.num_nodes)
    walks.check_walks(_SITE, batch.reshape(-1), self.walk_length, self.p, self.q)

    def fault() -> str | None:
        if self.walk_length == 0:
            return "upstream divides by zero on an empty walk"
        if "torch_cluster" in str(getattr(walk, "_qualified_op_name", "")):
            return bias_fault(self.p, self.q, batch.is_cuda)
        return None if (self.p, self.q) == (1, 1) else "pyg-lib's walks are uniform only"

    def own() -> Tensor:
        return call(View(self, random_walk_fn=pointer_ops.random_walk), batch)

    return route(_SITE, fault, lambda: call(self, batch), own)


def reproduce() -> None:
    from torch_geometric.nn import Node2Vec

    path = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])
    model = Node2Vec(path, 4, walk_length=3, context_size=3, walks_per_node=1000, q=0.01)
    back = int((model.pos_sample(torch.tensor([0]))[:, 2] == 0).sum())
    expect(back < 50, f"with q = 0.01, {back} of 1000 walks turn back, not about 10")
