"""What GraphBolt looks for under torch.ops.graphbolt."""

from __future__ import annotations

import functools
from typing import Any

import numpy
import torch
from torch import Tensor

from ...core import stored
from ...core.site import Site
from ...graph.sampling.edges import gather, in_edges, relabel
from ...guards import values
from ...guards.indices import check_ids
from ...tensors import as_array, expand, offsets_of, repeat
from . import sampling, shared_memory
from .futures import as_future
from .graph import Graph
from .left_out import left_out


def unique_and_compact(
    sources: Tensor, targets: Tensor, unique_targets: Tensor
) -> tuple[Tensor, ...]:
    """Number the ids by first appearance, `unique_targets` first."""
    ids = torch.cat([unique_targets, sources, targets])
    numbers, firsts = relabel(ids[:0], ids)
    if len(targets) > 0 and firsts[-1] >= len(ids) - len(targets):
        problem = f"the target {int(ids[firsts[-1]])} is not among the unique targets"
        Site("unique_and_compact").refuse(
            problem, "List every target there", kind="id out of range", value=int(ids[firsts[-1]])
        )
    _, *compacted = numbers.to(ids.dtype).split([len(unique_targets), len(sources), len(targets)])
    return (gather(ids, firsts), *compacted)


def unique_and_compact_batched(*lists: list[Tensor]) -> list[tuple[Tensor, ...]]:
    return [unique_and_compact(*arguments) for arguments in zip(*lists)]


def index_select(source: Tensor, index: Tensor) -> Tensor:
    rows = index.to(source.device, torch.long)
    if rows.numel() > 0 and rows.device.type == "cpu" and not values.within(rows, len(source)):
        return source[rows].to(index.device)  # counts from the end, or raises an IndexError
    picked = source.index_select(0, rows.reshape(-1)).view(*index.shape, *source.shape[1:])
    return picked.to(index.device) if source.device.type == "cpu" else picked


def scatter(target: Tensor, index: Tensor, rows: Tensor) -> Tensor:
    check_ids(Site("scatter_async"), "index", index, len(target), "rows")
    return target.index_copy_(0, index.long(), rows.clone())  # they may overlap


def is_not_in_index(elements: Tensor, test_elements: Tensor) -> Tensor:
    return torch.isin(elements, test_elements, invert=True).nonzero()[:, 0]


def index_select_csc(
    indptr: Tensor, column: Tensor, nodes: Tensor, size: Any
) -> tuple[Tensor, Tensor]:
    check_ids(Site("index_select_csc"), "nodes", nodes, len(indptr) - 1)
    first, last = in_edges(indptr, nodes)
    selected = column[expand(first, last - first)[1]]
    return offsets_of(last - first).to(nodes.device, indptr.dtype), selected.to(nodes.device)


def expand_indptr(indptr: Tensor, dtype: torch.dtype, ids: Tensor | None, size: Any) -> Tensor:
    ids = torch.arange(len(indptr) - 1, device=indptr.device) if ids is None else ids
    return repeat(ids.to(dtype), indptr.diff().long())


def indptr_edge_ids(indptr: Tensor, dtype: torch.dtype, first: Tensor | None, size: Any) -> Tensor:
    counts = indptr.diff().long()
    return expand(counts * 0 if first is None else first[: len(counts)].long(), counts)[1].to(dtype)


@stored.public
class OnDiskArray:
    def __init__(self, path: str, *layout: Any) -> None:
        self._path = path

    def index_select(self, index: Tensor) -> Tensor:
        rows = numpy.load(self._path, mmap_mode="r")
        check_ids(Site("DiskBasedFeature.read"), "ids", index, len(rows), "rows")
        return torch.from_numpy(numpy.ascontiguousarray(rows[as_array(index)]))


def _ignored(setting: int) -> None:
    """A tuning knob of the native library's own threads."""


_LEFT_OUT = {
    "GPUCachedFeature": ["gpu_cache"],
    "the GPU graph cache": ["gpu_graph_cache"],
    "CPUCachedFeature": [
        "feature_cache",
        *(f"{p}_cache_policy" for p in ("clock", "lru", "s3_fifo", "sieve")),
    ],
    "overlap_graph_fetch": ["index_select_csc_batched_async"],
}
OPS: dict[str, Any] = {
    "fused_csc_sampling_graph": Graph,
    "load_from_shared_memory": lambda name: Graph(**shared_memory.load(name)),
    "unique_and_compact": unique_and_compact,
    "unique_and_compact_batched": unique_and_compact_batched,
    "index_select": index_select,
    "index_select_csc": index_select_csc,
    "expand_indptr": expand_indptr,
    "indptr_edge_ids": indptr_edge_ids,
    "isin": torch.isin,
    **{
        f"{op.__name__}_async": as_future(op)
        for op in (index_select, is_not_in_index, scatter, unique_and_compact_batched)
    },
    "ondisk_npy_array": OnDiskArray,
    "detect_io_uring": lambda: False,
    "set_seed": sampling.set_seed,
    **dict.fromkeys(["set_max_uva_threads", "set_num_io_uring_threads", "set_worker_id"], _ignored),
    **{
        op: functools.partial(left_out, feature) for feature, ops in _LEFT_OUT.items() for op in ops
    },
}
