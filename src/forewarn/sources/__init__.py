"""Files and frames to episodes. Readers parse, and never fill or resample."""
