"""From a source to clocked, split slices: choosing signals, clock and flattop from the data."""
