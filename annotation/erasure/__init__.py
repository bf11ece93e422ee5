"""Erasing what one rater gave."""
