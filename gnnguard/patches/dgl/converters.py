"""DGL's converters with SciPy's sparse arrays and NumPy 2."""

from __future__ import annotations

from typing import Any, Callable

import dgl
import numpy
import scipy.sparse

from ...core.ledger import with_globals
from ...core.patch import Patch
from ..expect import expect

PATCH = Patch(__name__)
_SITE = PATCH.site("from_scipy")


@PATCH.wraps("dgl.utils:graphdata2tensors")
def _graph_data(call: Callable[..., Any], data: Any, **rest: Any) -> Any:
    if scipy.sparse.issparse(data) and not isinstance(data, scipy.sparse.spmatrix):
        _SITE.stepped_in()
        data = getattr(scipy.sparse, f"{data.format}_matrix")(data)
    return call(data, **rest)


@PATCH.wraps(
    "dgl.utils.data:networkx2tensor", "dgl.utils.data:networkxbipartite2tensors", rebinds=["int"]
)
def _edge_ids(call: Callable[..., Any], **arguments: Any) -> Any:
    # NumPy 2.4 refuses int() of an array with one element, such as an edge's id.
    def whole(value: Any) -> int:
        return int(value.item() if isinstance(value, numpy.ndarray) else value)

    return with_globals(call, int=whole)(**arguments)


def reproduce() -> None:
    matrix = getattr(scipy.sparse, "csr_array", scipy.sparse.csr_matrix)(numpy.eye(3))
    expect(dgl.from_scipy(matrix).number_of_edges() == 3, "edges are missing")
