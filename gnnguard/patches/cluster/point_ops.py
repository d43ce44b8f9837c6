"""torch_cluster's knn, radius and fps."""

from __future__ import annotations

import torch
import torch_cluster

from ...core.ledger import Ledger
from ...core.patch import Patch
from ..expect import expect
from ..point_searches import NEIGHBOUR_SEARCHES, farthest_points, neighbour_search
from ..script_functions import unscript

PATCH = Patch(__name__)


@PATCH.installs
def _install(ledger: Ledger) -> None:
    for name in NEIGHBOUR_SEARCHES:
        unscript(ledger, torch_cluster, name)


for _name in NEIGHBOUR_SEARCHES:
    PATCH.wraps(f"torch_cluster:{_name}")(neighbour_search(PATCH.site(_name), lambda: True))
PATCH.wraps("torch_cluster:fps")(farthest_points(PATCH.site("fps"), lambda: True))


def reproduce() -> None:
    degrees = torch_cluster.knn_graph(torch.zeros(7, 3), 2)[1].bincount().tolist()
    expect(degrees == [2] * 7, f"k is 2, and the neighbour counts are {degrees}")
