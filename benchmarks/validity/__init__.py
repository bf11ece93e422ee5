"""Simulated studies with a known truth: how often intervals cover it, and equal bots are called different."""
