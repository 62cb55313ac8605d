"""A page of figures and tables, as one HTML file. It knows nothing of the store."""
