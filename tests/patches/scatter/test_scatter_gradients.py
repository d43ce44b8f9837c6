"""torch_scatter's gradients and its `out`, against plain torch. The stand-in passes them too."""

import pytest
import torch
from support import require

require("torch", "1.8")
scatter = require("torch_scatter")
INDEX, POINTERS = torch.tensor([1, 1, 1, 3, 3]), torch.tensor([0, 0, 3, 3, 5])
SEGMENTS = [f"segment_{kind}" for kind in ("sum", "add", "mean", "min", "max")]
SCATTERS = ("sum", "mean", "mul", "min", "max", "std", "softmax", "log_softmax", "logsumexp")


def leaf(*shape):
    return (torch.rand(*shape, dtype=torch.float64) + 0.5).requires_grad_()


def values_of(result):
    return result[0] if isinstance(result, tuple) else result


def assert_derivatives(function, *leaves):
    def squared(*tensors):
        return values_of(function(*tensors)).square()

    assert torch.autograd.gradcheck(squared, leaves)
    assert torch.autograd.gradgradcheck(squared, leaves)


@pytest.mark.parametrize("outer", [(), (2,)])
@pytest.mark.parametrize("layout", ["coo", "csr"])
@pytest.mark.parametrize("kind", [*SEGMENTS, "gather"])
def test_second_derivatives_of_segments(kind, layout, outer):
    index = INDEX if layout == "coo" else POINTERS
    index = index.repeat(*outer, 1) if kind == "gather" else index.view(*[1] * len(outer), -1)
    function = getattr(scatter, f"{kind}_{layout}")
    assert_derivatives(lambda x: function(x, index), leaf(*outer, 4 if kind == "gather" else 5, 2))


@pytest.mark.parametrize("kind", SCATTERS)
def test_second_derivatives_of_scatters(kind):
    function = getattr(scatter, f"scatter_{kind}")
    assert_derivatives(lambda x: function(x, INDEX // 2, 0), leaf(5, 2))


@pytest.mark.parametrize("kind", SEGMENTS)
def test_rows_outside_the_pointers_get_no_gradient(kind):
    function = getattr(scatter, f"{kind}_csr")
    assert_derivatives(lambda x: function(x, torch.tensor([1, 3, 4])), leaf(6))


def test_rows_before_the_first_pointer_are_zero():
    torch.full((500,), 7.0).sum()  # leaves something in freed memory
    assert scatter.gather_csr(torch.ones(1), torch.tensor([499, 500])).sum() == 1


@pytest.mark.parametrize(
    "name", [*(f"{k}_{end}" for k in SEGMENTS for end in ("coo", "csr")), "scatter_max"]
)
def test_gradients_reach_what_was_in_out(name):
    function = getattr(scatter, name)
    index = POINTERS if name.endswith("csr") else INDEX
    assert_derivatives(lambda x, start: function(x, index, out=start.clone()), leaf(5), leaf(4))


@pytest.mark.parametrize("strided", [False, True])
@pytest.mark.parametrize("kind, expected", [("sum", 21), ("mean", 21), ("min", 1), ("max", 20)])
def test_each_group_starts_from_its_own_out(kind, expected, strided):
    out = torch.tensor([-10.0, 0, 20])[::2]
    out = out if strided else out.contiguous()
    scatter.segment_coo(torch.ones(1), torch.tensor([1]), out, reduce=kind)
    assert out.tolist() == [-10, expected]


def test_a_strided_out_is_written():
    out = torch.zeros(8)[::2]
    scatter.segment_sum_csr(torch.ones(5), POINTERS, out)
    assert out.tolist() == [0, 3, 0, 2]


@pytest.mark.parametrize("layout", ["coo", "csr"])
def test_a_masked_group_does_not_take_the_gradient_of_another(layout):
    x = torch.tensor([1.0, 2, 0, -float("inf"), -float("inf")], requires_grad=True)
    best, winners = getattr(scatter, f"segment_max_{layout}")(
        x, INDEX if layout == "coo" else POINTERS
    )
    best[1].backward()
    assert x.grad.tolist() == [0, 1, 0, 0, 0] and winners[3] >= 3


def test_a_factor_of_zero_has_a_gradient():
    require("torch", "1.13")
    x = torch.tensor([0.0, 2, 3], requires_grad=True)
    scatter.scatter_mul(x, torch.zeros(3, dtype=torch.long)).backward()
    assert x.grad.tolist() == [6, 0, 0]


def test_a_group_of_one_has_a_finite_gradient_of_its_deviation():
    x = torch.tensor([1.0, 3, 5], requires_grad=True)
    scatter.scatter_std(x, torch.tensor([0, 0, 1])).sum().backward()
    assert x.grad.tolist() == pytest.approx([-(0.5**0.5), 0.5**0.5, 0], abs=1e-5)
