"""Point-cloud ops beside their fastest peers. Stack: torch2.7."""

import torch
import torch_cluster
from scipy.spatial import cKDTree
from timing import THREADS, compare, main

import gnnguard
from gnnguard import ops

gnnguard.disable()  # the peers run bare


def clouds(count, size, device, dims=3):
    batch = torch.arange(count, device=device).repeat_interleave(size)
    return torch.rand(count * size, dims, device=device), batch


def arrays(points, count):
    return points.cpu().view(count, -1, points.size(1)).numpy()


def nearest_batched(device):
    (x, batch_x), (y, batch_y) = clouds(32, 1024, device), clouds(32, 256, device)
    each = list(zip(arrays(x, 32), arrays(y, 32)))
    compare(
        "nearest, 32 x 1,024 -> 256",
        {
            "gnnguard": lambda: ops.nearest(x, y, batch_x, batch_y),
            "torch_cluster": lambda: torch_cluster.nearest(x, y, batch_x, batch_y),
            "cKDTree": lambda: [cKDTree(b).query(a, workers=THREADS) for a, b in each],
            "cKDTree on one thread": lambda: [cKDTree(b).query(a) for a, b in each],
        },
    )


def nearest_large(device):
    x, y = torch.rand(200_000, 3, device=device), torch.rand(50_000, 3, device=device)
    a, b = x.cpu().numpy(), y.cpu().numpy()
    compare(
        "nearest, 200,000 -> 50,000",
        {
            "gnnguard": lambda: ops.nearest(x, y),
            "cKDTree": lambda: cKDTree(b).query(a, workers=THREADS),
        },
    )


if __name__ == "__main__":
    main([nearest_batched, nearest_large])
