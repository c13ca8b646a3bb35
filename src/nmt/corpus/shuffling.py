"""A full, seeded permutation of a corpus that need not fit in memory.

Every pair is given its final place first. Pairs are dealt into files by ranges of places, and each file
is then sorted, so the bytes depend on the seed alone, not on chunks or cores.
"""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from nmt.corpus.chunks import pair_writer, read_pairs, side_paths
from nmt.corpus.tokens import Integers
from nmt.progress import Progress

PILE_BYTES = 96 * 2**20


def repeats(corpora: list[tuple[int, float]], random: np.random.RandomState) -> Integers:
    """How often each pair appears, given each corpus's size and weight."""
    counts = []
    for pairs, weight in corpora:
        whole, extra = divmod(max(1, round(pairs * weight)), pairs) if pairs else (0, 0)
        counts.append(np.full(pairs, whole))
        if extra:
            counts[-1][random.permutation(pairs)[:extra]] += 1
    return np.concatenate(counts)


def shuffle(stem: Path, shuffled: Path, languages: tuple[str, str], corpora: list[tuple[int, float]], seed: int) -> int:
    """Returns the number of pairs written."""
    random = np.random.RandomState(seed)  # the same stream in every NumPy release
    counts = repeats(corpora, random)
    places = random.permutation(int(counts.sum()))
    pair_bytes = sum(path.stat().st_size for path in side_paths(stem, languages)) / len(counts)
    pile_pairs = max(1, int(PILE_BYTES / (pair_bytes + 40)))

    with (
        tempfile.TemporaryDirectory(dir=shuffled.parent) as scratch,
        Progress("shuffling", 2 * len(places)) as progress,
    ):
        piles: dict[int, list[Path]] = {}
        read = 0
        for chunk in read_pairs(stem, languages):
            rows = np.repeat(np.arange(len(chunk)), counts[read : read + len(chunk)])
            read += len(chunk)
            own = places[progress.done : progress.done + len(rows)]
            dealt = chunk[rows].with_columns(place=own, pile=own // pile_pairs)
            for (pile,), part in dealt.partition_by("pile", as_dict=True, include_key=False).items():
                piles.setdefault(pile, []).append(Path(scratch, f"{pile}-{read}"))
                part.write_ipc(piles[pile][-1], compat_level=pl.CompatLevel.oldest())
            progress.advance(len(rows))
        with pair_writer(shuffled, languages) as write:
            for _, parts in sorted(piles.items()):
                pairs = pl.concat(pl.read_ipc(part.read_bytes()) for part in parts).sort("place")
                write(pairs)
                progress.advance(len(pairs))
                for path in parts:
                    path.unlink()
    return len(places)
