"""numba kernels. They release the GIL and run on the threads of `runtime.in_parallel`."""
