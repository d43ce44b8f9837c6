"""Imported once by `gnnguard verify`'s fork server, so that each run starts in milliseconds."""

import contextlib
import importlib
import warnings

warnings.simplefilter("ignore")
for _module in ("gnnguard.core.matrix", "torch", "torch_geometric.nn"):
    with contextlib.suppress(Exception):  # the run that needs it reports the cause
        importlib.import_module(_module)
