"""A whole study as one page of figures and tables."""
