"""Simulated raters who work through a campaign over real HTTP."""
