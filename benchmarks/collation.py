"""Batches of small graphs, bare and with the default patches. Stack: pip."""

from functools import partial

import torch
from timing import main, overhead
from torch_geometric.data import Batch, Data, HeteroData
from torch_geometric.loader import DataLoader

SECONDS = 4


class OwnIncrements(Data):
    """Left to upstream, so only the guards' cost shows."""

    def __inc__(self, key, value, *args, **kwargs):
        return super().__inc__(key, value, *args, **kwargs)


def graph(nodes=25, edges=50, kind=Data):
    return kind(
        x=torch.rand(nodes, 8),
        edge_index=torch.randint(nodes, (2, edges)),
        edge_attr=torch.rand(edges, 4),
        y=torch.rand(1),
    )


def typed_graph():
    data = HeteroData(a={"x": torch.rand(25, 8)}, b={"x": torch.rand(25, 8)})
    data["a", "to", "b"].edge_index = torch.randint(25, (2, 50))
    return data


def batches(device):
    for name, make, counts in (
        ("graphs of 25 nodes", graph, (2, 32, 128, 1024)),
        ("graphs with types", typed_graph, (2, 128)),
        ("graphs with their own __inc__", partial(graph, kind=OwnIncrements), (2, 128)),
        ("graphs of 2,000 edges", partial(graph, 500, 2000), (32,)),
        ("graphs of 20,000 edges", partial(graph, 5000, 20000), (8,)),
    ):
        for count in counts:
            graphs = [make() for _ in range(count)]
            overhead(f"{count} {name}", partial(Batch.from_data_list, graphs), SECONDS)


def loader(device):
    graphs = [graph() for _ in range(4096)]
    for workers in (0, 1):
        epoch = DataLoader(graphs, 128, shuffle=True, num_workers=workers)
        overhead(f"4,096 graphs by 128, {workers} workers", partial(list, epoch), 2 * SECONDS)


if __name__ == "__main__":
    main([batches, loader])
