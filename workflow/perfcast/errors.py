"""The one kind of failure that users see without a traceback."""


class PerfcastError(Exception):
    """A failure whose message names the cause and, where there is one, the fix."""
