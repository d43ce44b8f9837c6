"""What DGL's Python code holds in place of an array on a logical device."""

from __future__ import annotations

from typing import Any

import dgl
import torch
from torch import Tensor

from ....tensors import download, upload, widest_float
from .contexts import context_of


class Remote:
    """A tensor, or an array of the C library that counts as being on `device`.

    Either is copied only when the other is asked for. It has no pointer to give away.
    """

    def __init__(self, device: torch.device, tensor: Tensor | None, array: Any = None) -> None:
        self.device = device
        self._tensor = tensor
        self._array = array

    @classmethod
    def of(cls, tensor: Tensor) -> Remote:
        return cls(tensor.device, tensor.detach().byte() if tensor.dtype is torch.bool else tensor)

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        """For DGL's `isinstance` tests. Its compiled argument parser is not misled by this."""
        return dgl.ndarray.NDArray

    @property
    def ctx(self) -> Any:
        return context_of(self.device)

    context = ctx

    @property
    def shape(self) -> tuple[int, ...]:
        return self._array.shape if self._tensor is None else tuple(self._tensor.shape)

    @property
    def dtype(self) -> str:
        return self._array.dtype if self._tensor is None else str(self._tensor.dtype).split(".")[1]

    def __len__(self) -> int:
        return torch.Size(self.shape).numel()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        fetch([self])
        return getattr(self._array, name)

    def copyfrom(self, source: Any) -> Remote:
        fetch([self])
        self._array.copyfrom(source)
        self.write_back()
        return self

    def tensor(self) -> Tensor:
        if self._tensor is None:
            found = dgl.backend.zerocopy_from_dgl_ndarray(self._array)
            if found.dtype is torch.float64:
                found = found.to(widest_float(self.device))
            self._tensor = upload(found, self.device)
        return self._tensor.detach()

    def write_back(self) -> None:
        """After the C library has written to the array."""
        if self._tensor is not None:
            self.tensor().copy_(dgl.backend.zerocopy_from_dgl_ndarray(self._array))


def fetch(remotes: list[Remote]) -> list[Any]:
    """Their arrays, for one sync."""
    missing = [remote for remote in remotes if remote._array is None]
    for remote, copy in zip(missing, download(*(remote.tensor() for remote in missing))):
        # A graph may keep it, and would hold on to memory that the download has pinned.
        remote._array = dgl.backend.zerocopy_to_dgl_ndarray(copy.clone())
    return [remote._array for remote in remotes]
