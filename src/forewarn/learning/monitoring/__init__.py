"""A frozen model on new data: which shots are new to it, what drifted, and what still holds."""
