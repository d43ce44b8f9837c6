"""The explainer of torch_geometric.nn, on the deprecated class that PyG keeps for it."""

from __future__ import annotations

from typing import Any

from torch_geometric.explain.algorithm.gnn_explainer import GNNExplainer_

from ..old_names import TABLE


class GNNExplainer(GNNExplainer_):
    def __init__(
        self,
        model: Any,
        epochs: int = 100,
        lr: float = 0.01,
        num_hops: int | None = None,
        *args: Any,
        log: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(model, epochs, lr, *args, **kwargs)

    def visualize_subgraph(self, *args: Any, **kwargs: Any) -> None:
        TABLE.refuse("torch_geometric.nn:GNNExplainer.visualize_subgraph")
