"""What ships: the whole chain from raw samples to an alarm."""
