"""numba's disk cache, made to survive damage and a full disk, and to notice an edited helper."""

from __future__ import annotations

import contextlib
import hashlib
import pickle
import warnings
import zlib
from pathlib import Path
from typing import Any

from numba.core import caching, serialize

from ...core.errors import GuardWarning, is_interruption

# numba watches a kernel's own file only, but compiles the helpers of other files into it.
_SOURCES = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
).hexdigest()
_warned = False


class _Checksummed(caching.FunctionCache._impl_class):
    """Damaged machine code would crash the process, not raise."""

    def reduce(self, compiled: Any) -> tuple[bytes, int]:
        payload = serialize.dumps(super().reduce(compiled))
        return payload, zlib.crc32(payload)

    def rebuild(self, context: Any, stored: tuple[bytes, int]) -> Any:
        payload, checksum = stored
        if zlib.crc32(payload) != checksum:
            raise ValueError("a file's checksum is wrong")
        return super().rebuild(context, pickle.loads(payload))


class KernelCache(caching.FunctionCache):
    _impl_class = _Checksummed

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return super()._index_key(signature, codegen), _SOURCES

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            compiled = super().load_overload(signature, context)
        except Exception as error:
            with contextlib.suppress(OSError):
                self.flush()  # first, since a filter may turn the warning into an error
            self._report(error)
            return None
        # Processes that save at the same moment can leave one's code under the other's key.
        return compiled if compiled and compiled.signature.args == tuple(signature) else None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except Exception as error:
            self._report(error)

    def _report(self, error: Exception) -> None:
        global _warned
        if is_interruption(error):
            raise error
        if not _warned:
            _warned = True
            problem = f"the kernel cache in {self.cache_path} is damaged or full ({error!r})"
            warnings.warn(f"gnnguard: {problem}, so kernels compile anew.", GuardWarning, 2)
