"""Comparing registered versions, and moving their aliases."""
