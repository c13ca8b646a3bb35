"""The failure that is shown to people as a message instead of a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager

# Names a file in which a failed command leaves its message and its exit status, as JSON.
FAILURE_FILE = "NMT_FAILURE_FILE"


class NmtError(Exception):
    """Something the user can fix. The message names the place and the fix."""

    def __init__(self, *parts: object, names_option: bool = False) -> None:
        """`names_option` says that the fix is an option for reading a corpus, which not every command has."""
        super().__init__(*parts)
        self.names_option = names_option


class FileError(NmtError):
    """A fault at one line of a user's file."""

    def __init__(self, file: object, line: int, cause: str, names_option: bool = False) -> None:
        super().__init__(file, line, cause, names_option=names_option)
        self.file, self.line, self.cause = str(file), line, cause

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.cause}"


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
        if not place:
            raise
        kind = NmtError if isinstance(error, FileError) else type(error)
        raise kind(f"{place}: {error}") from None
