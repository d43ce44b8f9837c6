"""One file per fault. Each has a `PATCH` and a `reproduce()` that asserts the right result."""
