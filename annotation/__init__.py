"""Campaigns, raters and their judgements."""
