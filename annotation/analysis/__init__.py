"""Ratings files in; tables, plots and the report out. Needs no Django."""
