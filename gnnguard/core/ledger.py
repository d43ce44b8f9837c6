"""The one write path to upstream. It remembers how to undo each change."""

from __future__ import annotations

import functools
import inspect
import itertools
import sys
from types import CodeType, FunctionType
from typing import Any, Callable, Collection, Iterator, MutableMapping

_ABSENT = object()
_serial = itertools.count()
_PREFIX = "_gnnguard_"


class Ledger:
    def __init__(self) -> None:
        self._undo: list[Callable[[], object]] = []

    def on_undo(self, action: Callable[[], object]) -> None:
        self._undo.append(action)

    def undo(self) -> None:
        while self._undo:
            self._undo[-1]()
            self._undo.pop()  # only now, so that a run after Ctrl-C misses nothing

    def set(self, owner: Any, name: str, value: Any) -> None:
        """Set an attribute of a module, class or function."""
        old = vars(owner).get(name, _ABSENT)

        def restore() -> None:
            if vars(owner).get(name, _ABSENT) is value:  # or else the program has replaced it
                delattr(owner, name) if old is _ABSENT else setattr(owner, name, old)

        self.on_undo(restore)
        setattr(owner, name, value)

    def set_item(self, mapping: MutableMapping[str, Any], key: str, value: Any) -> None:
        old = mapping.get(key, _ABSENT)
        self.on_undo(
            lambda: mapping.pop(key, None) if old is _ABSENT else mapping.update({key: old})
        )
        mapping[key] = value

    def wrap(
        self, function: FunctionType, wrapper: Callable[..., Any], rebinds: Collection[str] = ()
    ) -> None:
        """Make `function(...)` run `wrapper(original, ...)`, with the arguments passed by name.

        The function keeps its identity and gets new code, so earlier `from` imports, partials
        and pickles follow. TorchScript and `inspect` find the original through `__wrapped__`.
        """
        code = function.__code__
        if rebinds and is_wrapped(function):
            raise LookupError(f"rebinding names in {function.__qualname__} would skip a patch")
        for name in set(rebinds) - _names_in(code):
            raise LookupError(f"{function.__qualname__} does not use {name}")
        self._swap(function, wrapper, _forwarding_code)

    def wrap_loosely(self, function: FunctionType, wrapper: Callable[..., Any]) -> None:
        """Make any call of `function`, fitting or not, run `wrapper(original, args, kwargs)`."""
        self.set(function, "__signature__", inspect.signature(function))
        self.on_undo(lambda: _forget_parameters(function))
        self._swap(function, wrapper, _loose_code)
        _forget_parameters(function)

    def _swap(
        self, function: FunctionType, wrapper: Callable[..., Any], write: Callable[..., CodeType]
    ) -> None:
        code = function.__code__
        original = FunctionType(
            code, function.__globals__, None, function.__defaults__, function.__closure__
        )
        original.__kwdefaults__ = function.__kwdefaults__
        for name in ("__annotations__", "__doc__", "__module__", "__qualname__"):
            setattr(original, name, getattr(function, name))
        vars(original).update(vars(function))

        prefix = f"{_PREFIX}{next(_serial)}"
        forwarder = write(original, wrapper, prefix)
        self.set_item(function.__globals__, f"{prefix}_wrapper", wrapper)
        self.set_item(function.__globals__, f"{prefix}_original", original)
        self.set(function, "__wrapped__", original)
        self.on_undo(lambda: setattr(function, "__code__", code))
        function.__code__ = forwarder


def _forget_parameters(function: FunctionType) -> None:
    """Dynamo remembers those of each function that it has traced."""
    getattr(sys.modules.get("torch._dynamo.variables.functions"), "_spec_cache", {}).pop(
        function, None
    )


def is_wrapped(function: Any) -> bool:
    """Whether `Ledger.wrap` has given this function its code."""
    code = getattr(function, "__code__", None)
    return isinstance(code, CodeType) and forwards(code)


def wrappers_of(function: Any) -> Iterator[Any]:
    """Those that ledgers have put around it, from the outside in."""
    while is_wrapped(function):
        yield function.__globals__.get(function.__code__.co_names[0])
        function = function.__wrapped__


def forwards(code: CodeType) -> bool:
    """Whether this is such code, which only calls a wrapper."""
    return any(name.startswith(_PREFIX) for name in code.co_names)


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(item) for item in code.co_consts if isinstance(item, CodeType))
    return set(code.co_names).union(*inner)


def _forwarding_code(original: FunctionType, wrapper: Callable[..., Any], prefix: str) -> CodeType:
    """Code with the original's exact parameters and free variables: Dynamo needs both."""
    parameters = [
        parameter.replace(default=parameter.empty, annotation=parameter.empty)
        for parameter in inspect.signature(original, follow_wrapped=False).parameters.values()
    ]
    variadic = any(p.kind is p.VAR_POSITIONAL for p in parameters)
    by_position = [p for p in parameters if variadic and p.kind <= p.VAR_POSITIONAL]
    by_name = [p for p in parameters[len(by_position) :] if p.kind is not p.VAR_KEYWORD]
    # Raises TypeError when upstream's signature is not one that the wrapper was written for.
    inspect.signature(wrapper).bind(original, *by_position, **{p.name: p for p in by_name})

    arguments = [f"{p.name}={p.name}" if p in by_name else str(p) for p in parameters]
    signature = str(inspect.Signature(parameters))
    return _compiled(original.__code__, signature, ", ".join(arguments), prefix)


def _loose_code(original: FunctionType, wrapper: Callable[..., Any], prefix: str) -> CodeType:
    theirs = original.__code__
    code = _compiled(theirs, "(*args, **kwargs)", "args, kwargs", prefix)
    if not hasattr(code, "replace"):  # Python 3.7
        return code
    # Programs look in `co_varnames` for a parameter.
    names = theirs.co_varnames[: theirs.co_argcount + theirs.co_kwonlyargcount]
    names = tuple(dict.fromkeys((*code.co_varnames, *names)))
    return code.replace(co_varnames=names, co_nlocals=len(names))


def _compiled(code: CodeType, signature: str, arguments: str, prefix: str) -> CodeType:
    """With upstream's name, file and `def` line, which tracebacks then show."""
    free = ", ".join(code.co_freevars)
    name = code.co_name if code.co_name.isidentifier() else "anonymous"
    if not hasattr(code, "replace"):  # Python 3.7
        place = code.co_filename, code.co_firstlineno
        return _forwarder(free, signature, arguments, prefix, name, *place)
    shared = _forwarder(free, signature, arguments)  # compiling is most of a wrap's cost
    names = tuple(each.replace(_PREFIX, prefix, 1) for each in shared.co_names)
    fields: dict[str, Any] = {"co_qualname": name} if hasattr(code, "co_qualname") else {}
    fields.update(co_filename=code.co_filename, co_firstlineno=code.co_firstlineno)
    return shared.replace(co_name=name, co_names=names, **fields)


@functools.lru_cache(maxsize=64)
def _forwarder(
    free: str,
    signature: str,
    arguments: str,
    prefix: str = _PREFIX,
    name: str = "forward",
    filename: str = "",
    line: int = 2,
) -> CodeType:
    source = (
        "\n" * max(line - 2, 0)
        + f"def enclosing({free}):\n"
        + f" def {name}{signature}: "
        + (f"nonlocal {free}; " if free else "")
        + f"return {prefix}_wrapper({prefix}_original, {arguments})"
    )
    compiled = compile(source, filename, "exec", dont_inherit=True)
    for _ in ("enclosing", name):
        compiled = next(item for item in compiled.co_consts if isinstance(item, CodeType))
    return compiled


class View:
    """Stands for `base` with some attributes replaced, for the eyes of one upstream module."""

    def __init__(self, base: Any, **replaced: Any) -> None:
        vars(self).update(replaced, _view_base=base)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._view_base, name)


def globals_of(function: Any) -> dict[str, Any]:
    """The names that upstream's function sees, with any replacement that the program has made."""
    return inspect.unwrap(function).__globals__


def with_globals(function: Any, **replaced: Any) -> Any:
    """A copy of upstream's own function that sees some of its module's globals replaced.

    It skips the wrappers beneath, so a patch declares these names as `rebinds`.
    """
    function = inspect.unwrap(function)
    scope = {**function.__globals__, **replaced}
    copy = FunctionType(function.__code__, scope, None, function.__defaults__, function.__closure__)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy
