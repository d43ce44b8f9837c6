"""torch_geometric.nn.nearest, with or without a compiled extension behind it."""

from ...core.patch import Patch
from ..nearest_point import expect_exact, replacement

PATCH = Patch(__name__)
PATCH.wraps("torch_geometric.nn:nearest")(replacement(PATCH.site("nearest")))


def reproduce() -> None:
    from torch_geometric.nn import nearest

    expect_exact(nearest)
