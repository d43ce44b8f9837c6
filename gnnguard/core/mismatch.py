"""Explain why a compiled extension does not load."""

from __future__ import annotations

import re
import sys


def explain(package: str, error: Exception) -> str:
    torch_version = getattr(sys.modules.get("torch"), "__version__", "?")
    text = " ".join(str(error).split())
    cause = getattr(error, "__cause__", None)  # newer torch hides the linker's message there
    text += f": {cause}" if cause else ""
    if re.search(r"CUDA version|libcu|libnv|libtorch_cuda|libc10_cuda", text):
        reason = f"it was built for another CUDA version than torch {torch_version}"
    elif re.search(r"undefined symbol|[Ss]ymbol not found|procedure could not be found", text):
        reason = f"it was built for another torch than {torch_version}"
    elif "graphbolt" in text.lower():
        reason = f"it has no GraphBolt library that fits torch {torch_version}"
    elif isinstance(error, ModuleNotFoundError):
        reason = "it imports a module that is missing"
    elif "GLIBC" in text:
        reason = "it was built for a newer C or C++ library than this system has"
    else:
        reason = f"it fails with torch {torch_version}"
    return f"{package} is installed but cannot be loaded: {reason} ({text})."
