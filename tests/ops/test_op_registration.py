"""The ops as torch sees them: opcheck, TorchScript, compile and export."""

import doctest

import pytest
from support import require

torch = require("torch", "2.4")
require("torch._dynamo")
from gnnguard import ops  # noqa: E402

X, BATCH, SEED = torch.rand(12, 3), torch.arange(12) // 6, torch.tensor([1])
ROW, COL = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])
FLOW = "source_to_target"
# Name -> arguments of the public function, and of the registered op.
CALLS = {
    "nearest": ((X, X[:5]), (X, X, BATCH, BATCH, False)),
    "knn": ((X, X, 2), (X, X, 2, BATCH, BATCH, False, None)),
    "knn_graph": ((X, 2, BATCH), (X, 2, BATCH, False, FLOW, True, 2)),
    "radius": ((X, X, 0.5), (X, X, 0.5, None, None, 4, None)),
    "radius_graph": ((X, 0.5, BATCH), (X, 0.5, BATCH, False, 4, FLOW, None)),
    "fps": ((X, BATCH, 0.5), (X, BATCH, torch.tensor(0.5), None, None, SEED)),
    "grid_cluster": ((X, torch.full([3], 0.5)), (X, torch.ones(3), None, None)),
    "graclus_cluster": ((ROW, COL), (ROW, COL, None, None, SEED)),
    "random_walk": ((ROW, COL, ROW, 3), (ROW, COL, ROW, 3, 2.0, 0.5, True, None, SEED)),
}


class Call(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *arguments):
        return self.function(*arguments)


@pytest.mark.parametrize("name", CALLS)
def test_opcheck(name):
    report = torch.library.opcheck(getattr(torch.ops.gnnguard, name).default, CALLS[name][1])
    assert set(report.values()) == {"SUCCESS"}


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("how", ["script", "compile", "export"])
@torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True)
def test_same_result_as_eager(name, how):
    function, arguments = getattr(ops, name), CALLS[name][0]
    if how == "script":
        converted = torch.jit.script(function)
    elif how == "compile":
        converted = torch.compile(function, fullgraph=True, backend="aot_eager")
    else:
        converted = torch.export.export(Call(function), arguments).module()
    results = []
    for variant in (function, converted):
        torch.manual_seed(0)
        results.append(variant(*arguments))
    assert torch.equal(*results)


def test_docstring_examples():
    result = doctest.testmod(ops, extraglobs={"torch": torch})
    assert result.attempted >= 14 and result.failed == 0
