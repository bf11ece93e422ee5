"""One training loop for every family, with its checkpoints and measurements."""
