"""Triton kernels. With TRITON_INTERPRET=1 they run on CPU tensors."""

import triton  # noqa: F401 (the matrix reads its version)

from ...core import matrix

# A compiler that crashes takes the process with it, so no other release is tried.
_unmet = matrix.load().kernels["cuda"].unmet()
if _unmet is not None:
    raise ImportError(f"these kernels are known to compile {_unmet}")
