"""torch_cluster.nearest, which PyG calls up to 2.7."""

from ...core.patch import Patch
from ..nearest_point import expect_exact, replacement

PATCH = Patch(__name__)
PATCH.wraps("torch_cluster:nearest")(replacement(PATCH.site("nearest")))


def reproduce() -> None:
    from torch_cluster import nearest

    expect_exact(nearest)
