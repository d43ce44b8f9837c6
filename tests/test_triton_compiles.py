"""Without a GPU, the Triton kernels can still be compiled to machine code for one."""

import sys
from pathlib import Path

import pytest
from support import require, run_code, search_path

require("triton")
# A stack's `pip_aside` packages. A compiler that crashes takes the user's process with it.
OTHER_RELEASES = sorted(Path(sys.prefix, "aside").glob("triton==*"))

COMPILE = """
    import importlib, pathlib, triton
    release = tuple(map(int, triton.__version__.split(".")[:2]))
    if release < (3, 0):
        target = "cuda", 90
        # Its last step builds a launcher against the driver, which only a machine with a GPU has.
        triton.compiler.backends.cuda.CUDABackend.make_launcher_stub = lambda *_: None
        triton.compiler.compiler.CompiledKernel.__init__ = lambda self, _, path: setattr(
            self, "asm", {{"cubin": next(pathlib.Path(path).parent.glob("*.cubin")).read_bytes()}}
        )
    else:
        target = importlib.import_module("triton.backends.compiler").GPUTarget("cuda", 90, 32)

    module = importlib.import_module("gnnguard.kernels.cuda.{module}")
    kernel, constants = getattr(module, "{kernel}"), {constants}
    for floats in ("*fp32", "*fp64"):
        types = dict(queries=floats, columns=floats, count="i32", size="i32", dims="i32",
                     reach="*fp64", gaps="*fp64")
        signature = {{
            name: "constexpr" if name in constants else types.get(name, "*i64")
            for name in kernel.arg_names
        }}
        fixed = constants
        if release < (3, 2):  # parameters go by position, and constants have no type
            place = kernel.arg_names.index
            signature = {{place(name): kind for name, kind in signature.items() if name not in constants}}
            fixed = {{place(name): value for name, value in constants.items()}}
        source, options = triton.compiler.ASTSource(kernel, signature, fixed), {{"enable_fp_fusion": False}}
        print(len(triton.compile(source, target, options).asm["cubin"]))
"""
TILE = {"QUERIES": 16, "POINTS": 64}


@pytest.mark.parametrize(
    "module,kernel,constants",
    [
        ("neighbours", "k_nearest_kernel", {**TILE, "SKIP_SELF": False, "SLOTS": 2}),
        ("neighbours", "k_nearest_kernel", {**TILE, "SKIP_SELF": True, "SLOTS": 128}),
        ("neighbours", "within_kernel", {**TILE, "SKIP_SELF": True, "COUNTING": True}),
        ("neighbours", "within_kernel", {**TILE, "SKIP_SELF": False, "COUNTING": False}),
        ("farthest", "sample_kernel", {"POINTS": 1024}),
    ],
)
@pytest.mark.parametrize("folder", [None, *OTHER_RELEASES], ids=lambda path: path and path.name)
def test_compiles_for_sm_90(module, kernel, constants, folder):
    code = COMPILE.format(module=module, kernel=kernel, constants=constants)
    path = {} if folder is None else {"PYTHONPATH": search_path(folder)}
    sizes = run_code(code, TRITON_INTERPRET=None, **path).stdout.split()
    assert len(sizes) == 2 and min(map(int, sizes)) > 1000
