"""Disruption times from the plasma current, for machines that have no table of them."""
