"""The values of `campaign_stage`: whether a bot's labels are all in."""

INTERIM, CLOSED_EARLY, FINAL = "interim", "closed early", "final"
STAGES = (INTERIM, CLOSED_EARLY, FINAL)
"""From the least finished to the most."""
