"""corpora.lock: the checksum of each public corpus's file, as it was when the project first downloaded it."""

from pathlib import Path

from nmt.pipeline.corpus.sources.download import fetch
from nmt.pipeline.project.layout import Project
from nmt.system.errors import NmtError
from nmt.system.locks import locked
from nmt.system.storage import Record, cached_sha256


class Checksums(Record):
    sha256: dict[str, str] = {}
    """By address."""


def fetch_as_recorded(url: str, project: Project) -> Path:
    path = fetch(url, None, project.downloads, by_name=False)
    found, owner = cached_sha256(path), project.in_original
    file = owner.corpus_checksums
    with locked(owner.work / "checksums", "download"):
        known = Checksums.parse(file.read_bytes(), file.name, "Get it back from git.") if file.exists() else Checksums()
        if url not in known.sha256:
            known.sha256[url] = found
            known.save(file)
    if found != known.sha256[url]:
        if path.is_relative_to(project.downloads):
            path.unlink()
        raise NmtError(
            f"Wrong checksum: {url} has the sha256 {found}, but {file.name} has recorded {known.sha256[url]}. "
            "If the file is the one you want, delete its line there."
        )
    return path
