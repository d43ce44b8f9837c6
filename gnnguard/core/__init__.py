"""Settings, the matrix and the patch machinery. Nothing here imports a tensor library."""
