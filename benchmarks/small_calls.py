"""Calls so small that the guards' own Python shows. Stack: torch2.3, which has every native op."""

import dgl
import torch
import torch_cluster
from timing import main, overhead
from torch_geometric import nn
from torch_geometric.data import Batch, Data

SECONDS = 8


def edge_conv(device):
    x, edges = torch.rand(20, 8, device=device), torch.empty(2, 0, dtype=torch.long, device=device)
    layers = torch.nn.Linear(16, 32), torch.nn.BatchNorm1d(32), torch.nn.ReLU()
    for name, network in (("a linear map", layers[0]), ("an MLP", torch.nn.Sequential(*layers))):
        conv = nn.EdgeConv(network).to(device)
        overhead(f"EdgeConv without edges, {name}", lambda conv=conv: conv(x, edges), SECONDS)


def knn(device):
    x, batch = torch.rand(20, 3, device=device), torch.arange(20, device=device) // 10
    y = x[:10] + 1
    overhead("knn, 10 among 20 points", lambda: torch_cluster.knn(x, y, 3), SECONDS)
    overhead("knn, 2 clouds of 10", lambda: torch_cluster.knn(x, x, 3, batch, batch), SECONDS)
    overhead("knn_graph, 20 points", lambda: nn.knn_graph(x, 3), SECONDS)
    overhead("knn_graph, 2 clouds of 10", lambda: nn.knn_graph(x, 3, batch), SECONDS)


def collation(device):
    for count in (2, 128):
        graphs = [
            Data(x=torch.rand(20, 8), edge_index=torch.randint(20, (2, 40)).int())
            for _ in range(count)
        ]
        overhead(
            f"Collating {count} int32 graphs",
            lambda graphs=graphs: Batch.from_data_list(graphs),
            SECONDS,
        )


def heterogeneous_maximum(device):
    relations = [(source, f"{source}{target}", target) for source in "abc" for target in "ab"]
    edges = {relation: tuple(torch.randint(20, (2, 40))) for relation in relations}
    graph = dgl.heterograph(edges, dict.fromkeys("abc", 20), device=device)
    graph.ndata["x"] = {name: torch.rand(20, 8, device=device) for name in "abc"}
    step = dgl.function.copy_u("x", "m"), dgl.function.max("m", "y")
    steps = dict.fromkeys(relations, step)
    overhead("update_all with max, 6 relations", lambda: graph.update_all(*step), SECONDS)
    overhead("multi_update_all with max", lambda: graph.multi_update_all(steps, "max"), SECONDS)


if __name__ == "__main__":
    main([edge_conv, knn, collation, heterogeneous_maximum])
