"""What a campaign will cost and what it can detect, before anything is spent."""
