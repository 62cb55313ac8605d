"""Gathering a study's figures and tables from the tracking store."""
