"""Buying only the labels that can change a result."""
