"""A rater's way from consent to the completion code."""
