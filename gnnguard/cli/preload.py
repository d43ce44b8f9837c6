"""Imported once by `gnnguard verify`'s fork server, so that each run starts in milliseconds."""

import contextlib
import gc
import importlib
import signal
import warnings

from ..core.hooks import is_installed

_MODULES = ["gnnguard.core.matrix", "torch", "torch_geometric.nn", "numba.np.arraymath"]
if is_installed("dgl"):  # patches change how DGL itself imports, so only what it uses
    _MODULES += ["networkx", "pandas", "pydantic.main", "scipy.sparse.linalg", "scipy.spatial"]

signal.signal(signal.SIGINT, signal.SIG_DFL)  # no traceback from each process at Ctrl-C
warnings.simplefilter("ignore")
for _module in _MODULES:
    with contextlib.suppress(Exception):  # the run that needs it reports the cause
        importlib.import_module(_module)
gc.freeze()  # or each run's collector would copy the pages of all these objects
