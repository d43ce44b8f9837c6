"""Every layer that a real old release saved, as a state dict and whole, on today's release."""

import pytest
from old_recordings import compare, recording, releases
from support import older

# docs/old-files.md says why nothing in these state dicts tells them from later ones.
_NORMALISED_BY_SOURCE = {"DNAConv", "GCNConv", "ScaledGCNConv", "SGConv"}
_AROUND_GCNCONV = {"ARGA", "DeepGraphInfomax", "GAE", "GraphUNet", "SAGPooling", "VGAE"}
UNTOLD = {
    "dgl-0.4.3": {"APPNPConv", "EdgeConv"},
    "dgl-0.6.1": {"DotGatConv"},
    "torch_geometric-1.3.0": {
        "DynamicEdgeConv",
        "GINConv",
        "XConv",
        *_NORMALISED_BY_SOURCE,
        *_AROUND_GCNCONV,
    },
    "torch_geometric-1.4.3": {"GINConv", *_NORMALISED_BY_SOURCE, *_AROUND_GCNCONV},
    "torch_geometric-2.3.1": {"GENConv", "HypergraphConv", "PNAConv"},
}
REFUSED = {
    "state": {"GraphMultisetTransformer"},  # today's class of that name is another model
    # The class of a Sequential of PyG 2.0 to 2.4 existed only in the process that made it, and
    # torch cannot run the LSTMs and GRUs that it pickled before 1.4.
    "whole": {"GraphMultisetTransformer", "JumpingKnowledge", "RENet", "Sequential", "Set2Set"},
}
# These cannot be built on a new torch or NumPy, and Sequential is not yet a class.
BEFORE_PYG_2_5 = {"DimeNet", "Sequential", "to_hetero"}


def named(outcomes, verdict):
    return {
        example.partition("(")[0]: outcome.message
        for example, outcome in outcomes.items()
        if outcome.verdict == verdict
    }


@pytest.mark.parametrize("form", ["state", "whole"])
@pytest.mark.parametrize("release", releases("layers"))
def test_a_layer_gives_the_old_output_or_warns(release, form):
    outcomes = compare(recording("layers", release), form)
    assert len(outcomes) >= 35
    assert named(outcomes, "silent").keys() <= UNTOLD.get(release, set())
    refused = named(outcomes, "refused")
    is_dated = release.startswith("torch_geometric") and older("torch_geometric", "2.5")
    assert refused.keys() <= REFUSED[form] | (BEFORE_PYG_2_5 if is_dated else set()), refused
    if not release.startswith(("torch_geometric-1.3", "torch_geometric-1.4", "dgl-0.4")):
        assert sum(each.verdict == "same" for each in outcomes.values()) >= 0.9 * len(outcomes)
