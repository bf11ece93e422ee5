"""The failure that a user can put right."""


class InputError(Exception):
    """Bad input. The message names the cause and the remedy, and is shown without a traceback."""
