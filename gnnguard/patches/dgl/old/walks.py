"""The random walks of dgl.contrib.sampling."""

from __future__ import annotations

from typing import Any

import dgl
import torch
from torch import Tensor


def _walk(g: Any, seeds: Any, count: int, hops: int) -> Tensor:
    """`count` walks from each seed, which they include."""
    seeds = dgl.utils.prepare_tensor(g, seeds, "seeds")
    walks = dgl.sampling.random_walk(g, seeds.repeat_interleave(count), length=hops)[0]
    return walks.view(len(seeds), count, hops + 1)


def random_walk(g: Any, seeds: Any, num_traces: int, num_hops: int) -> Tensor:
    return _walk(g, seeds, num_traces, num_hops)


def random_walk_with_restart(
    g: Any, seeds: Any, restart_prob: float, max_nodes_per_seed: int
) -> list[list[Tensor]]:
    """For each seed its walks, without it, until they have that many nodes together."""
    traces = []
    for seed in dgl.utils.prepare_tensor(g, seeds, "seeds").tolist():
        lengths = torch.ones(max_nodes_per_seed)
        if restart_prob < 1:
            lengths.geometric_(restart_prob)
        hops = lengths[lengths.cumsum(0) - lengths < max_nodes_per_seed].long().tolist()
        walks = _walk(g, [seed], len(hops), max(hops))[0, :, 1:]
        cut = (walk[:length] for walk, length in zip(walks, hops))
        traces.append([walk[walk >= 0] for walk in cut])
    return traces
