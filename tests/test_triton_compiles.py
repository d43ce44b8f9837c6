"""Without a GPU, the Triton kernels can still be compiled to machine code for one."""

import pytest
from support import require, run_code

require("triton")

COMPILE = """
    import importlib, triton
    from triton.backends.compiler import GPUTarget

    module = importlib.import_module("gnnguard.kernels.cuda.{module}")
    kernel, constants = getattr(module, "{kernel}"), {constants}
    for floats in ("*fp32", "*fp64"):
        types = dict(queries=floats, columns=floats, count="i32", size="i32", dims="i32",
                     reach="*fp64", gaps="*fp64")
        signature = {{
            name: "constexpr" if name in constants else types.get(name, "*i64")
            for name in kernel.arg_names
        }}
        source = triton.compiler.ASTSource(kernel, signature, constants)
        target, options = GPUTarget("cuda", 90, 32), {{"enable_fp_fusion": False}}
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
def test_compiles_for_sm_90(module, kernel, constants):
    code = COMPILE.format(module=module, kernel=kernel, constants=constants)
    sizes = run_code(code, TRITON_INTERPRET=None).stdout.split()
    assert len(sizes) == 2 and min(map(int, sizes)) > 1000
