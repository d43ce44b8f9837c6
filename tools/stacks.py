"""Build the matrix's upstream stacks, each once, in a cache outside the checkout.

python tools/stacks.py            print the stacks' names as JSON
python tools/stacks.py NAME...    build them and print each one's Python
"""

from __future__ import annotations

import argparse
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("GNNGUARD_STACKS", "~/.cache/gnnguard-stacks")).expanduser()
STACKS: dict[str, dict[str, list[str]]] = yaml.safe_load(
    (ROOT / "compat_matrix.yaml").read_bytes()
)["stacks"]
EVERY_STACK_NEEDS = ["numba", "PyYAML", "packaging", "tqdm", "pytest"]
# The packages put -O2 after CFLAGS, so only a wrapper has the last word. Most of each file's time
# goes to torch's headers, which the first file therefore precompiles, with its own flags.
QUICK_COMPILER = r"""#!/bin/bash
set -- "$@" -O0 -g0 -w
[[ $* == *" -c "* ]] || exec g++ "$@"
header=$0.h
if [ ! -e "$header" ]; then
  echo "#include <torch/extension.h>" > "$header"
  g++ $(sed -E 's/ (-[co] |-DTORCH_EXTENSION_NAME)[^ ]+//g' <<<"$*") -x c++-header "$header"
fi
exec g++ -include "$header" "$@"
"""


def build(name: str) -> Path:
    """Return the stack's Python, building the stack unless its recipe is unchanged."""
    recipe, prefix = STACKS[name], CACHE / name
    python, stamp = prefix / "bin" / "python", prefix / "recipe.json"
    wanted = json.dumps([recipe, EVERY_STACK_NEEDS], sort_keys=True)
    if stamp.exists() and stamp.read_text() == wanted:
        return python

    shutil.rmtree(prefix, ignore_errors=True)
    create = ["micromamba", "create", "--yes", "--root-prefix", CACHE / "mamba", "--prefix", prefix]
    _run(*create, "--override-channels", "--channel", "conda-forge", "pip", *recipe["conda"])
    install = [python, "-m", "pip", "install", "--quiet"]
    _run(*install, *recipe.get("pip", []), *EVERY_STACK_NEEDS)
    for requirement in recipe.get("source", []):
        _run(*install, "--no-deps", _compiled_wheel(python, requirement))
    if "pip_no_deps" in recipe:
        _run(*install, "--no-deps", *recipe["pip_no_deps"])
    if "pip_for_3_12" in recipe:  # as `gnnguard doctor` advises for DGL
        (folder,) = prefix.glob("lib/python3.??/site-packages")
        foreign = ["--no-deps", "--only-binary", ":all:", "--python-version", "3.12"]
        _run(*install, *foreign, "--target", folder, *recipe["pip_for_3_12"])
    stamp.write_text(wanted)
    return python


def _compiled_wheel(python: Path, requirement: str) -> Path:
    """Compile a torch extension for the CPU, unoptimised: good for tests, never for timing."""
    probe = "import sys, torch; print(sys.version_info[:2], torch.__version__)"
    abi = hashlib.sha256(subprocess.check_output([python, "-c", probe])).hexdigest()[:12]
    wheels = CACHE / "wheels" / f"{requirement}-{abi}"
    if not list(wheels.glob("*.whl")):
        with tempfile.TemporaryDirectory() as scratch:
            compiler = Path(scratch, "g++")
            compiler.write_text(QUICK_COMPILER)
            compiler.chmod(0o755)
            # Those of 2019 build for CUDA whenever a toolkit exists.
            Path(scratch, "sitecustomize.py").write_text(
                "import torch.utils.cpp_extension as e; e.CUDA_HOME = None"
            )
            flags = ["--quiet", "--no-deps", "--no-build-isolation", "--no-cache-dir"]
            _run(
                *[python, "-m", "pip", "wheel", *flags, "--wheel-dir", wheels, requirement],
                CC=str(compiler),
                CXX=str(compiler),
                PYTHONPATH=scratch,
                FORCE_ONLY_CPU="1",
            )
    return next(wheels.glob("*.whl"))


def _run(*command: str | Path, **env: str) -> None:
    subprocess.run(command, check=True, env={**os.environ, **env}, stdout=sys.stderr)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Build upstream stacks, or list them.")
    parser.add_argument("names", nargs="*", metavar="NAME")
    names = parser.parse_args().names
    print("\n".join(str(build(name)) for name in names) or json.dumps(list(STACKS)))
