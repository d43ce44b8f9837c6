"""Every layer of the installed libraries, with fusion and without, whether it is fused or not."""

import random
import sys

import pytest
from support import ROOT, require

import gnnguard

torch = require("torch", "2.0")
sys.path.append(str(ROOT / "tools" / "old_releases"))
import layer_examples as examples  # noqa: E402

FUSING = {
    "torch_geometric": ("2.3.1", "pyg.fused_layers._WORTH_FUSING"),
    "dgl": ("1.1.3", "dgl.fused_messages._WORTH_A_KERNEL"),
}
SPEED_PATCHES = ["pyg.fused_layers", "pyg.cached_norm", "dgl.fused_messages"]


def tensors_in(value):
    if isinstance(value, torch.Tensor):
        return [value]
    parts = value.values() if isinstance(value, dict) else value
    return [tensor for part in parts for tensor in tensors_in(part)]


def outputs_and_gradients(library, constructor, arguments):
    torch.manual_seed(0)
    random.seed(constructor)  # PyG names the module of a Sequential by chance
    inputs = examples.draw_inputs(examples.GRAPHS["directed"])
    inputs["x"].requires_grad_()
    names = examples.scope(library, inputs)
    layer = eval(examples.SPELLED_TODAY.get(constructor, constructor), names)
    call = arguments if "layer" in arguments else f"layer({arguments})"
    outputs = tensors_in(eval(call, {**names, "layer": layer}))
    outputs = [out.clone() for out in outputs]  # GroupRevRes frees its own in the backward pass
    sum(out.sin().sum() for out in outputs if out.is_floating_point()).backward()
    return [*outputs, *(leaf.grad for leaf in (inputs["x"], *layer.parameters()))]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kernels,tolerance", [("auto", 0), ("always", 1e-3)])
@pytest.mark.parametrize("library", FUSING)
def test_fusion_changes_no_layer(library, kernels, tolerance, monkeypatch):
    oldest, threshold = FUSING[library]
    require(library, oldest)
    monkeypatch.setattr(f"gnnguard.patches.{threshold}", 0)
    expected = {}
    with gnnguard.enable(skip=SPEED_PATCHES, kernels=kernels):
        for example in examples.EXAMPLES[library].items():
            try:
                expected[example] = outputs_and_gradients(library, *example)
            except Exception:  # this release lacks it
                continue
    assert len(expected) > 0.7 * len(examples.EXAMPLES[library])
    with gnnguard.enable(kernels=kernels):
        found = {example: outputs_and_gradients(library, *example) for example in expected}
    torch.testing.assert_close(found, expected, rtol=tolerance, atol=tolerance, equal_nan=True)
