"""One module per kind of bot. `botrunner.registry` imports each only when it is wanted."""
