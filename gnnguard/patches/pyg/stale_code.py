"""PyG generates code for Sequential and for layers, and finds it again by a name that may recur."""

from __future__ import annotations

import os
import random
import sys
from typing import Any, Callable

import torch
from torch_geometric.nn import Sequential

from ...core.patch import Patch
from ..expect import expect

PATCH = Patch(__name__)
_SITE = PATCH.site("generated code")
# By the name that PyG asks for, the real name of each text.
_names: dict[str, dict[str, str]] = {}


@PATCH.wraps("torch_geometric.template:module_from_template")
def _generate(call: Callable[..., Any], module_name: str, **contents: Any) -> Any:
    """A Sequential's name recurs after `random.seed`, and a layer's when its class is redefined."""
    names = _names.setdefault(module_name, {})
    text = repr(contents)
    if text not in names:
        names[text] = module_name
        if module_name in sys.modules:
            _SITE.stepped_in()
            names[text] = f"{module_name}_{len(names)}_{module_name}"  # both ends are looked at
    return call(module_name=names[text], **contents)


def _is_generated(function: Any) -> bool:
    file = getattr(getattr(function, "__code__", None), "co_filename", "")
    return os.path.basename(file).startswith(f"{function.__module__}_")


_GENERAL_FORWARD = getattr(Sequential, "forward", None)


@PATCH.wraps("torch_geometric.nn:Sequential._set_jittable_template", since="2.6")
def _own_forward(call: Callable[..., None], self: Any, **rest: Any) -> None:
    """One that gets no code of its own would run what the last one left on the class."""
    if _is_generated(_GENERAL_FORWARD) or not _is_generated(type(self).forward):
        return call(self, **rest)
    vars(self).pop("forward", None)
    call(self, **rest)
    if "forward" not in vars(self):
        _SITE.stepped_in()
        self.forward = _GENERAL_FORWARD.__get__(self)  # type: ignore[union-attr]
    return None


def reproduce() -> None:
    results = []
    for depth in (1, 3):
        random.seed(7)
        model = Sequential("x", [(lambda x: 2 * x, "x -> x")] * depth)
        if "forward" not in vars(model):  # PyG imports the caller by the name of its file
            model._caller_module = "torch"
            random.seed(8)
            getattr(model, "_set_jittable_template", lambda: None)()
        results.append(int(model(torch.ones(1))))
    expect(results == [2, 8], f"one and three doublings give {results}")
