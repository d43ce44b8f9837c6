"""B-spline kernels against SciPy's splines and a loop over the edges."""

import itertools
import math

import pytest
from support import refused, require

torch = require("torch", "2.1")
from gnnguard.standins.torch_spline_conv import (  # noqa: E402
    spline_basis,
    spline_conv,
    spline_weighting,
)

SIZES, OPEN = torch.tensor([5, 4]), torch.tensor([1, 0], dtype=torch.uint8)


@pytest.mark.parametrize("degree", [1, 2, 3])
def test_the_basis_is_a_product_of_cardinal_splines(degree, device):
    bump = require("scipy.interpolate").BSpline.basis_element(range(degree + 2))
    pseudo = torch.cat([torch.rand(6, 2), torch.tensor([[0.0, 1.0], [1.0, 0.0]])])
    found = spline_basis(pseudo.to(device), SIZES.to(device), OPEN.to(device), degree)
    for point, weights, numbers in zip(pseudo, *(part.tolist() for part in found)):
        places = (point * (SIZES - degree * OPEN)).tolist()
        for weight, number, steps in zip(
            weights, numbers, itertools.product(range(degree + 1), repeat=2)
        ):
            sides = list(zip(places, steps[::-1]))
            first, second = (
                (int(place) + step) % size for (place, step), size in zip(sides, (5, 4))
            )
            expected = math.prod(float(bump(place % 1 + degree - step)) for place, step in sides)
            assert number == first + 5 * second and weight == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("edges", [0, 7])
def test_weighting(edges, device):
    x, weight, basis = torch.rand(edges, 3), torch.rand(6, 3, 2), torch.rand(edges, 4)
    numbers = torch.randint(5, (edges, 4))
    found = spline_weighting(*(part.to(device) for part in (x, weight, basis, numbers)))
    torch.testing.assert_close(
        found.cpu(), torch.einsum("ei,es,esio->eo", x, basis, weight[numbers])
    )


def test_gradients_and_scripting():
    edges = torch.tensor([[0, 0, 2], [1, 2, 1]])
    inputs = [
        torch.rand(shape, dtype=torch.float64, requires_grad=True)
        for shape in ((3, 2), (3, 2), (20, 2, 3))
    ]

    def convolve(x, pseudo, weight, conv=spline_conv):
        return conv(x, edges, pseudo, weight, SIZES, OPEN, 2)

    assert torch.autograd.gradcheck(convolve, inputs)
    assert torch.allclose(convolve(*inputs, torch.jit.script(spline_conv)), convolve(*inputs))


def test_bad_input_is_named():
    with refused(r"pseudo\[0, 1\] is -1.0"):
        spline_basis(torch.tensor([[0.5, -1.0]]), SIZES, OPEN, 1)
    with refused(r"pseudo has shape \[1, 3\]"):
        spline_basis(torch.rand(1, 3), SIZES, OPEN, 1)
    with refused(r"weight_index\[0, 0\] is 2"):
        spline_weighting(
            torch.ones(1, 1), torch.ones(2, 1, 1), torch.ones(1, 1), torch.tensor([[2]])
        )
