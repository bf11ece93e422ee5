"""The JSON API, for scripts and training pipelines."""
