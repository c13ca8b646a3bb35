"""Fetching a URL once: from a mirror folder, from earlier downloads, or from the network."""

import fcntl
import glob
import hashlib
import os
import re
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import requests
import urllib3

from nmt.errors import NmtError, PassingError
from nmt.params.data import Location
from nmt.progress import Progress, say
from nmt.storage import sha256, write_text

TIMEOUT_SECONDS = 30.0
# Pauses between tries. A try that gets further than any before starts the list again.
PAUSES = (1.0, 2.0, 4.0, 8.0)
PASSING_STATUSES = (408, 425, 429)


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


def fetch(url: str, checksum: Checksum | None, cache: Path, fresh: bool = False) -> Path:
    """With `fresh`, an earlier download counts only if the server still gives its ETag."""
    name = Location(url=url).file_name
    notes = []
    for copy in _mirrored(name, deep=checksum is not None):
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
            if resumed and checksum and not checksum.holds(partial):
                partial.unlink()  # its first part may have been the wrong one
                _download(url, partial, name, pinned=True)
        except PassingError as error:
            cure = f"Run the command again to resume, or put {name} in a folder that NMT_MIRROR names."
            raise PassingError(" ".join([f"Could not download {shown(url)}: {error}.", *notes, cure])) from None
        if checksum and not checksum.holds(partial):
            complaint = checksum.complaint(shown(url), partial)
            partial.unlink()
            raise NmtError(f"Wrong checksum: {complaint} If the file is the one you want, correct params.yaml.")
        (folder / "etag").unlink(missing_ok=True)
        partial.replace(done)
        if (folder / "validator").exists():
            (folder / "validator").replace(folder / "etag")
        return done


def refresh(url: str, cache: Path) -> None:
    """Bring a URL that has no checksum up to date, and note its content for `revision`."""
    write_text(_folder(url, cache) / "revision", sha256(fetch(url, None, cache, fresh=True)))


def revision(url: str, cache: Path) -> str | None:
    """The sha256 of a URL's content when it was last refreshed."""
    path = _folder(url, cache) / "revision"
    return path.read_text() if path.exists() else None


def _folder(url: str, cache: Path) -> Path:
    return cache / hashlib.sha256(url.encode()).hexdigest()[:32]


def _is_unchanged(url: str, folder: Path) -> bool:
    tag = (folder / "etag").read_text() if (folder / "etag").exists() else ""
    if not tag.startswith('"'):  # a date or a weak tag can stay while the content changes
        return False
    headers = {"Accept-Encoding": "identity", "If-None-Match": tag}
    try:
        with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as response:
            return response.status_code == 304 or (response.ok and response.headers.get("ETag") == tag)
    except requests.RequestException:
        return False


def shown(url: str) -> str:
    """The address without the password or token that it may carry."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def _mirrored(name: str, deep: bool) -> list[Path]:
    """Subfolders are searched only with a checksum: a name alone could find another corpus's file."""
    folders = [Path(folder).expanduser() for folder in os.environ.get("NMT_MIRROR", "").split(":") if folder]
    pattern = "**/" * deep + glob.escape(name)
    return [path for folder in folders for path in sorted(folder.glob(pattern)) if path.is_file()]


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _download(url: str, partial: Path, name: str, pinned: bool) -> bool:
    """Complete `partial`. Returns whether it was put together from several answers."""
    failures, furthest = 0, _size(partial)
    while True:
        try:
            return _request(url, partial, name, pinned)
        except requests.TooManyRedirects:
            raise NmtError(f"{shown(url)} redirects in a circle. Correct the URL in params.yaml.") from None
        except (requests.RequestException, urllib3.exceptions.HTTPError, PassingError) as error:
            if _size(partial) > furthest:
                failures, furthest = 0, _size(partial)
            if failures == len(PAUSES):
                raise PassingError(_reason(error)) from None
            say(f"{name}: {_reason(error)}; trying again in {PAUSES[failures]:g} s")
            time.sleep(PAUSES[failures])
            failures += 1


def _reason(error: Exception) -> str:
    if isinstance(error, PassingError):
        return str(error)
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

    with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as response:
        status = response.status_code
        answer = f"the server answered {status} {response.reason}"
        span = re.fullmatch(r"bytes (\d+)-\d+/(\d+)", response.headers.get("Content-Range", ""))
        if status == 416 or (status == 206 and not (span and int(span[1]) == start)):
            partial.unlink(missing_ok=True)
            raise PassingError("the server could not resume")
        if status >= 500 or status in PASSING_STATUSES:
            raise PassingError(answer)
        if status not in (200, 206):
            raise NmtError(f"Could not download {shown(url)}: {answer}. Correct the URL in params.yaml.")
        if status == 206 and span:
            total = int(span[2])
        else:
            length = response.headers.get("Content-Length", "")
            start, total = 0, int(length) if length.isdigit() else 0
            partial.unlink(missing_ok=True)
            tag = response.headers.get("ETag", "")
            validator.write_text(tag if tag.startswith('"') else response.headers.get("Last-Modified", ""))

        # The bytes are kept as sent: some servers label a .gz file as gzip-encoded.
        with partial.open("ab") as file, Progress(name, total or None, "bytes", start) as progress:
            while block := response.raw.read1(2**20, decode_content=False):
                progress.advance(file.write(block))
            file.flush()
            os.fsync(file.fileno())
        if total and _size(partial) != total:
            raise PassingError("the connection broke")
    if not pinned and "text/html" in response.headers.get("Content-Type", "") and _is_web_page(partial):
        partial.unlink()
        raise NmtError(f"{shown(url)} gave a web page, not a corpus. Give the address of the file itself.")
    return start > 0


def _is_web_page(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(512).lstrip().lower().startswith((b"<!doctype html", b"<html"))
