"""Only its graph of pipes."""
