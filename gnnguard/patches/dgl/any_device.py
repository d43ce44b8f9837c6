"""DGL's CPU build on any device that torch has. Here are the ways in; `devices` has the rest."""

from __future__ import annotations

import functools
import itertools
from typing import Any, Callable

import dgl
import torch
from torch import Tensor

from ...core.patch import Patch
from ...graph.messages.edges import SOURCE, TARGET
from ...tensors import upload
from ..expect import expect
from ._internals import edge_count, index_of
from .devices import batches, boundary, contexts, host_only, mailboxes, pinning, structure
from .devices.arrays import Remote
from .devices.contexts import is_logical
from .devices.placement import device_of_graph, on_host, place_anew

PATCH = Patch(__name__)
PATCH.installs(boundary.arm)
PATCH.wraps(*host_only.TARGETS)(host_only.through_the_host)
PATCH.wraps(*host_only.TARGETS_OF_2_0, since="2.0")(host_only.through_the_host)
_BACKEND = "dgl.backend.pytorch"
_INDEX = "dgl.heterograph_index:HeteroGraphIndex"


def _is_elsewhere(tensor: Tensor) -> bool:
    return not tensor.is_cpu and is_logical(tensor.device)


@PATCH.wraps("dgl.utils:to_dgl_context")
def _context(call: Callable[..., Any], ctx: Any) -> Any:
    device = contexts.usable(ctx)
    if device is None:
        return call(ctx)
    boundary.open_up()
    return contexts.context_of(device)


@PATCH.wraps("dgl:DGLGraph.to")
def _move(call: Callable[..., Any], self: Any, device: Any, **options: Any) -> Any:
    try:
        moved = call(self, device, **options)
    except (dgl.DGLError, KeyError) as error:
        reason = contexts.why_unusable(device)
        if reason is None:
            raise
        # DGL would advise its CUDA build.
        kind = torch.device(device).type
        raise type(error)(f"Device API {kind} is not enabled in torch: {reason}") from None
    if boundary.is_open():
        batches.vouch_for_sizes(moved, [self])
    return moved


@PATCH.wraps(f"{_BACKEND}:zerocopy_from_numpy")
def _from_numpy(call: Callable[..., Tensor], np_array: Any) -> Tensor:
    """DGL gives these to its C library as host memory, whatever torch's default device is."""
    tensor = call(np_array)
    return torch.as_tensor(np_array, device="cpu") if _is_elsewhere(tensor) else tensor


@PATCH.wraps(f"{_BACKEND}:zerocopy_to_dgl_ndarray")
def _array(call: Callable[..., Any], data: Tensor) -> Any:
    if getattr(data, "is_cpu", True) or not is_logical(data.device):
        return call(data)
    boundary.open_up()
    return Remote.of(data)


@PATCH.wraps(f"{_BACKEND}:copy_to")
def _copy(call: Callable[..., Tensor], input: Tensor, ctx: Any, **options: Any) -> Tensor:
    device = torch.device(ctx)
    if not is_logical(device):
        return call(input, ctx, **options)
    if torch.is_inference_mode_enabled():  # a graph keeps this copy, and may be trained on later
        with torch.inference_mode(False):
            return _copy(call, input, ctx, **options)
    if device.type != "cuda":  # where a copy that does not block may outlive its source
        return input.to(device)
    # Features move when they are first read, so that a batch would wait once for each graph.
    if input.is_cpu and input.layout is torch.strided and not input.is_pinned():
        options["non_blocking"] = True
    return call(input, ctx, **options)


@PATCH.wraps(f"{_BACKEND}:segment_mm")
def _segment_mm(call: Callable[..., Tensor], A: Tensor, B: Tensor, seglen_A: Any) -> Tensor:
    if not _is_elsewhere(A):
        return call(A, B, seglen_A)
    # One split, since the gradient of each slice would have the size of A.
    ends = [min(end, len(A)) for end in itertools.accumulate(seglen_A.tolist())]
    parts = A.split([end - start for start, end in zip([0, *ends], [*ends, len(A)])])
    return torch.cat([rows @ matrix for rows, matrix in zip(parts[:-1], B.unbind())])


@PATCH.wraps(f"{_BACKEND}:gather_mm")
def _gather_mm(call: Callable[..., Tensor], A: Tensor, B: Tensor, idx_A: Any, idx_B: Any) -> Tensor:
    if not _is_elsewhere(A):
        return call(A, B, idx_A, idx_B)
    rows, matrices = (t if ids is None else t[ids.long()] for t, ids in ((A, idx_A), (B, idx_B)))
    return torch.einsum("ni,nio->no", rows, matrices)


def _degrees(side: int, call: Callable[..., Any], self: Any, etype: Any, **given: Any) -> Any:
    """Those of all nodes need no check of ids, which would cost a sync."""
    index = index_of(self)
    if device_of_graph(index) is not None and dgl.base.is_all(*given.values()):
        return structure.all_degrees(index, self.get_etype_id(etype), side)
    return call(self, etype=etype, **given)


PATCH.wraps("dgl:DGLGraph.in_degrees")(functools.partial(_degrees, TARGET))
PATCH.wraps("dgl:DGLGraph.out_degrees")(functools.partial(_degrees, SOURCE))


@PATCH.wraps("dgl:batch")
def _batch(call: Callable[..., Any], graphs: Any, **rest: Any) -> Any:
    if not boundary.is_open() or not isinstance(graphs, (list, tuple)):
        return call(graphs, **rest)
    with batches.sizes_in_one_copy(graphs):
        joined = call(graphs, **rest)
    batches.vouch_for_sizes(joined, graphs)
    return joined


@PATCH.wraps("dgl:unbatch")
def _unbatch(call: Callable[..., Any], g: Any, node_split: Any, edge_split: Any) -> Any:
    if not isinstance(g, dgl.DGLGraph) or device_of_graph(index_of(g)) is None or g.is_block:
        return call(g, node_split, edge_split)
    return batches.taken_apart(call, g, node_split, edge_split)


@PATCH.wraps("dgl.core:invoke_udf_reduce")
def _reduce(call: Callable[..., Any], graph: Any, func: Any, msgdata: Any, orig_nid: Any) -> Any:
    if (
        device_of_graph(index_of(graph)) is None
        or len(graph.etypes) > 1
        or not edge_count(graph, 0)
    ):
        return call(graph, func, msgdata, orig_nid=orig_nid)
    return mailboxes.reduced(graph, func, msgdata, orig_nid)


@PATCH.wraps("dgl.dataloading.negative_sampler:GlobalUniform._generate")
def _negatives(call: Callable[..., Any], self: Any, g: Any, eids: Any, **rest: Any) -> Any:
    """With `use_uva`, the seeds are on the device and the graph is not."""
    pair = call(self, g, eids, **rest)
    is_elsewhere = isinstance(eids, Tensor) and _is_elsewhere(eids)
    return tuple(ids.to(eids.device) for ids in pair) if is_elsewhere else pair


def _pins_here() -> bool:
    if not pinning.is_offered():
        return False
    boundary.open_up()
    pinning.announce()
    return True


@PATCH.wraps(f"{_INDEX}.pin_memory_")
@PATCH.wraps(f"{_INDEX}.pin_memory", since="2.0")
def _pin_structure(call: Callable[..., Any], self: Any) -> Any:
    device = device_of_graph(self)
    if device is not None:
        contexts.site("pin_memory_").refuse(
            f"the graph is on {device}",
            "Pin one on the CPU",
            kind="wrong device",
            value=str(device),
        )
    if not _pins_here():
        return call(self)
    return place_anew(self if call.__name__ == "pin_memory_" else on_host(self), contexts.CPU)


@PATCH.wraps("dgl.utils:pin_memory_inplace")
def _pin_tensor(call: Callable[..., Any], tensor: Tensor) -> Any:
    return pinning.Pin(tensor) if tensor.is_cpu and _pins_here() else call(tensor)


@PATCH.wraps("dgl.utils:gather_pinned_tensor_rows")
def _gather_pinned(call: Callable[..., Tensor], tensor: Tensor, rows: Tensor) -> Tensor:
    return pinning.gathered(tensor, rows) if _is_elsewhere(rows) else call(tensor, rows)


@PATCH.wraps("dgl.utils:scatter_pinned_tensor_rows")
def _scatter_pinned(call: Callable[..., None], dest: Tensor, rows: Tensor, source: Tensor) -> None:
    (pinning.scatter if _is_elsewhere(rows) else call)(dest, rows, source)


@PATCH.wraps("dgl.cuda:GPUCache.__init__", since="2.0")
def _gpu_cache(call: Callable[..., None], **arguments: Any) -> None:
    if not contexts.is_cuda_build():
        contexts.refuse_left_out("GPUCache")
    call(**arguments)


@PATCH.wraps(
    *(
        f"dgl.partition:NDArrayPartition.{name}"
        for name in ("map_to_local", "map_to_global", "generate_permutation")
    ),
    since="2.0",
)
def _across_gpus(call: Callable[..., Any], self: Any, idxs: Tensor, **rest: Any) -> Any:
    """The NCCL helpers rest on these. One part, as a NodeEmbedding on one GPU has, is the whole."""
    if not _is_elsewhere(idxs):
        return call(self, idxs, **rest)
    if self.num_parts() > 1:
        contexts.refuse_left_out("NDArrayPartition across GPUs, as the NCCL helpers use it")
    if call.__name__ != "generate_permutation":
        return idxs.clone()
    order = torch.arange(len(idxs), dtype=idxs.dtype, device=idxs.device)
    return order, upload(torch.tensor([len(idxs)], device="cpu"), idxs.device)


def reproduce() -> None:
    """On the one device besides the CPU that every torch has. `gnnguard verify` tries the rest."""
    graph = dgl.graph(([0, 1], [1, 2])).to("meta")
    found = graph.edges()[0].device
    expect(found == graph.device == torch.device("meta"), f"the edges are on {found}")
