"""The ops under `torch.ops.pyg` have pyg-lib's defaults and names."""

import pytest
from support import require

torch = require("torch", "2.2")
from gnnguard.standins import pyg_lib  # noqa: E402

X = torch.tensor([[0.0], [0.5], [2.0], [2.25]])
PTR = torch.tensor([0, 4])


@pytest.mark.parametrize(
    "call,expected",
    [
        (lambda: pyg_lib.knn(X, X[:2]), [[0, 1], [0, 1]]),
        (lambda: pyg_lib.knn(X, X[:1], k=2), [[0, 0], [0, 1]]),
        (lambda: pyg_lib.radius(X, X[:1]), [[0, 0], [0, 1]]),
        (lambda: pyg_lib.radius(X, X, ignore_same_index=True), [[0, 1, 2, 3], [1, 0, 3, 2]]),
        (lambda: pyg_lib.radius(X, X, skip_self=True), [[0, 1, 2, 3], [1, 0, 3, 2]]),
        (lambda: pyg_lib.nearest(X, X[1:3]), [0, 0, 1, 1]),
        (lambda: pyg_lib.fps(X, PTR, random_start=False), [0, 3]),
        (lambda: pyg_lib.fps(X[:1], PTR.clamp(max=1)), [0]),
        (lambda: pyg_lib.grid_cluster(X, X[2]), [0, 0, 1, 1]),
        (lambda: pyg_lib.graclus_cluster(torch.arange(3), torch.tensor([1, 0])), [0, 0]),
    ],
)
def test_defaults(call, expected):
    assert call().tolist() == expected
