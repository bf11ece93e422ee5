"""The Django project: command line, settings, addresses and processes."""
