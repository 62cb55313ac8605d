"""Users' files in, clocked and split slices out."""
