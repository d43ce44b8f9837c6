"""SparseTensor's casts. In its own body they would hide the types that its annotations name."""

# ruff: noqa: ANN202
# mypy: allow-untyped-defs
import torch


class Casts:
    """The methods have no annotations, since TorchScript knows their `self` as another class."""

    def bfloat16(self):
        return self.type(torch.bfloat16, False)

    def half(self):
        return self.type(torch.half, False)

    def float(self):
        return self.type(torch.float, False)

    def double(self):
        return self.type(torch.double, False)

    def bool(self):
        return self.type(torch.bool, False)

    def byte(self):
        return self.type(torch.uint8, False)

    def char(self):
        return self.type(torch.int8, False)

    def short(self):
        return self.type(torch.short, False)

    def int(self):
        return self.type(torch.int, False)

    def long(self):
        return self.type(torch.long, False)
