"""Triton kernels. With TRITON_INTERPRET=1 they run on CPU tensors."""

import triton
from packaging.version import Version

if Version(triton.__version__) < Version("2.3"):
    raise ModuleNotFoundError("these kernels are known to compile from Triton 2.3", name="triton")
