"""Each command parses its arguments, calls a workflow and prints."""
