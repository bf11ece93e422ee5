"""Bytes to tables and conversations."""
