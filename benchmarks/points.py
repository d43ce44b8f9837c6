"""Point-cloud ops beside their fastest peers. Stack: torch2.7."""

from functools import partial

import fpsample
import torch
import torch_cluster
from pykdtree.kdtree import KDTree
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


def against_torch_cluster(title, name, *arguments, **more):
    rivals = {"gnnguard": ops, "torch_cluster": torch_cluster}
    compare(
        title,
        {**{who: partial(getattr(lib, name), *arguments) for who, lib in rivals.items()}, **more},
    )


def fps_batched(device):
    against_torch_cluster("fps, 32 x 1,024, ratio 0.5", "fps", *clouds(32, 1024, device), 0.5)


def fps_large(device):
    x = torch.rand(100_000, 3, device=device)
    array = x.cpu().numpy()
    peers = {
        f"fpsample h={h}": partial(fpsample.bucket_fps_kdline_sampling, array, 10_000, h)
        for h in (7, 9)
    }
    peers["fpsample kdtree"] = partial(fpsample.bucket_fps_kdtree_sampling, array, 10_000)
    compare("fps, 100,000 -> 10,000", {"gnnguard": lambda: ops.fps(x, ratio=0.1), **peers})


def knn_batched(device):
    x, batch = clouds(32, 1024, device)
    each = arrays(x, 32)
    trees = {"cKDTree": lambda: [cKDTree(a).query(a, 20) for a in each]}
    against_torch_cluster("knn, 32 x 1,024 in 3-D, k = 20", "knn", x, x, 20, batch, batch, **trees)


def knn_wide(device):
    x, batch = clouds(32, 1024, device, 64)
    against_torch_cluster("knn, 32 x 1,024 in 64-D, k = 20", "knn", x, x, 20, batch, batch)


def radius_batched(device):
    x, batch = clouds(32, 1024, device)
    against_torch_cluster(
        "radius, 32 x 1,024, r = 0.2, cap 64", "radius", x, x, 0.2, batch, batch, 64
    )


def radius_crowded(device):
    """All points are in range, so the output is 32 edges per point."""
    for count in (20_000, 200_000):
        x = torch.rand(count, 3, device=device)
        rivals = {"gnnguard": lambda x=x: ops.radius_graph(x, 2.0)}
        if count == 20_000:  # its time grows with the square
            rivals["torch_cluster"] = lambda x=x: torch_cluster.radius_graph(x, 2.0)
        compare(f"radius_graph, {count:,} points in range", rivals)


def knn_large(device):
    x = torch.rand(1_000_000, 3, device=device)
    array = x.cpu().numpy()
    compare(
        "knn, 1,000,000, k = 16",
        {
            "gnnguard": lambda: ops.knn(x, x, 16),
            "cKDTree": lambda: cKDTree(array).query(array, 16, workers=THREADS),
            "pykdtree": lambda: KDTree(array).query(array, 16),
        },
    )


if __name__ == "__main__":
    main(
        [
            nearest_batched,
            nearest_large,
            fps_batched,
            fps_large,
            knn_batched,
            knn_wide,
            radius_batched,
            radius_crowded,
            knn_large,
        ]
    )
