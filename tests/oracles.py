"""Brute force in float64, and random inputs to compare it on."""

import numpy
import torch


def distances(queries, points, query_batch=None, point_batch=None):
    """Squared distances, infinite between different graphs."""
    queries, points = (t.cpu().double().numpy() for t in (queries, points))
    result = numpy.zeros((len(queries), len(points)))
    for dim in range(points.shape[1]):
        result += (queries[:, dim, None] - points[None, :, dim]) ** 2
    if query_batch is not None:
        result[query_batch.cpu().numpy()[:, None] != point_batch.cpu().numpy()] = numpy.inf
    return result


def random_clouds(seed, device="cpu"):
    """x, y and their batches: ties, offsets, strides, narrow dtypes and empty graphs included."""
    rng = numpy.random.RandomState(seed)
    dims, graphs = rng.choice([1, 2, 3, 5, 17]), rng.randint(1, 5)
    dtype = [torch.float32, torch.float64, torch.float16, torch.bfloat16][seed % 4]
    offset = rng.choice([0, 1000]) if seed % 4 < 2 else 0
    sides = []
    for _ in range(2):
        batch = numpy.repeat(numpy.arange(graphs) * 3, rng.choice([0, 1, 7, 30, 90], graphs))
        values = rng.rand(len(batch), dims + 1)
        values = numpy.round(values * 3) if seed % 3 == 0 else values
        dtype = torch.float32 if dtype == torch.float64 and str(device)[:3] == "mps" else dtype
        points = torch.tensor(values + offset).to(device, dtype)[:, :dims]
        sides.append((points, torch.tensor(batch, device=device)))
    return sides[0][0], sides[1][0], sides[0][1], sides[1][1]
