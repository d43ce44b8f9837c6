"""dgl.sparse on an accelerator, with or without its native library for the CPU."""

import pytest
import torch
from support import refused, require

require("torch", "2.3")
dgl = require("dgl", "1.1.3")
import fake_device  # noqa: E402


@pytest.mark.skipif(torch.cuda.is_available(), reason="the simulator stands in for a missing GPU")
@pytest.mark.parametrize("kind", ["cuda", "mps"])
def test_a_matrix_on_a_device_never_reaches_the_native_library(kind):
    graph, x = dgl.graph(([0, 1, 2], [1, 1, 0])), torch.rand(3, 2)
    here = graph.adj()
    with fake_device.simulate(kind) as card:
        card.triton = False
        there = graph.to(kind).adj()
        assert not isinstance(there.c_sparse_matrix, torch.ScriptObject)
        found = there.softmax().T @ x.to(kind)
        torch.testing.assert_close(found.cpu(), here.softmax().T @ x)
        for matrix, dense in ((here, x.to(kind)), (there, x)):
            with refused(f"cpu.*{kind}|{kind}.*cpu"):
                matrix @ dense
