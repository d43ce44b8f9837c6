"""Find communities with GraphSAGE on sampled mini-batches. On bare PyG this needs an extension."""

import torch
from torch_geometric.data import Data
from torch_geometric.loader import NeighborLoader
from torch_geometric.nn import GraphSAGE
from torch_geometric.utils import stochastic_blockmodel_graph

import gnnguard  # noqa: F401

if __name__ == "__main__":
    torch.manual_seed(0)
    edges = stochastic_blockmodel_graph([500] * 4, 0.03 * torch.eye(4) + 0.001)
    labels = torch.arange(2000) // 500
    data = Data(x=torch.eye(4)[labels] + torch.randn(2000, 4), y=labels, edge_index=edges)
    train, test = torch.randperm(2000).split(1000)

    model = GraphSAGE(4, 32, num_layers=2, out_channels=4)
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    loader = NeighborLoader(data, [10, 10], train, batch_size=128, shuffle=True)
    for _ in range(5):
        for batch in loader:
            optimizer.zero_grad()
            scores = model(batch.x, batch.edge_index)[: batch.batch_size]
            torch.nn.functional.cross_entropy(scores, batch.y[: batch.batch_size]).backward()
            optimizer.step()
    print(f"accuracy {(model(data.x, edges).argmax(1) == labels)[test].float().mean():.2f}")
