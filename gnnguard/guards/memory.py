"""Refuse a request whose output cannot fit, before anything is allocated."""

from __future__ import annotations

import os

import torch

from ..core.entry import Entry

_ALWAYS_FITS = 2**28


def check_fits(entry: Entry, count: float, what: str, device: torch.device, remedy: str) -> None:
    """The result has `count` items, and building each takes two int64 values."""
    needed = 16 * count
    if needed <= _ALWAYS_FITS:
        return
    if device.type == "cuda":
        total = torch.cuda.get_device_properties(device).total_memory
    elif hasattr(os, "sysconf"):
        total = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    else:
        return
    if needed > total:
        entry.refuse(
            f"the result would have {int(count):,} {what} and need {needed / 2**30:,.1f} GiB, "
            f"and {device} has {total / 2**30:,.1f} GiB of memory",
            remedy,
        )
