"""Working through aligned files a chunk at a time, on all cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TypeVar

import polars as pl

from nmt import machine
from nmt.corpus.decoding import TextFile
from nmt.corpus.formats.aligned import read_aligned
from nmt.corpus.unpack import CorpusFile

Item = TypeVar("Item")
Result = TypeVar("Result")
MOST_THREADS = 8  # each holds a chunk in memory, and Polars has threads of its own


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Results in order. Only a few items are taken ahead, so memory stays bounded."""
    threads = min(MOST_THREADS, machine.core_count())
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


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
