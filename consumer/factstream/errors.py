"""Errors that a user can act on."""


class FactstreamError(Exception):
    """Its message names the cause and the fix, so commands print it without a traceback."""
