"""The failure that is shown to people as a message instead of a traceback."""

# Names a file in which a failed command leaves its message and its exit status, as JSON.
FAILURE_FILE = "NMT_FAILURE_FILE"


class NmtError(Exception):
    """Something the user can fix. The message names the place and the fix."""


class TransientError(NmtError):
    """A fault that may be gone at the next try. A command that meets one exits with `STATUS`."""

    STATUS = 75  # EX_TEMPFAIL
