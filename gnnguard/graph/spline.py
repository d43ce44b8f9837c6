"""The B-spline kernels of SplineCNN (Fey et al., 2018), in torch ops that script."""

from typing import List, Tuple

import torch
from torch import Tensor

from ..core.site import Site
from ..guards import values
from ..guards.indices import check_ids
from ..guards.mode import readable, worth_a_look

_BASIS = Site("spline_basis")
_WEIGHTING = Site("spline_weighting")


def _widened(tensor: Tensor) -> Tensor:
    return tensor if tensor.dtype == torch.float64 else tensor.float()


def _pieces(offset: Tensor, degree: int) -> Tensor:
    """The `degree + 1` uniform B-splines that are not zero there, by the Cox-de Boor recursion."""
    offset = offset.unsqueeze(-1)
    pieces = torch.ones_like(offset)
    for level in range(1, degree + 1):
        rising = (offset + torch.arange(level - 1, -1, -1, device=offset.device)) / level
        falling = torch.nn.functional.pad(pieces * (1 - rising), [0, 1])
        pieces = falling + torch.nn.functional.pad(pieces * rising, [1, 0])
    return pieces


def basis(
    pseudo: Tensor, kernel_size: Tensor, is_open_spline: Tensor, degree: int
) -> Tuple[Tensor, Tensor]:
    """For each edge, the weights of the control points around it, and their numbers."""
    if not torch.jit.is_scripting():
        _check_shapes(pseudo, kernel_size, is_open_spline, degree)
    places = _widened(pseudo) * (kernel_size - degree * is_open_spline.long())
    if not torch.jit.is_scripting():
        _check_places(pseudo, places)
    pieces = _pieces(places - places.detach().floor(), degree)
    steps = torch.arange(degree + 1, device=pseudo.device)
    points = (places.long().unsqueeze(-1) + steps) % kernel_size.unsqueeze(-1)
    weights, numbers = pieces[:, -1], points[:, -1]
    for dim in range(pseudo.size(1) - 2, -1, -1):  # the first dimension varies fastest
        weights = (weights.unsqueeze(2) * pieces[:, dim].unsqueeze(1)).flatten(1)
        numbers = (numbers.unsqueeze(2) * kernel_size[dim] + points[:, dim].unsqueeze(1)).flatten(1)
    return weights.to(pseudo.dtype), numbers


def weighting(x: Tensor, weight: Tensor, basis: Tensor, weight_index: Tensor) -> Tensor:
    """For each edge e, the sum over s of basis[e, s] * x[e] @ weight[weight_index[e, s]].

    Grouped by control point, that is one matrix product for each.
    """
    if not torch.jit.is_scripting():
        _check_weighting(x, weight, basis, weight_index)
    numbers, order = weight_index.flatten().sort(stable=True)
    bounds = torch.searchsorted(numbers, torch.arange(weight.size(0) + 1, device=x.device))
    sizes = torch.jit.annotate(List[int], bounds.diff().tolist())
    edges = order.div(basis.size(1), rounding_mode="floor")
    scaled = _widened(x).index_select(0, edges) * _widened(basis).flatten()[order].unsqueeze(1)
    terms = torch.cat([a @ b for a, b in zip(scaled.split(sizes), _widened(weight).unbind(0))])
    return terms.new_zeros([x.size(0), weight.size(2)]).index_add_(0, edges, terms).to(x.dtype)


def _check_shapes(pseudo: Tensor, kernel_size: Tensor, is_open_spline: Tensor, degree: int) -> None:
    if pseudo.dim() != 2 or not pseudo.shape[1:] == kernel_size.shape == is_open_spline.shape:
        _BASIS.refuse(
            f"pseudo has shape {list(pseudo.shape)}, kernel_size {list(kernel_size.shape)} and "
            f"is_open_spline {list(is_open_spline.shape)}",
            "Give each edge one coordinate per dimension of the kernel",
            kind="wrong shape",
            value=list(pseudo.shape),
        )
    if degree < 1:
        _BASIS.refuse(f"degree is {degree}", "Use 1, 2 or 3", kind="bad value", value=degree)


def _check_places(pseudo: Tensor, places: Tensor) -> None:
    if readable(places) and worth_a_look(places):
        bad = ~((places > -1) & places.isfinite())  # these would lie before the first control point
        if bad.any():
            _BASIS.refuse(
                values.first("pseudo", pseudo, bad),
                "Scale the coordinates into [0, 1]",
                kind="bad value",
                value=values.first_value(pseudo, bad),
            )


def _check_weighting(x: Tensor, weight: Tensor, basis: Tensor, weight_index: Tensor) -> None:
    ranks = x.dim(), weight.dim(), basis.dim()
    if (
        ranks != (2, 3, 2)
        or x.shape != (len(basis), weight.size(1))
        or basis.shape != weight_index.shape
    ):
        _WEIGHTING.refuse(
            f"x has shape {list(x.shape)}, weight {list(weight.shape)}, basis {list(basis.shape)} "
            f"and weight_index {list(weight_index.shape)}",
            "They have to be [edges, in], [points, in, out] and twice [edges, s]",
            kind="wrong shape",
            value=list(x.shape),
        )
    if readable(weight_index) and worth_a_look(weight_index):
        check_ids(_WEIGHTING, "weight_index", weight_index, len(weight), "control points")
