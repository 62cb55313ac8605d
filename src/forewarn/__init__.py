"""Early-warning models for tokamaks and storage rings."""
