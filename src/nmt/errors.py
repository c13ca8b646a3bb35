"""The failure that is shown to people as a message instead of a traceback."""


class NmtError(Exception):
    """Something the user can mend. The message names the place and the cure."""


class PassingError(NmtError):
    """A fault that may be gone at the next try. A command that meets one exits with `STATUS`."""

    STATUS = 75  # EX_TEMPFAIL
