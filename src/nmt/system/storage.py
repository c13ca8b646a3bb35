"""Writing files and folders so that they appear whole or not at all, and versioned JSON records."""

import hashlib
import json
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from nmt.migrations.records import migrated_record
from nmt.system.errors import NmtError

PARTIAL = ".partial"
MANIFEST = "manifest.json"


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a scratch name beside `path`, and move what the block made there into place."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}{PARTIAL}")
    replaced = path.with_name(f".{path.name}.old{PARTIAL}")
    remove(scratch)
    remove(replaced)
    try:
        yield scratch
        for made in (*scratch.rglob("*"), scratch):
            _flush(made)
        if path.is_dir():
            path.rename(replaced)
        scratch.replace(path)
        _flush(path.parent)
        remove(replaced)
    finally:
        remove(scratch)


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    with atomic_path(path) as scratch:
        scratch.mkdir()
        yield scratch


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """For a place that the user names, and whose content is not nmt's to replace."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise NmtError(f"{path} is not empty. Name a new folder.")
    with atomic_folder(path.resolve()) as scratch:
        yield scratch


def write_bytes(path: Path, content: bytes, like: Path | None = None, mode: int | None = None) -> None:
    """The file gets the owner and the mode of the one that it replaces, or of `like`, unless `mode` is given."""
    model = like or path
    status = model.stat() if model.is_file() else None
    mode = stat.S_IMODE(status.st_mode) if status and mode is None else mode
    with atomic_path(path) as scratch:
        scratch.touch(0o666 if mode is None else 0o600)
        scratch.write_bytes(content)
        if status:
            with suppress(OSError):
                os.chown(scratch, -1, status.st_gid)
                os.chown(scratch, status.st_uid, -1)  # which only root may change
        if mode is not None:
            scratch.chmod(mode)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def add_lines(path: Path, lines: list[str]) -> list[str]:
    """Append those that the file lacks, and return them."""
    own = path.read_text().splitlines() if path.exists() else []
    if missing := [line for line in lines if line not in own]:
        write_text(path, "\n".join([*own, *missing, ""]))
    return missing


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def write_lines(path: Path, lines: list[str]) -> None:
    write_text(path, "".join(f"{line}\n" for line in lines))


def read_lines(path: Path) -> list[str]:
    """Read a file that `write_lines` wrote. Only a line feed ends a line."""
    return path.read_bytes().decode().split("\n")[:-1]


def link_or_copy(source: str | Path, destination: str | Path) -> None:
    try:
        os.link(source, destination)
    except OSError:
        shutil.copyfile(source, destination)


def file_state(path: Path | None) -> tuple[int, ...]:
    """Changes with the file. Empty if there is none."""
    try:
        status = path.stat() if path else None
    except OSError:
        status = None
    return (status.st_ino, status.st_size, status.st_mtime_ns) if status else ()


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def cached_sha256(path: Path) -> str:
    """A sweep asks for every trial, so a file is read again only if it has changed."""
    return _sha256_at(path.resolve(), file_state(path), path.stat().st_ctime_ns)


@lru_cache(maxsize=100_000)
def _sha256_at(path: Path, *state: object) -> str:
    return sha256(path)


class Record(BaseModel):
    """A JSON file that users keep. A subclass that changes its layout raises the default of `version`."""

    model_config = ConfigDict(ser_json_inf_nan="constants")

    version: int = 1

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, stored: Any) -> Any:
        return migrated_record(stored, cls.__name__, cls.model_fields["version"].default)

    def save(self, path: Path) -> None:
        write_text(path, self.model_dump_json(indent=2) + "\n")

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return cls.parse(path.read_bytes(), str(path), "Restore it with `dvc checkout --force`.")
        except FileNotFoundError:
            raise NmtError(f"{path} is missing. Run `dvc pull` or `dvc repro` to get it.") from None

    @classmethod
    def parse(cls, content: bytes, name: str, hint: str) -> Self:
        try:
            stored = json.loads(content)
            if stored["version"] > cls.model_fields["version"].default:
                raise NmtError(f"{name} was written by a newer nmt (format {stored['version']}). Upgrade nmt.")
            return cls.model_validate(stored)
        except (ValueError, KeyError, TypeError, ValidationError):
            raise DamagedError(f"{name} is damaged. {hint}") from None


class DamagedError(NmtError):
    """A stored file is not what was written."""


def user_cache() -> Path:
    """For what is downloaded outside a project."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "nmt")
