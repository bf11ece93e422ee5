"""Researchers' accounts, who may open a page, and the frame that their pages share."""
