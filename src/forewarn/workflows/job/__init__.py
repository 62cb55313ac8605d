"""One training job: its search, its study, and what identifies it."""
