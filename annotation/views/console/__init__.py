"""The pages on which researchers run their studies."""
