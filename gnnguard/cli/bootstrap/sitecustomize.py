"""Imported at start-up by every Python below `gnnguard run`."""

import atexit
import importlib.util
import os
import sys

_here = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [path for path in sys.path if os.path.abspath(path) != _here]

# The program may start a Python from another environment, one that has no gnnguard.
if importlib.util.find_spec("gnnguard"):
    importlib.import_module("gnnguard.core.report").show_at_the_end()
    atexit.register(importlib.import_module("gnnguard.core.old_numpy").suggest)

# This file hides the environment's own sitecustomize, so run that one too.
_this = sys.modules.pop("sitecustomize")
if importlib.util.find_spec("sitecustomize"):
    importlib.import_module("sitecustomize")
else:
    sys.modules["sitecustomize"] = _this
