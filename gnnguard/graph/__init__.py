"""Graph algorithms: they check their input, and are the only callers of kernels."""
