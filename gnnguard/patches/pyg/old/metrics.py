"""The classification scores of torch_geometric.utils, with one value for each class."""

from __future__ import annotations

import torch
from torch import Tensor
from torch_geometric.utils import scatter


def accuracy(pred: Tensor, target: Tensor) -> float:
    return int((pred == target).sum()) / target.numel()


def _count(pred: Tensor, target: Tensor, classes: int, predicted: bool, actual: bool) -> Tensor:
    """The result is on the CPU, as it always was."""
    hits = ((pred.eq(c) == predicted) & (target.eq(c) == actual) for c in range(classes))
    return torch.stack([each.sum() for each in hits]).cpu()


def true_positive(pred: Tensor, target: Tensor, num_classes: int) -> Tensor:
    return _count(pred, target, num_classes, True, True)


def true_negative(pred: Tensor, target: Tensor, num_classes: int) -> Tensor:
    return _count(pred, target, num_classes, False, False)


def false_positive(pred: Tensor, target: Tensor, num_classes: int) -> Tensor:
    return _count(pred, target, num_classes, True, False)


def false_negative(pred: Tensor, target: Tensor, num_classes: int) -> Tensor:
    return _count(pred, target, num_classes, False, True)


def _share(part: Tensor, rest: Tensor) -> Tensor:
    return part.float() / (part + rest).clamp(min=1)


def precision(pred: Tensor, target: Tensor, num_classes: int) -> Tensor:
    arguments = pred, target, num_classes
    return _share(true_positive(*arguments), false_positive(*arguments))


def recall(pred: Tensor, target: Tensor, num_classes: int) -> Tensor:
    arguments = pred, target, num_classes
    return _share(true_positive(*arguments), false_negative(*arguments))


def f1_score(pred: Tensor, target: Tensor, num_classes: int) -> Tensor:
    arguments = pred, target, num_classes
    mistakes = false_positive(*arguments) + false_negative(*arguments)
    return _share(2 * true_positive(*arguments), mistakes)


def intersection_and_union(
    pred: Tensor, target: Tensor, num_classes: int, batch: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    votes = sum(torch.nn.functional.one_hot(each, num_classes) for each in (pred, target))
    both, either = ((torch.as_tensor(votes) >= least).long() for least in (2, 1))
    if batch is None:
        return both.sum(0), either.sum(0)
    return scatter(both, batch), scatter(either, batch)


def mean_iou(
    pred: Tensor,
    target: Tensor,
    num_classes: int,
    batch: Tensor | None = None,
    omitnans: bool = False,
) -> Tensor:
    """A class that is absent scores 1, or with `omitnans` does not count."""
    both, either = intersection_and_union(pred, target, num_classes, batch)
    scores = both.float() / either
    return scores.nanmean(-1) if omitnans else scores.nan_to_num(1.0).mean(-1)
