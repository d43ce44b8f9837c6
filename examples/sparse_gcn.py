"""Find communities with a GCN on a SparseTensor. On bare PyG this needs torch_sparse compiled."""

import gnnguard  # noqa: F401

# isort: split
import torch
from torch_geometric.nn import GCN
from torch_geometric.utils import stochastic_blockmodel_graph
from torch_sparse import SparseTensor

if __name__ == "__main__":
    torch.manual_seed(0)
    edges = stochastic_blockmodel_graph([500] * 4, 0.03 * torch.eye(4) + 0.001)
    labels = torch.arange(2000) // 500
    x = torch.eye(4)[labels] + torch.randn(2000, 4)
    train, test = torch.randperm(2000).split(1000)

    adj = SparseTensor.from_edge_index(edges, sparse_sizes=(2000, 2000)).to_symmetric().set_diag()
    scale = adj.sum(dim=1).rsqrt()
    adj = scale.view(-1, 1) * adj * scale.view(1, -1)

    model = GCN(4, 32, num_layers=2, out_channels=4, normalize=False)
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    for _ in range(40):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(x, adj)[train], labels[train]).backward()
        optimizer.step()
    print(f"accuracy {(model(x, adj).argmax(1) == labels)[test].float().mean():.2f}")
