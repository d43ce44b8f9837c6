"""What graphs, batches, datasets and loaders no longer have or take."""

from __future__ import annotations

from typing import Any, Iterator

from torch_geometric.data import Data


def _as_lists(by_key: dict[str, Any]) -> dict[str, list[Any]]:
    return {key: each.tolist() for key, each in by_key.items() if hasattr(each, "tolist")}


slices = property(lambda self: _as_lists(self._slice_dict))
node_counts = property(lambda self: self.ptr.diff().tolist())
data_class = property(lambda self: type(self).__bases__[-1])


def items(self: Any) -> Any:
    return self.to_dict().items()


def seq_batches(self: Any, batch_size: int) -> Iterator[Data]:
    return (self[start : start + batch_size] for start in range(0, self.num_events, batch_size))


def collate(self: Any, batch: list[Any]) -> Any:
    return self(batch)


def collater(call: Any, self: Any, follow_batch: Any, exclude_keys: Any = None) -> None:
    call(self, None, follow_batch, exclude_keys)


def shapenet_part(call: Any, *args: Any, train: bool, **kwargs: Any) -> None:
    call(*args, **{"include_normals": False, **kwargs}, split="trainval" if train else "test")


def sample_weight(call: Any, *args: Any, weight: Any, **kwargs: Any) -> None:
    call(*args, **kwargs, src_weight=weight, dst_weight=weight)


def attention_dropout(call: Any, *args: Any, attn_dropout: float, **kwargs: Any) -> None:
    call(*args, **kwargs, attn_kwargs={"dropout": attn_dropout})
