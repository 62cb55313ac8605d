"""Risks in, scores out, on NumPy and SciPy alone."""
