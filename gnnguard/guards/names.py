"""What an attribute's name says about it."""

_EDGE_WORDS = ("weight", "bond", "length", "dist", "capacity", "relation")


def sounds_like_edges(name: str) -> bool:
    """Whether a person would take it for the edges', and PyG, given a tie, for the nodes'."""
    return name.startswith(_EDGE_WORDS) and "edge" not in name and "node" not in name
