"""Save a checkpoint, a pickle and the output of every layer of the installed release.

    python tools/old_releases/record_layers.py torch_geometric|dgl FOLDER [--keys]

Run it on the old release, without gnnguard. `--keys` also lists each state dict's keys.
"""

from __future__ import annotations

import argparse
import contextlib
import importlib
import lzma
import pickle
import random
import warnings
from pathlib import Path
from typing import Any

import layer_examples as examples
import torch

POSITIVE = {"running_var", "sigma", "p", "avg_deg_lin", "avg_deg_log"}


def randomise(layer: Any) -> None:
    """Biases start as zeros and scales as ones, which would hide a key that is dropped."""
    draw = random.Random(1)
    for name, tensor in layer.state_dict().items():
        if name in dict(layer.named_parameters()) or "running_" in name:
            is_positive = name.rpartition(".")[2] in POSITIVE
            tensor.copy_(examples.numbers(draw, tensor.shape, low=9 if is_positive else -61))


def record(constructor: str, arguments: str, scopes: dict[str, dict[str, Any]]) -> dict[str, Any]:
    outputs = {}
    for graph, names in scopes.items():
        torch.manual_seed(0)
        with torch.no_grad():  # without it, old DimeNets cannot be built on torch 1.10
            layer = eval(constructor, scopes["undirected"])  # anew, since some keep a cache
        randomise(layer)
        state, whole = pickle.dumps(layer.state_dict(), 2), None
        with contextlib.suppress(pickle.PicklingError, AttributeError, TypeError):
            whole = pickle.dumps(layer, 2)
        outputs[graph] = " ".join(f"{x:.6g}" for x in examples.run(layer, arguments, names))
    return {"state": state, "whole": whole, "outputs": outputs}


def without_example(library: str, recorded: list[str]) -> list[str]:
    """Layers to look through, for any that has parameters."""
    names = vars(importlib.import_module(examples.LAYERS_IN[library]))
    covered = {names.get(constructor.partition("(")[0]) for constructor in recorded}
    classes = {name: item for name, item in names.items() if isinstance(item, type)}
    return sorted(
        name
        for name, item in classes.items()
        if issubclass(item, torch.nn.Module) and item not in covered
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", choices=list(examples.EXAMPLES))
    parser.add_argument("folder", type=Path)
    parser.add_argument("--keys", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore")

    library = options.library
    inputs = {graph: examples.draw_inputs(pairs) for graph, pairs in examples.GRAPHS.items()}
    scopes = {graph: examples.scope(library, tensors) for graph, tensors in inputs.items()}
    layers = {}
    for constructor, arguments in examples.EXAMPLES[library].items():
        try:
            layers[constructor] = record(constructor, arguments, scopes)
        except Exception as error:
            if constructor.partition("(")[0] in scopes["directed"]:
                print(f"left out {constructor}: {error!r:.120}")
            continue
        if options.keys:
            state = pickle.loads(layers[constructor]["state"])
            print(constructor, *(f"{key}{list(value.shape)}" for key, value in state.items()))
    print("without an example:", *without_example(library, list(layers)))
    version = importlib.import_module(library).__version__.partition("post")[0].rstrip(".")
    content = pickle.dumps({"inputs": inputs, "layers": layers}, 4)
    (options.folder / f"layers-{library}-{version}.xz").write_bytes(lzma.compress(content))


if __name__ == "__main__":
    main()
