"""What the tools in tools/old_releases saved on real old releases."""

import io
import sys

import pytest
import torch
from support import ROOT, older, require

sys.path.append(str(ROOT / "tools" / "old_releases"))  # also for the classes that pickles name
require("torch", "1.13")
from compare_layers import compare, read  # noqa: E402, F401

FOLDER = ROOT / "tests" / "stored" / "old"
FLOORS = {"torch_geometric": "2.3.1", "dgl": "1.1.3"}


def releases(kind, library=""):
    return sorted(path.stem.partition("-")[2] for path in FOLDER.glob(f"{kind}-{library}*.xz"))


def recording(kind, release):
    """Its path. Skips where the installed library is too old to convert it."""
    library, version = release.split("-")
    require(library, FLOORS[library])
    if older(library, version):
        pytest.skip(f"needs {library} {version}")
    return FOLDER / f"{kind}-{release}.xz"


def reloaded(value, **options):
    file = io.BytesIO()
    torch.save(value, file)
    return torch.load(io.BytesIO(file.getvalue()), **options)
