"""Tell spheres from cubes with a DGCNN. On bare PyG 2.8 this needs pyg-lib."""

import torch
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader
from torch_geometric.nn import MLP, DynamicEdgeConv, global_max_pool

import gnnguard  # noqa: F401


def shape(is_cube):
    points = torch.randn(96, 3)
    lengths = points.abs().amax(1, keepdim=True) if is_cube else points.norm(dim=1, keepdim=True)
    return Data(pos=points / lengths * (0.6 + 0.8 * torch.rand(1)), y=is_cube)


class DGCNN(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first = DynamicEdgeConv(MLP([6, 32, 32]), k=8)
        self.second = DynamicEdgeConv(MLP([64, 32]), k=8)
        self.head = MLP([32, 32, 2])

    def forward(self, clouds):
        features = self.second(self.first(clouds.pos, clouds.batch), clouds.batch)
        return self.head(global_max_pool(features, clouds.batch))


if __name__ == "__main__":
    torch.manual_seed(0)
    shapes, model = [shape(i % 2) for i in range(400)], DGCNN()
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    for _ in range(6):
        for clouds in DataLoader(shapes[:320], 32, shuffle=True):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(clouds), clouds.y).backward()
            optimizer.step()
    (unseen,) = DataLoader(shapes[320:], 80)
    print(f"accuracy {(model.eval()(unseen).argmax(1) == unseen.y).float().mean():.2f}")
