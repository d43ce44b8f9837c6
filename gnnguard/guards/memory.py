"""Refuse a request whose output cannot fit, before anything is allocated."""

from __future__ import annotations

import os

import torch

from ..core.site import Site

_FITS_ANYWHERE = 2**26  # items, or 1 GiB: asking the system would cost more than small calls


def surely_fits(count: float) -> bool:
    return count <= _FITS_ANYWHERE


def check_fits(site: Site, count: float, what: str, device: torch.device, remedy: str) -> None:
    """The result has `count` items, and building each takes two int64 values."""
    if surely_fits(count):
        return
    needed = 16 * count
    if device.type == "cuda":
        total = torch.cuda.get_device_properties(device).total_memory
    elif hasattr(os, "sysconf"):
        total = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    else:
        return
    if needed > total:
        site.refuse(
            f"the result would have {int(count):,} {what} and need {needed / 2**30:,.1f} GiB, "
            f"and {device} has {total / 2**30:,.1f} GiB of memory",
            remedy,
            kind="too large",
            value=int(count),
        )
