"""Message passing in one pass over the edges, with no row of features for each."""
