"""Make TorchScript compile functions anew, once a class in their signatures has been exchanged.

What is scripted already goes on working. What is scripted next must not call into it.
"""

from __future__ import annotations

from typing import Any

from torch import _jit_internal
from torch.jit import _recursive, _state

# torch drops the declarations of a function's overloads as it compiles them.
_declarations: dict[str, list[Any]] = {}


def can_forget(cls: type) -> bool:
    """Not if an overloaded function was compiled with it before its declarations were seen."""
    _declarations.update(_jit_internal._overloaded_fns)
    return not any(
        cls.__name__ in str(overload.schema)
        for function in list(_state._jit_function_overload_caching)
        if _jit_internal._qualified_name(function) not in _declarations
        for overload in _state._try_get_jit_cached_overloads(function)
    )


def forget(cls: type) -> None:
    if _state._get_script_class(cls) is None:
        return
    for function in list(_state._jit_function_overload_caching):
        name = _jit_internal._qualified_name(function)
        if name in _declarations:
            del _state._jit_function_overload_caching[function]
            _jit_internal._overloaded_fns[name] = _declarations[name]
    _state._jit_caching_layer.clear()
    _recursive.concrete_type_store.type_store.clear()
