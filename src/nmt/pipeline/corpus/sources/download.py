"""Fetching a URL once: from a mirror folder, from earlier downloads, or from the network."""

import fcntl
import glob
import gzip
import hashlib
import os
import re
import zlib
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

import requests
import tenacity
import urllib3

from nmt.engine.formats.base.unpack import unpacked_limit
from nmt.pipeline.project.params.data import Location
from nmt.system.errors import NmtError, TransientError
from nmt.system.progress import Progress, say
from nmt.system.secrets import expand, shown
from nmt.system.storage import sha256, write_text

TIMEOUT_SECONDS = 30.0
TRIES = 5  # one that gets further than any before counts as the first again
BACKOFF = tenacity.wait_exponential()  # 1, 2, 4 and 8 seconds
TRANSIENT_STATUSES = (408, 425, 429)
MAX_RETRY_AFTER_SECONDS = 300


class _BusyError(TransientError):
    """The server's own answer, which may say when to try again."""

    def __init__(self, answer: str, retry_after: str) -> None:
        super().__init__(answer)
        try:
            self.seconds = urllib3.Retry().parse_retry_after(retry_after)
        except urllib3.exceptions.InvalidHeader:
            self.seconds = 0


@dataclass(frozen=True)
class Checksum:
    algorithm: str
    expected: str

    def of(self, path: Path) -> str:
        with path.open("rb") as file:
            return hashlib.file_digest(file, self.algorithm).hexdigest()

    def holds(self, path: Path) -> bool:
        return self.of(path) == self.expected.lower()

    def complaint(self, name: str, path: Path) -> str:
        return f"{name} has the {self.algorithm} {self.of(path)}, not {self.expected}."


def fetch(url: str, checksum: Checksum | None, cache: Path, fresh: bool = False, by_name: bool = True) -> Path:
    """With `fresh`, an earlier download counts only if the server still gives its ETag.

    Without `by_name`, a mirror's file counts only if it lies under the address's path, or has the checksum.
    """
    name = Location(url=url).file_name
    notes = []
    by_name &= "/OPUS-" not in url  # where every corpus of a pair has the same name
    for copy in _mirrored(url, by_name, anywhere=checksum is not None):
        if checksum is None or checksum.holds(copy):
            return copy
        notes.append(f"In NMT_MIRROR, {checksum.complaint(str(copy), copy)}")
        say(f"Warning: {notes[-1]} It is not used.")

    folder = cache / checksum.expected.lower()[:32] if checksum else _folder(url, cache)
    folder.mkdir(parents=True, exist_ok=True)
    done, partial = folder / "file", folder / "partial"
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if done.exists() and (checksum.holds(done) if checksum else not fresh or _is_unchanged(url, folder)):
            return done
        try:
            resumed = _download(url, partial, name, pinned=checksum is not None)
            if resumed and checksum and not _is_right(partial, checksum):
                partial.unlink()  # its first part may have been the wrong one
                _download(url, partial, name, pinned=True)
        except TransientError as error:
            place = name if by_name or checksum else _path_of(url)
            hint = f"Run the command again to resume, or put {place} in a folder that NMT_MIRROR names."
            raise TransientError(" ".join([f"Could not download {shown(url)}: {error}.", *notes, hint])) from None
        if checksum and not _is_right(partial, checksum):
            complaint = checksum.complaint(shown(url), partial)
            partial.unlink()
            raise NmtError(f"Wrong checksum: {complaint} If the file is the one you want, correct params.yaml.")
        (folder / "etag").unlink(missing_ok=True)
        partial.replace(done)
        if (folder / "validator").exists():
            (folder / "validator").replace(folder / "etag")
        return done


def _is_right(partial: Path, checksum: Checksum) -> bool:
    """`Content-Encoding: gzip` is either a label on a .gz file or packing for the journey. The checksum tells which."""
    if checksum.holds(partial):
        return True
    if not partial.with_name("gzip-encoded").exists():
        return False
    plain, room = partial.with_name("decoded"), unpacked_limit(_size(partial))
    try:
        with gzip.open(partial) as packed, plain.open("wb") as file:
            while room > 0 and (block := packed.read(2**20)):
                room -= file.write(block)
        return checksum.holds(plain) and bool(plain.replace(partial))
    except (gzip.BadGzipFile, EOFError, zlib.error):
        return False
    finally:
        plain.unlink(missing_ok=True)


def refresh(url: str, cache: Path) -> None:
    """Bring a URL that has no checksum up to date, and note its content for `revision`."""
    write_text(_folder(url, cache) / "revision", sha256(fetch(url, None, cache, fresh=True)))


def revision(url: str, cache: Path) -> str | None:
    """The sha256 of a URL's content when it was last refreshed."""
    try:
        return (_folder(url, cache) / "revision").read_text()
    except (FileNotFoundError, NmtError):  # a clone may lack the variables, and still use what DVC pulled
        return None


def _folder(url: str, cache: Path) -> Path:
    return cache / hashlib.sha256(expand(url).encode()).hexdigest()[:32]


def _is_unchanged(url: str, folder: Path) -> bool:
    tag = (folder / "etag").read_text() if (folder / "etag").exists() else ""
    if not tag.startswith('"'):  # a date or a weak tag can stay while the content changes
        return False
    headers = {"Accept-Encoding": "identity", "If-None-Match": tag}
    try:
        with requests.get(expand(url), headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as response:
            return response.status_code == 304 or (response.ok and response.headers.get("ETag") == tag)
    except requests.RequestException:
        return False


def _path_of(url: str) -> str:
    return "/".join(part for part in unquote(urlsplit(url).path).split("/") if part.strip("."))


def _mirrored(url: str, by_name: bool, anywhere: bool) -> list[Path]:
    """Other subfolders are searched only with a checksum: a name alone could find another corpus's file."""
    folders = [Path(folder).expanduser() for folder in os.environ.get("NMT_MIRROR", "").split(":") if folder]
    name, found = Location(url=url).file_name, []
    for folder in folders:
        found += [folder / (urlsplit(url).hostname or "") / _path_of(url), folder / _path_of(url)]
        found += sorted(folder.glob(f"**/{glob.escape(name)}")) if anywhere else [folder / name] * by_name
    return [path for path in dict.fromkeys(found) if path.is_file()]


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _download(url: str, partial: Path, name: str, pinned: bool) -> bool:
    """Complete `partial`. Returns whether it was put together from several answers."""
    furthest = _size(partial)

    def note_progress(state: tenacity.RetryCallState) -> None:
        nonlocal furthest
        if _size(partial) > furthest:
            furthest, state.attempt_number = _size(partial), 1

    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(TransientError),
        after=note_progress,
        stop=tenacity.stop_after_attempt(TRIES),
        wait=_pause,
        before_sleep=lambda state: say(f"{name}: {_failure(state)}; trying again in {state.upcoming_sleep:g} s"),
        reraise=True,
    )
    return retrying(_try, url, partial, name, pinned)


def _failure(state: tenacity.RetryCallState) -> BaseException | None:
    return state.outcome.exception() if state.outcome else None


def _pause(state: tenacity.RetryCallState) -> float:
    error = _failure(state)
    asked = error.seconds if isinstance(error, _BusyError) else 0
    if asked > MAX_RETRY_AFTER_SECONDS:
        raise TransientError(f"{error}, and asks to wait {asked / 60:.0f} minutes")
    return max(BACKOFF(state), asked)


def _try(url: str, partial: Path, name: str, pinned: bool) -> bool:
    try:
        return _request(url, partial, name, pinned)
    except requests.TooManyRedirects:
        raise NmtError(f"{shown(url)} redirects in a circle. Correct the URL in params.yaml.") from None
    except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
        raise TransientError(_reason(error)) from None


def _reason(error: Exception) -> str:
    if isinstance(error, requests.Timeout | urllib3.exceptions.TimeoutError):
        return f"no answer for {TIMEOUT_SECONDS:g} s"
    if isinstance(error, requests.exceptions.SSLError):
        return "the TLS connection could not be verified"
    return "the server cannot be reached" if isinstance(error, requests.ConnectionError) else "the connection broke"


def _request(url: str, partial: Path, name: str, pinned: bool) -> bool:
    validator = partial.with_name("validator")
    known = validator.read_text() if validator.exists() else ""
    # Without a checksum or a validator, nothing would show that the file changed between two parts.
    start = _size(partial) if pinned or known else 0
    headers = {"Accept-Encoding": "identity"}
    if start:
        headers |= {"Range": f"bytes={start}-"} | ({"If-Range": known} if known else {})

    with requests.get(expand(url), headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as response:
        status = response.status_code
        answer = f"the server answered {status} {response.reason}"
        span = re.fullmatch(r"bytes (\d+)-\d+/(\d+)", response.headers.get("Content-Range", ""))
        # Some servers and proxies ignore If-Range, and send the rest of a file that has changed.
        changed = known and _validator(response) not in ("", known)
        if status == 416 or (status == 206 and (changed or not (span and int(span[1]) == start))):
            partial.unlink(missing_ok=True)
            raise TransientError("the server could not resume")
        if status >= 500 or status in TRANSIENT_STATUSES:
            raise _BusyError(answer, response.headers.get("Retry-After", ""))
        if status in (401, 403, 407):
            raise NmtError(
                f"Could not download {shown(url)}: {answer}, so a login or token is missing, wrong or expired. "
                "Put the login in ~/.netrc, or write $NAME in the address and export that variable."
            )
        if status not in (200, 206):
            raise NmtError(f"Could not download {shown(url)}: {answer}. Correct the URL in params.yaml.")
        if status == 206 and span:
            total = int(span[2])
        else:
            length = response.headers.get("Content-Length", "")
            start, total = 0, int(length) if length.isdigit() else 0
            partial.unlink(missing_ok=True)
            validator.write_text(_validator(response))
        if "gzip" in response.headers.get("Content-Encoding", ""):
            partial.with_name("gzip-encoded").touch()
        # The bytes are kept as sent: some servers label a .gz file as gzip-encoded.
        with partial.open("ab") as file, Progress(name, total or None, "bytes", start) as progress:
            while block := response.raw.read1(2**20, decode_content=False):
                progress.advance(file.write(block))
            file.flush()
            os.fsync(file.fileno())
        if total and _size(partial) != total:
            raise TransientError("the connection broke")
    if not pinned and "text/html" in response.headers.get("Content-Type", "") and _is_web_page(partial):
        partial.unlink()
        raise NmtError(f"{shown(url)} gave a web page, not a corpus. Give the address of the file itself.")
    return start > 0


def _validator(response: requests.Response) -> str:
    tag = response.headers.get("ETag", "")
    return tag if tag.startswith('"') else response.headers.get("Last-Modified", "")


def _is_web_page(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(512).lstrip().lower().startswith((b"<!doctype html", b"<html"))
