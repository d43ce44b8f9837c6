"""Where torch_cluster's walks do not follow p and q."""

from __future__ import annotations


def bias_fault(p: float, q: float, on_cuda: bool) -> str | None:
    if on_cuda and (p, q) != (1, 1):
        return "upstream's biased walks on CUDA share one random stream, and leave the graph"
    if q < max(p, 1):  # it accepts any step with at least the weight 1 / q
        return "upstream ignores a q below 1 or below p"
    return None
