"""Message passing in the order of the edge list, on one thread: for few edges or few columns."""

from __future__ import annotations

from numpy import ndarray

from .runtime import kernel


@kernel
def group(
    sources: ndarray, targets: ndarray, ptr: ndarray, grouped_sources: ndarray, edges: ndarray
) -> None:
    for target in targets:
        ptr[target] += 1
    for node in range(1, len(ptr)):
        ptr[node] += ptr[node - 1]
    for edge in range(len(targets) - 1, -1, -1):
        ptr[targets[edge]] -= 1
        entry = ptr[targets[edge]]
        grouped_sources[entry] = sources[edge]
        edges[entry] = edge


@kernel
def sums(
    sources: ndarray, targets: ndarray, weights: ndarray, dense: ndarray, out: ndarray
) -> None:
    size = dense.shape[1] // weights.shape[1]
    for node in range(len(out)):
        for column in range(out.shape[1]):
            out[node, column] = 0
    for edge, node in enumerate(targets):
        for head in range(weights.shape[1]):
            weight = weights[edge, head] if len(weights) else out.dtype.type(1)
            totals = out[node, head * size :]
            row = dense[sources[edge], head * size :]
            for column in range(size):
                totals[column] += weight * row[column]


@kernel
def below_peaks(targets: ndarray, scores: ndarray, peaks: ndarray, out: ndarray) -> None:
    for edge, node in enumerate(targets):
        for head in range(out.shape[1]):
            score = scores[edge, head]
            peak = peaks[node, head]
            peaks[node, head] = score if score > peak else peak
    for edge, node in enumerate(targets):
        for head in range(out.shape[1]):
            out[edge, head] = scores[edge, head] - peaks[node, head]


@kernel
def normalise(targets: ndarray, totals: ndarray, powers: ndarray) -> None:
    for edge, node in enumerate(targets):
        for head in range(powers.shape[1]):
            totals[node, head] += powers[edge, head]
    for edge, node in enumerate(targets):
        for head in range(powers.shape[1]):
            powers[edge, head] /= totals[node, head]


@kernel
def softmax_gradient(
    targets: ndarray, shares: ndarray, grad_output: ndarray, means: ndarray, out: ndarray
) -> None:
    for edge, node in enumerate(targets):
        for head in range(out.shape[1]):
            means[node, head] += shares[edge, head] * grad_output[edge, head]
    for edge, node in enumerate(targets):
        for head in range(out.shape[1]):
            out[edge, head] = shares[edge, head] * (grad_output[edge, head] - means[node, head])
