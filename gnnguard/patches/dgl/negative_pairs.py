"""`global_uniform_negative_sampling`, which sorts its candidates before it drops the spare ones.

So the nodes with the highest ids are never drawn.
"""

from __future__ import annotations

from typing import Any, Callable

import dgl
import torch
from torch import Tensor

from ...core.ledger import globals_of, with_globals
from ...core.patch import Patch
from ...tensors import upload
from ..expect import expect
from .devices.contexts import has_native_cuda

PATCH = Patch(__name__)
_SITE = PATCH.site("global_uniform_negative_sampling")
# A smaller share of spare candidates hardly shows, and seeded programs keep their pairs.
_HARMLESS_SHARE = 0.02


@PATCH.wraps(
    "dgl.sampling:global_uniform_negative_sampling",
    rebinds=["_calc_redundancy", "_CAPI_DGLGlobalUniformNegativeSampling"],
)
def _sample(call: Callable[..., Any], g: Any, num_samples: Any, etype: Any, **rest: Any) -> Any:
    relation = g.to_canonical_etype(g.etypes[0] if etype is None else etype)
    pairs = g.num_nodes(relation[0]) * g.num_nodes(relation[2])
    edges = g.num_edges(relation)
    if edges >= pairs:  # parallel edges would make a share of free pairs that is negative
        edges = torch.stack(g.edges(etype=relation)).unique(dim=1).size(1) if pairs else 0
    if num_samples == 0 or edges == pairs:
        _SITE.stepped_in("there is nothing to draw")
        return tuple(torch.empty(0, dtype=g.idtype, device=g.device) for _ in range(2))
    theirs = globals_of(call)

    def draw(index: Any, number: int, wanted: Any, *options: Any) -> Any:
        *others, replace, redundancy = options
        native = theirs["_CAPI_DGLGlobalUniformNegativeSampling"]
        drawn = int(wanted * (1 + redundancy))
        if replace or has_native_cuda(g.device) or drawn - wanted <= _HARMLESS_SHARE * drawn:
            return native(index, number, wanted, *options)
        ends = native(index, number, drawn, *others, replace, 0.0)
        sources, targets = map(dgl.backend.from_dgl_nd, ends)
        return [dgl.backend.to_dgl_nd(ids) for ids in _thinned(sources, targets, int(wanted))]

    return with_globals(
        call,
        _calc_redundancy=lambda count, *_: theirs["_calc_redundancy"](count, edges, pairs),
        _CAPI_DGLGlobalUniformNegativeSampling=draw,
    )(g=g, num_samples=num_samples, etype=etype, **rest)


def _thinned(sources: Tensor, targets: Tensor, count: int) -> tuple[Tensor, Tensor]:
    if len(sources) <= count:
        return sources, targets
    _SITE.stepped_in("upstream would drop the highest ids")
    chosen = dgl.random.choice(len(sources), count, replace=False)  # which `dgl.seed` repeats
    kept = upload(chosen.sort()[0], sources.device)
    return sources[kept], targets[kept]


def reproduce() -> None:
    ids = torch.arange(40)
    graph = dgl.graph((ids.repeat(20), ids[::2].repeat_interleave(40)))
    draws = [dgl.sampling.global_uniform_negative_sampling(graph, 10) for _ in range(50)]
    means = [float(torch.cat(ids).float().mean()) for ids in zip(*draws)]
    expect(min(means) > 15, f"the mean of ids from 0 to 39 is {min(means):.1f}")
