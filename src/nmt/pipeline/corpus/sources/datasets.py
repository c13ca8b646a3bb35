"""Public corpora by mtdata's names. mtdata knows their addresses and layouts; the download is ours."""

import importlib.metadata
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import polars as pl
from rapidfuzz import fuzz, process

from nmt.engine.text.languages import base
from nmt.pipeline.project.params.data import Corpus
from nmt.system.errors import NmtError
from nmt.system.locks import locked
from nmt.system.progress import say
from nmt.system.storage import atomic_path, user_cache

UNREADABLE = ["hfds"]  # Hugging Face's data sets are no files with an address
SUGGESTIONS = 3
_TEST_SET = re.compile(r"(?i)test|(?<![a-z])dev|valid|flores|ntrex|wmt24pp|wmt_news")


@dataclass(frozen=True)
class Dataset:
    name: str
    corpus: str
    version: str
    first: str
    second: str
    """The languages, in the order of the files, the members or the columns."""
    urls: list[str]
    members: list[str]
    kind: str
    columns: list[int]

    @property
    def is_test_set(self) -> bool:
        """Or a dev set. The index does not say so, but the names do."""
        return bool(_TEST_SET.search(self.corpus))

    @property
    def age(self) -> list[int]:
        """Lower is newer."""
        return [-int(number) for number in re.findall(r"\d+", self.version)] + [1]


def index_file() -> Path:
    try:
        return user_cache() / "corpora" / f"mtdata-{importlib.metadata.version('mtdata')}.parquet"
    except importlib.metadata.PackageNotFoundError:
        raise NmtError("Corpora by name need mtdata's index. Install nmt with its `corpora` extra.") from None


def _index() -> pl.LazyFrame:
    path = index_file()
    if not path.exists():
        with locked(path.parent, "indexing of corpora"):
            if not path.exists():
                _build(path)
    return pl.scan_parquet(path, glob=False)


def _build(path: Path) -> None:
    say("Indexing the public corpora, which is done once and takes half a minute.")
    with tempfile.TemporaryDirectory() as empty:
        command = sys.executable, "-P", "-m", "nmt.pipeline.corpus.sources.mtdata_index"
        done = subprocess.run(command, cwd=empty, capture_output=True)
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise NmtError(f"mtdata cannot list its corpora: {cause}. Install nmt's `corpora` extra again.")
    rows = pl.read_ndjson(done.stdout, infer_schema_length=None)
    with atomic_path(path) as scratch:
        rows.filter(~pl.col("kind").is_in(UNREADABLE)).write_parquet(scratch)


def datasets_of(languages: tuple[str, str]) -> list[Dataset]:
    """In either direction, by name, and the newest version of each first."""
    tags = _index().select(pl.col("first").append(pl.col("second")).unique()).collect().to_series()
    source, target = ([tag for tag in tags if base(tag) == base(language)] for language in languages)
    first, second = pl.col("first"), pl.col("second")
    rows = _index().filter((first.is_in(source) & second.is_in(target)) | (first.is_in(target) & second.is_in(source)))
    found = (Dataset(**row) for row in rows.collect().iter_rows(named=True))
    return sorted(found, key=lambda each: (each.corpus.lower(), each.age, each.name))


def find_dataset(name: str, languages: tuple[str, str]) -> Dataset:
    known = {each.name.lower(): each for each in datasets_of(languages)}
    if found := known.get(name.lower()):
        return found
    near = [
        known[each[0]].name for each in process.extract(name.lower(), list(known), scorer=fuzz.ratio, limit=SUGGESTIONS)
    ]
    hint = f" The nearest are {', '.join(near)}." if near else ""
    listing = "nmt corpora --source-lang {} --target-lang {}".format(*languages)
    raise NmtError(f"There is no public {'-'.join(languages)} corpus {name}.{hint} `{listing}` lists all.")


def as_files(corpus: Corpus, languages: tuple[str, str]) -> Corpus:
    """The same corpus, by its addresses. Options that the user has given stay."""
    found = find_dataset(str(corpus.dataset), languages)
    layout: dict[str, object] = {"files": found.urls, "members": found.members}
    if found.kind.startswith("tsv"):
        columns = [column + 1 for column in found.columns or (0, 1)]
        layout |= {"format": "tsv", "columns": columns, "quoted": False, "skip_bad_rows": True}
    own = corpus.model_dump(exclude_defaults=True, exclude={"dataset"})
    return Corpus.model_validate(layout | own | {"swap": base(found.first) != base(languages[0])})
