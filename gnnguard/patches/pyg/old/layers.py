"""What PyG's layers no longer have or take."""

from __future__ import annotations

import inspect
from typing import Any

import torch
from torch import Tensor, nn
from torch_geometric.nn import ChebConv, MessagePassing
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import scatter

from ....core import stored
from ....core.site import users_frame
from ....core.sources import now_and_next
from ..old_names import TABLE


def _gcn_norm(
    edge_index: Tensor,
    num_nodes: int,
    edge_weight: Tensor | None = None,
    improved: bool = False,
    dtype: torch.dtype | None = None,
    add_self_loops: bool = True,
) -> Any:
    """Degrees were counted at the sources."""
    if edge_weight is None:  # or else today's loops would weigh 1 despite `improved`
        edge_weight = torch.ones(edge_index.size(1), dtype=dtype, device=edge_index.device)
    return gcn_norm(
        edge_index, edge_weight, num_nodes, improved, add_self_loops, "target_to_source"
    )


def _tag_norm(
    edge_index: Tensor, num_nodes: int, edge_weight: Any = None, dtype: torch.dtype | None = None
) -> Any:
    return _gcn_norm(edge_index, num_nodes, edge_weight, False, dtype, False)


def _cheb_norm(
    edge_index: Tensor,
    num_nodes: int,
    edge_weight: Tensor | None,
    normalization: str | None,
    lambda_max: Any,
    dtype: torch.dtype | None = None,
    batch: Tensor | None = None,
) -> Any:
    layer = ChebConv.__new__(ChebConv)  # today's method reads nothing of it
    return layer.__norm__(
        edge_index, num_nodes, edge_weight, normalization, lambda_max, dtype, batch
    )


gcn_weights = staticmethod(_gcn_norm)
tag_weights = staticmethod(_tag_norm)
cheb_weights = staticmethod(_cheb_norm)


class _Transposed:
    """Passes `.data = ...` and `.grad` on to the parameter. On a view they would be lost."""

    def __init__(self, parameter: Tensor) -> None:
        vars(self)["parameter"] = parameter

    @property
    def grad(self) -> Tensor | None:
        grad = vars(self)["parameter"].grad
        return None if grad is None else grad.t()

    def __setattr__(self, name: str, value: Any) -> None:
        is_matrix = name in ("data", "grad") and value is not None
        setattr(vars(self)["parameter"], name, value.t().contiguous() if is_matrix else value)


def _transposed(parameter: Tensor, name: str) -> Any:
    """Otherwise a plain view, since torch makes no Parameter of a subclass of Tensor."""
    steps = now_and_next(users_frame())
    needs_leaf = steps[-1] == ("LOAD_ATTR", "grad") or steps[-1][0] == "STORE_ATTR"
    return (
        _Transposed(parameter) if steps[0] == ("LOAD_ATTR", name) and needs_leaf else parameter.t()
    )


@stored.public
class _AssignedWeight:
    """EvolveGCN and its like read a GCNConv's weight, and then assign the next one."""

    def __call__(self, layer: Any, _: Any) -> None:
        """A hook on the layer itself, since a copy of PyG's Linear loses its hooks."""
        weight = vars(layer).get("weight", layer._parameters.get("weight"))

        def multiply(linear: nn.Module, inputs: Any, output: Tensor) -> Tensor:
            once.remove()
            return inputs[0] @ weight

        if weight is not None:
            once = layer.lin.register_forward_hook(multiply)


def _gcn_weight(self: Any) -> Tensor:
    if not any(isinstance(hook, _AssignedWeight) for hook in self._forward_pre_hooks.values()):
        self.register_forward_pre_hook(_AssignedWeight())
    return _transposed(self.lin.weight, "weight")


gcn_weight = property(_gcn_weight)
root = property(lambda self: _transposed(self.lin.weight, "root") if self.root_weight else None)
user_args = property(lambda self: set(self._user_args))
fused_user_args = property(lambda self: set(self._fused_user_args))


def construct(call: Any, self: Any, *args: Any, **kwargs: Any) -> None:
    """PyG 2.1 to 2.3 dropped the keywords that no layer took."""
    unknown = kwargs.keys() - inspect.signature(MessagePassing.__init__).parameters.keys()
    call(self, *args, **{key: kwargs[key] for key in kwargs.keys() - unknown})
    caution = (
        f"{type(self).__name__} has no argument {' or '.join(sorted(unknown))}, and ignores it"
    )
    TABLE.used("torch_geometric.nn:MessagePassing(...)", caution)


def weighted_sage(
    call: Any, self: Any, x: Any, edge_index: Tensor, size: Any = None, *, edge_weight: Any
) -> Tensor:
    if edge_weight is None:
        return call(self, x, edge_index, size)

    def weigh(layer: Any, inputs: Any, messages: Tensor) -> Tensor:
        return messages * edge_weight.view(-1, 1)

    with self.register_message_forward_hook(weigh):
        return call(self, x, edge_index, size)


def normalised_rgcn(
    call: Any, self: Any, x: Any, edge_index: Tensor, edge_type: Tensor, edge_norm: Any, **rest: Any
) -> Tensor:
    """With `edge_norm`, messages were scaled by it and summed."""
    if edge_norm is None:
        return call(self, x, edge_index, edge_type, **rest)
    out = call(self, x, edge_index[:, :0], edge_type[:0], **rest)  # the root's term and the bias
    weight = self.weight
    if self.num_bases is not None:
        weight = torch.einsum("rb,bio->rio", self.comp, weight)
    sources, targets = edge_index
    for relation, matrix in enumerate(weight):
        mine = edge_type == relation
        messages = matrix[sources[mine]] if x is None else x[sources[mine]] @ matrix
        out = out + scatter(messages * edge_norm[mine, None], targets[mine], 0, len(out))
    return out


def triplets(self: Any, edge_index: Tensor, num_nodes: int) -> Any:
    from torch_geometric.nn.models import dimenet

    return dimenet.triplets(edge_index, num_nodes)


def split_edges(self: Any, data: Any, val_ratio: float = 0.05, test_ratio: float = 0.1) -> Any:
    from torch_geometric.utils import train_test_split_edges

    return train_test_split_edges(data, val_ratio, test_ratio)


def jittable(self: Any, *args: Any, **kwargs: Any) -> Any:
    return self


def distribute(self: Any, func_name: str, kwargs: dict[str, Any]) -> dict[str, Any]:
    given = {key: value for key, value in kwargs.items() if value is not inspect.Parameter.empty}
    return self.collect_param_data(func_name, given)


def inspect_method(self: Any, func: Any, pop_first: bool = False) -> None:
    self.remove_signature(func)
    self.inspect_signature(func, exclude=[0] if pop_first else None)


def parameter_names(self: Any, func_names: list[str] | None = None) -> set[str]:
    return set(self.get_flat_param_names(func_names or list(self._signature_dict)))


parameters = property(
    lambda self: {name: each.param_dict for name, each in self._signature_dict.items()}
)


def _linear(layer: Any, side: str) -> nn.Module:
    return getattr(layer, side) or layer.lin


source_linear = property(lambda self: _linear(self, "lin_src"))
target_linear = property(lambda self: _linear(self, "lin_dst"))


def by_batch(call: Any, self: Any, x: Tensor, index: Any = None, *_: Any, **kwargs: Any) -> Tensor:
    """An aggregation's `__call__` has filled in an index and a size, as if there were one graph."""
    return self(x, kwargs.get("batch", index), dim_size=kwargs.get("size"))


def nothing_to_reset(self: Any) -> None:
    """The layer has no parameters."""
