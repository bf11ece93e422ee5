"""Work in which a bot replies while a rater waits."""
