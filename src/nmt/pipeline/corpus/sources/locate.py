"""From a place that params.yaml names to plain files on disk."""

import glob
import importlib.metadata
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from nmt.engine.formats.base.unpack import STANDARD_INPUT, CorpusFile, is_chosen, is_hidden, seekable, unpack
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.data import Location
from nmt.system.errors import MissingError, NmtError
from nmt.system.storage import sha256

Sieve = Callable[[list[CorpusFile]], list[CorpusFile]]


@contextmanager
def temporary_project(heir: Project | None = None) -> Iterator[Project]:
    """For reading outside a project: paths are relative to the current folder. Only `heir` keeps what is downloaded."""
    with tempfile.TemporaryDirectory() as root:
        yield (own := Project(Path(root), home=Path()))
        for name in ("downloads", "corpus_checksums") if heir else ():
            if getattr(own, name).exists() and not (place := getattr(heir, name)).exists():
                place.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(getattr(own, name), place)


def local_files(location: Location, members: list[str], project: Project) -> list[CorpusFile]:
    """The files of a path or a package, still packed, in a fixed order."""
    if location.package:
        return _package_files(location.package, members)
    assert location.path
    if location.path == "-":
        return [STANDARD_INPUT]
    given = project.users_path(location.path)
    # The project's own path is no pattern, and no part of a file's name, so stamps are the same from a workspace.
    root = project.base_of(location.path)
    matches = glob.iglob(str(Path(location.path).expanduser()), root_dir=root, recursive=True)  # noqa: PTH207
    places = [given] if given.exists() else [root / found for found in matches]
    paths = {path for place in places for path in (_walk(place, members) if place.is_dir() else [place])}
    if not paths:
        cause = _holds_no_file(members) if places else "does not exist"
        raise MissingError(f"{location.path} {cause}. Correct the path, or put the corpus there.")
    if broken := [path for path in paths if not path.exists()]:
        raise NmtError(f"{broken[0]} is a link to nothing. Fix or remove it.")
    if location.sha256:
        if len(paths) > 1:
            raise NmtError(f"{location.path} is several files, so it has no sha256. Remove that from params.yaml.")
        if (found := sha256(*paths)) != location.sha256.lower():
            raise NmtError(
                f"Wrong checksum: {location.path} has the sha256 {found}, not {location.sha256}. "
                "If the file is the one you want, correct params.yaml."
            )
    relative = not Path(location.path).expanduser().is_absolute()
    return [CorpusFile(str(path.relative_to(root) if relative else path), path) for path in sorted(paths)]


def _holds_no_file(members: list[str]) -> str:
    return "holds no file that `members` matches" if members else "holds no file"


def _walk(folder: Path, members: list[str]) -> list[Path]:
    found, seen = [], set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        seen.add(Path(parent).resolve())
        folders[:] = sorted(
            name for name in folders if not is_hidden(name) and Path(parent, name).resolve() not in seen
        )
        found += [Path(parent, name) for name in names]
    return [path for path in found if is_chosen(path.relative_to(folder).as_posix(), members)]


def _package_files(package: str, members: list[str]) -> list[CorpusFile]:
    try:
        listed = importlib.metadata.files(package) or []
    except importlib.metadata.PackageNotFoundError:
        raise MissingError(
            f"The package {package} is not installed. The built-in sample comes with nmt's `sample` extra."
        ) from None
    chosen = sorted(file for file in listed if is_chosen(file.as_posix(), members))
    if not chosen:
        raise NmtError(f"The package {package} has no file that `members` matches. Correct it in params.yaml.")
    return [CorpusFile(f"{package}:{file.as_posix().lstrip('./')}", Path(str(file.locate()))) for file in chosen]


def plain_files(
    location: Location,
    members: list[str],
    project: Project,
    scratch: Path,
    sieve: Sieve = list,
    is_public: bool = False,
) -> list[CorpusFile]:
    """`sieve` chooses among the files, and again among the members of archives."""
    if location.url and is_public:
        from nmt.pipeline.corpus.sources.checksums import fetch_as_recorded

        packed = [CorpusFile(location.file_name, fetch_as_recorded(location.url, project))]
    elif location.url:
        from nmt.pipeline.corpus.sources.download import Checksum, fetch

        checksum = Checksum("sha256", location.sha256) if location.sha256 else None
        packed = [CorpusFile(location.file_name, fetch(location.url, checksum, project.downloads))]
    else:
        packed = [seekable(file, scratch) for file in local_files(location, members, project)]
    # In a folder or a package, the patterns have already chosen among its files.
    inside = [] if location.package or (location.path and project.users_path(location.path).is_dir()) else members
    packed = sieve(packed)
    files = [plain for file in packed for plain in unpack(file, inside, scratch)]
    if packed and not files:
        raise NmtError(f"{packed[0].name} {_holds_no_file(members)}. Check its content.")
    return sieve(files) if len(files) > len(packed) else files
