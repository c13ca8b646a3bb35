"""Working through aligned files a chunk at a time, on all cores."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import polars as pl

from nmt.formats.aligned import read_aligned
from nmt.formats.decoding import TextFile
from nmt.formats.unpack import CorpusFile
from nmt.system.storage import read_lines

CODES = ".codes.parquet"


def side_paths(stem: Path, languages: tuple[str, str]) -> list[Path]:
    return [stem.with_name(f"{stem.name}.{language}") for language in languages]


def read_pairs(stem: Path, languages: tuple[str, str]) -> Iterator[pl.DataFrame]:
    """Read what `pair_writer` wrote."""
    source, target = (TextFile(CorpusFile(str(path), path), "utf-8") for path in side_paths(stem, languages))
    return read_aligned(source, target)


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
