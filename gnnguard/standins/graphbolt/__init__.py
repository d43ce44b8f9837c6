"""GraphBolt's native library, on gnnguard's kernels."""
