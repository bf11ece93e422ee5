"""Making, launching and changing a campaign."""
