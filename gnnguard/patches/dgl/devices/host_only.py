"""Functions that DGL allows only on the CPU. Their arguments go there, and their results back."""

from __future__ import annotations

from typing import Any, Callable

import dgl
import torch
from torch import Tensor

from .contexts import CPU, is_logical

TARGETS = (
    "dgl:to_simple",  # and so to_bidirected
    "dgl:to_networkx",
    "dgl.sampling:select_topk",
    "dgl.sampling:node2vec_random_walk",
    "dgl.sampling:pack_traces",
)
TARGETS_OF_2_0 = ("dgl.sampling:sample_neighbors_fused",)


def _moved(value: Any, device: torch.device) -> Any:
    if isinstance(value, (Tensor, dgl.DGLGraph)):
        return value.to(device)
    if type(value) is dict:
        return {key: _moved(each, device) for key, each in value.items()}
    return tuple(_moved(each, device) for each in value) if type(value) is tuple else value


def through_the_host(call: Callable[..., Any], **arguments: Any) -> Any:
    first = next(iter(arguments.values()))
    device = first.device if isinstance(first, (Tensor, dgl.DGLGraph)) else CPU
    if not is_logical(device):
        return call(**arguments)
    given = _moved(arguments, CPU)
    if "mapping" in arguments:  # which the fused sampler fills in place
        given["mapping"] = arguments["mapping"]
    result = call(**given)
    return _moved(result, arguments.get("output_device") or device)
