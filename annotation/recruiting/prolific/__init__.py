"""Prolific. By pasted link and payment files, or through the API once a campaign may use the token."""
