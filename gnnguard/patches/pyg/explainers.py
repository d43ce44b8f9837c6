"""Explainers change the model while they work, and leave some of it changed."""

from __future__ import annotations

import contextlib
from typing import Any, Callable, Iterator

import torch
from torch_geometric.explain.algorithm.utils import clear_masks
from torch_geometric.nn import MessagePassing

from ...core.patch import Patch
from ..expect import expect

PATCH = Patch(__name__)
_SITE = PATCH.site("Explainer")
_EXPLAINER = "torch_geometric.explain:Explainer"


@PATCH.wraps("torch_geometric.explain.algorithm.utils:clear_masks")
def _clear(call: Callable[..., Any], model: Any) -> Any:
    """Once a mask was a parameter, each later one is made one too, and loses its gradient."""
    result = call(model)
    for layer in model.modules():
        if isinstance(layer, MessagePassing) and "_edge_mask" in layer._parameters:
            del layer._edge_mask
            layer._edge_mask = None
    return result


@contextlib.contextmanager
def _unchanged(model: Any) -> Iterator[None]:
    modules = list(model.modules()) if isinstance(model, torch.nn.Module) else []
    modes = [module.training for module in modules]
    trained = [p for module in modules for p in module.parameters(False) if p.requires_grad]
    layers = [
        (layer, "explain_message" in vars(layer), set(layer._message_forward_hooks))
        for layer in modules
        if isinstance(layer, MessagePassing) and not layer.explain
    ]
    try:
        yield
    finally:
        for module, mode in zip(modules, modes):
            module.training = mode
        for parameter in trained:
            if not parameter.requires_grad:
                parameter.requires_grad = True
        for layer, had_its_own, hooks in layers:
            if not had_its_own:
                vars(layer).pop("explain_message", None)
            for key in set(layer._message_forward_hooks) - hooks:
                del layer._message_forward_hooks[key]
            if layer.explain:
                _SITE.stepped_in()
                clear_masks(layer)


@PATCH.wraps(f"{_EXPLAINER}.__call__", f"{_EXPLAINER}.get_masked_prediction")
def _explain(call: Callable[..., Any], self: Any, **rest: Any) -> Any:
    with _unchanged(self.model):
        return call(self, **rest)


@PATCH.wraps(f"{_EXPLAINER}.get_prediction")
def _predict(call: Callable[..., Any], self: Any, *args: Any, **kwargs: Any) -> Any:
    with _unchanged(self.model):
        return call(self, *args, **kwargs)


@PATCH.wraps("torch_geometric.utils:get_embeddings")
@PATCH.wraps("torch_geometric.utils:get_embeddings_hetero", since="2.7")
def _embed(call: Callable[..., Any], model: Any, *args: Any, **kwargs: Any) -> Any:
    hooks = {layer: set(layer._forward_hooks) for layer in model.modules()}
    try:
        with _unchanged(model):
            return call(model, *args, **kwargs)
    except BaseException:  # its hooks would copy every later output
        for layer, before in hooks.items():
            for key in set(layer._forward_hooks) - before:
                del layer._forward_hooks[key]
        raise


@PATCH.wraps("torch_geometric.explain:PGExplainer.train")
def _train(call: Callable[..., Any], model: Any, **rest: Any) -> Any:
    with _unchanged(model):
        return call(model=model, **rest)


@PATCH.wraps("torch_geometric.explain:GNNExplainer.forward")
def _optimise(call: Callable[..., Any], self: Any, model: Any, **rest: Any) -> Any:
    try:
        return call(self, model, **rest)
    except BaseException:
        self._clean_model(model)  # or its next explanation keeps to this one's subgraph
        raise


def reproduce() -> None:
    from torch_geometric.explain import Explainer, GNNExplainer
    from torch_geometric.nn import SAGEConv

    model, x, edges = SAGEConv(2, 2), torch.randn(2, 2), torch.tensor([[0, 1], [1, 0]])
    before = model(x, edges)
    config = {"mode": "multiclass_classification", "task_level": "node", "return_type": "raw"}
    explainer = Explainer(model, GNNExplainer(1), "phenomenon", config, edge_mask_type="object")
    with contextlib.suppress(IndexError):
        explainer(x, edges, target=torch.tensor([9, 9]))
    expect(torch.equal(model(x, edges), before), "a failed explanation leaves its masks behind")
