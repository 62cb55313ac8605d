"""Readers for shot tables, logs and tables of runs."""
