"""NumPy's removed aliases, which come back on request only."""

from __future__ import annotations

import importlib
import re
import sys
from typing import TYPE_CHECKING, Any

from . import hooks

if TYPE_CHECKING:
    from .ledger import Ledger

# Each old name -> an expression for it, as a program would write that today.
ALIASES = {
    **{name: name for name in ("bool", "complex", "float", "int", "object", "str")},
    **{name: name for name in ("math", "warnings")},
    **dict.fromkeys(("Inf", "Infinity", "PINF", "infty"), "np.inf"),
    **dict.fromkeys(("NAN", "NaN"), "np.nan"),
    **{f"{name}0": f"np.{name}_" for name in ("bytes", "object", "str")},
    **{
        name: f"np.exceptions.{name}"
        for name in ("AxisError", "ComplexWarning", "RankWarning", "VisibleDeprecationWarning")
    },
    "NINF": "-np.inf",
    "NZERO": "-0.0",
    "PZERO": "0.0",
    "alen": "len",
    "alltrue": "np.all",
    "asfarray": "lambda a, dtype=float: np.asarray(a, dtype)",
    "asscalar": "lambda a: a.item()",
    "bool8": "np.bool_",
    "cfloat": "np.complex128",
    "complex_": "np.complex128",
    "cumproduct": "np.cumprod",
    "float_": "np.float64",
    "in1d": "lambda *args, **kwargs: np.isin(*args, **kwargs).ravel()",
    "int0": "np.intp",
    "long": "int",
    "longfloat": "np.longdouble",
    "mat": "np.asmatrix",
    "msort": "lambda a: np.sort(a, axis=0)",
    "product": "np.prod",
    "round_": "np.round",
    "row_stack": "np.vstack",
    "sometrue": "np.any",
    "string_": "np.bytes_",
    "trapz": "np.trapezoid",
    "typeDict": "np.sctypeDict",
    "uint0": "np.uintp",
    "unicode": "str",
    "unicode_": "np.str_",
}
_COMPLAINT = (
    r"module 'numpy' has no attribute '(\w+)'|`np\.(\w+)` was removed"
    r"|cannot import name '(\w+)' from 'numpy'"
)


def install(ledger: Ledger) -> None:
    hooks.when_imported(ledger, "numpy", lambda numpy: _answer_for(ledger, numpy))


def _answer_for(ledger: Ledger, numpy: Any) -> None:
    from .probes import is_probing
    from .site import Site

    usual = vars(numpy).get("__getattr__")
    scope = {"np": numpy, **{name: importlib.import_module(name) for name in ("math", "warnings")}}

    def __getattr__(name: str) -> Any:
        if name not in ALIASES or is_probing(hooks.importer(2), "attribute"):
            return usual(name)
        Site("numpy", "old_numpy").old_spelling(f"np.{name}", ALIASES[name])
        return eval(ALIASES[name], scope)

    if usual is not None:  # or else it is from before any removal
        ledger.set(numpy, "__getattr__", __getattr__)


def suggest() -> None:
    """At exit: if the program died of one of these names, say how to have it back."""
    error = getattr(sys, "last_value", None)
    found = isinstance(error, (AttributeError, ImportError)) and re.search(_COMPLAINT, str(error))
    name = found and "".join(found.groups(""))
    if name in ALIASES:
        print(
            f"gnnguard: NumPy has removed np.{name}. Set GNNGUARD_OLD_NUMPY=1 to bring it and its "
            "like back.",
            file=sys.stderr,
        )
