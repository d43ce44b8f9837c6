"""What the patches for old checkpoints and pickles share between PyG and DGL."""
