"""Run the `gnnguard` command, here or in an installation that lacks some packages."""

import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from support import ROOT, python


def gnnguard(*arguments, **options):
    return python("-m", "gnnguard", *arguments, check=False, **options)


class Installation:
    """A virtual environment with links to this one's packages, but for those with a prefix."""

    def __init__(self, folder, without):
        venv.create(folder, symlinks=True)
        self.python = folder / "bin" / "python"
        self.packages = folder / "lib" / "python{}.{}".format(*sys.version_info) / "site-packages"
        for package in Path(sysconfig.get_path("platlib")).iterdir():
            if not package.name.startswith(without) and package.suffix != ".pth":
                (self.packages / package.name).symlink_to(package)

    def gnnguard(self, *arguments, stdout=subprocess.PIPE, **env):
        return subprocess.run(
            [self.python, "-m", "gnnguard", *arguments],
            stdout=stdout,
            stderr=subprocess.PIPE,
            text=True,
            timeout=1200,
            env={**os.environ, "PYTHONPATH": str(ROOT), **env},
        )


WITHOUT_TORCH = ("torch", "dgl", "pyg_lib", "triton")
PYG_ALONE = ("dgl", "pyg_lib", "triton", "torch_cluster", "torch_s")
