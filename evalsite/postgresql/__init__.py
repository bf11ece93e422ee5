"""Django's PostgreSQL backend, quicker to recover from a restart of the server."""
