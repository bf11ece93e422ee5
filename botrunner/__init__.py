"""Bots: loading, decoding and training. Needs neither Django nor Celery."""
