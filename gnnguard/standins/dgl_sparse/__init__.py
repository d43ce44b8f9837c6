"""The native library of dgl.sparse, on torch's sparse tensors."""
