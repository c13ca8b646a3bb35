"""The failure that is shown to people as a message instead of a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager

# Names a file in which a failed command leaves its message and its exit status, as JSON.
FAILURE_FILE = "NMT_FAILURE_FILE"


class NmtError(Exception):
    """Something the user can fix. The message names the place and the fix."""


class TransientError(NmtError):
    """A fault that may be gone at the next try. A command that meets one exits with `STATUS`."""

    STATUS = 75  # EX_TEMPFAIL


class MissingError(NmtError):
    """A corpus or a model that params.yaml names is not on this machine."""


@contextmanager
def blaming(place: str) -> Iterator[None]:
    """Put the place before the message of an error in the block. An empty one adds nothing."""
    try:
        yield
    except NmtError as error:
        raise type(error)(f"{place}: {error}" if place else str(error)) from None
