"""Working through aligned files a chunk at a time, on all cores."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path

import polars as pl

from nmt.engine.formats.base.decoding import BLOCK_BYTES
from nmt.system.errors import NmtError
from nmt.system.storage import read_lines

CODES = ".codes.parquet"


def side_paths(stem: Path, languages: tuple[str, str]) -> list[Path]:
    return [stem.with_name(f"{stem.name}.{language}") for language in languages]


def read_pairs(stem: Path, languages: tuple[str, str]) -> Iterator[pl.DataFrame]:
    """Read what `pair_writer` wrote."""
    paths = side_paths(stem, languages)
    with paths[0].open("rb") as sources, paths[1].open("rb") as targets:
        while block := sources.read(BLOCK_BYTES) + sources.readline():
            source = _lines(block)
            if len(target := _lines(b"".join(islice(targets, len(source))))) < len(source):
                break
            yield pl.DataFrame({"source": source, "target": target})
        if block or targets.read(1):
            raise NmtError(f"{paths[0]} and {paths[1]} differ in length. Restore them with `dvc checkout --force`.")


def _lines(block: bytes) -> pl.Series:
    return pl.Series([block]).cast(pl.String).str.split("\n").explode(empty_as_null=False)[:-1]


@contextmanager
def pair_writer(stem: Path, languages: tuple[str, str]) -> Iterator[Callable[[pl.DataFrame], None]]:
    stem.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        files = [stack.enter_context(path.open("wb")) for path in side_paths(stem, languages)]

        def write(pairs: pl.DataFrame) -> None:
            for file, side in zip(files, ("source", "target"), strict=True):
                pairs.select(side).write_csv(file, include_header=False, quote_style="never")

        yield write


@contextmanager
def held_out_writer(stem: Path, languages: tuple[str, str]) -> Iterator[Callable[[pl.DataFrame], None]]:
    """Also keeps the inline codes, so that the set is translated with them."""
    chunks = [pl.DataFrame(schema={"source": pl.String, "target": pl.String})]
    yield chunks.append
    pairs = pl.concat(chunks, how="diagonal")
    with pair_writer(stem, languages) as write:
        write(pairs)
    if "source_xml" in pairs and pairs["source_xml"].count():
        pairs.select("source_xml", "target_xml").rechunk().write_parquet(f"{stem}{CODES}")


def read_held_out(stem: Path, languages: tuple[str, str]) -> pl.DataFrame:
    source, target = map(read_lines, side_paths(stem, languages))
    pairs = pl.DataFrame({"source": source, "target": target}, {"source": pl.String, "target": pl.String})
    return pairs.hstack(pl.read_parquet(f"{stem}{CODES}", glob=False)) if Path(f"{stem}{CODES}").exists() else pairs


def held_out_stems(clean: Path, split: str, languages: tuple[str, str]) -> list[Path]:
    return [path.with_suffix("") for path in sorted((clean / split).glob(f"*.{languages[0]}"))]
