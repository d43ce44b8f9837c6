"""The scatter and segment ops beside torch_scatter's. Stack: torch2.7."""

from functools import partial

import torch
import torch_scatter
from timing import compare, main

import gnnguard
from gnnguard import ops

gnnguard.disable()  # the peer runs bare


def every_function(device, items=1_000_000, groups=50_000):
    src, index = (
        torch.rand(items, 64, device=device),
        torch.randint(groups, (items,), device=device),
    )
    ordered = index.sort()[0]
    ptr = torch.searchsorted(ordered, torch.arange(groups + 1, device=device))
    for name in ops.__all__:
        if (
            not name.startswith(("scatter_", "segment_", "gather_"))
            or "add" in name
            or "min" in name
        ):
            continue
        if name in ("segment_coo", "segment_csr"):
            continue  # the sums under another name
        rows = src[:groups] if name.startswith("gather") else src
        arguments = {"coo": (rows, ordered), "csr": (rows, ptr)}.get(name[-3:], (rows, index, 0))
        rivals = {"gnnguard": ops, "torch_scatter": torch_scatter}
        compare(
            name,
            {who: partial(getattr(lib, name), *arguments) for who, lib in rivals.items()},
            seconds=0,
        )


if __name__ == "__main__":
    main([every_function])
