"""All that a floor knows of those above it: task types, recruiting platforms and hooks."""
