"""The values of `campaign_stage`: whether a bot's labels are all in."""

INTERIM, CLOSED_EARLY, FINAL = "interim", "closed early", "final"
STAGES = (INTERIM, CLOSED_EARLY, FINAL)
"""From the least finished to the most."""


def least_final(*stages: str) -> str:
    """Anything that is not a stage counts as final, as a file need not name one."""
    return next((stage for stage in STAGES if stage in stages), FINAL)
