"""Checking a deployment from one of its hosts."""
