"""Simulated machines, for trying everything without private data."""
