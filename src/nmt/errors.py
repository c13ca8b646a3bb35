"""The failure that is shown to people as a message instead of a traceback."""


class NmtError(Exception):
    """Something the user can mend. The message names the place and the cure."""
