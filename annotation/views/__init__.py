"""Thin edges: rater pages, console and API."""
