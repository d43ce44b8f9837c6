"""Seeded odd input, and the registry of programs that use it."""

import functools
import random

import torch

from gnnguard.core import matrix

PROGRAMS = {}
FLOATS = (torch.float32, torch.float32, torch.float64)
IDS = (torch.long, torch.long, torch.long, torch.int32)
ODD_IDS = (*IDS, torch.int16, torch.float32, torch.float64)


class Declared(BaseException):
    """The input is of a kind for which a patch says that it differs from upstream."""


def program(library, at_least=None, each=(None,)):
    """Register `function(draw)`, or `function(draw, name)` for each name. It returns its results."""

    def register(function):
        for name in each:
            run = function if name is None else functools.partial(function, name=name)
            title = "-".join(filter(None, [library, function.__name__, name]))
            PROGRAMS[title] = library, at_least, run
        return function

    return register


class Draw:
    def __init__(self, seed):
        self.rng, self.generator = random.Random(seed), torch.Generator().manual_seed(seed)
        self.inputs, self.modules = [], []

    def declare(self, patch_id, kind, applies=True):
        assert kind in matrix.load().patches[patch_id].differs, f"{patch_id} has no kind {kind!r}"
        if applies:
            raise Declared

    def compares_gradients(self, library):
        """With int32 ids, bare PyG's gradient is read from foreign memory."""
        self.declare("pyg.reductions", "int32", applies=False)
        return library != "torch_geometric" or all(t.dtype != torch.int32 for t in self.inputs)

    def pick(self, *options):
        return self.rng.choice(options)

    def chance(self, probability=0.5):
        return self.rng.random() < probability

    def maybe(self, value):
        return value if self.chance() else None

    def size(self, least=0):
        return max(self.pick(0, 1, 2, 3, 5, 5, 8, 8, 13, 13), least)

    def strided(self, tensor):
        """The same values, perhaps with gaps, at an offset, or in column order."""
        how = self.pick("plain", "plain", "gaps", "offset", "columns")
        if how == "gaps":
            tensor = torch.stack([tensor, tensor], -1)[..., 1]
        elif how == "offset" and tensor.dim() > 0:
            tensor = torch.cat([tensor, tensor])[len(tensor) :]
        elif how == "columns" and tensor.dim() > 1:
            tensor = tensor.transpose(0, -1).contiguous().transpose(0, -1)
        self.inputs.append(tensor)
        return tensor

    def floats(self, *shape, dtype=torch.float32, grad=True, special=(), low=-1.0):
        values = torch.rand(shape, generator=self.generator, dtype=torch.float64) * (1 - low) + low
        if special and self.chance():
            marked = torch.rand(shape, generator=self.generator) < 0.3
            values[marked] = self.pick(*special)
        return self.strided(values.to(dtype)).requires_grad_(grad and self.chance(0.8))

    def randint(self, limit, count):
        return torch.randint(max(limit, 1), (count,), generator=self.generator)

    def ids(self, limit, count, dtypes=IDS, ordered=False):
        ids = self.randint(limit, count)
        return self.strided((ids.sort()[0] if ordered else ids).to(self.pick(*dtypes)))

    def batch(self, count, gaps=True, dtypes=(torch.long,)):
        ids = self.randint(self.pick(1, 2, 4), count).sort()[0]
        ids = ids if gaps or count == 0 else ids.unique(return_inverse=True)[1]
        return self.strided(ids.to(self.pick(*dtypes)))

    def pointers(self, count, whole=True):
        inner = self.randint(count + 1, self.size() + 2 * (not whole)).sort()[0].tolist()
        return self.strided(torch.tensor([0, *inner, count] if whole else inner))

    def edges(self, sources, targets=None, count=None, dtypes=IDS, extra_row=0.0):
        targets = sources if targets is None else targets
        count = (self.size() if sources and targets else 0) if count is None else count
        limits = [sources, targets, *[99] * (self.chance(extra_row) and count != 2)]
        rows = torch.stack([self.randint(limit, count) for limit in limits])
        return self.strided(rows.to(self.pick(*dtypes)))

    def module(self, module):
        """Its gradients and buffers are compared too."""
        self.modules.append(module.train(self.chance(0.7)))
        return module
