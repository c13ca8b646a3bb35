"""A full, seeded permutation of a corpus that need not fit in memory.

Every pair is given its final place first. Pairs are dealt into files by ranges of places, and each file
is then sorted, so the bytes depend on the seed alone, not on chunks or cores.
"""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from nmt.pipeline.corpus.chunks import pair_writer, read_pairs, side_paths
from nmt.pipeline.corpus.seen import Mask, Seen
from nmt.pipeline.corpus.tokens import FINAL_REPEATS, Integers
from nmt.system.parallel import in_parallel
from nmt.system.progress import Progress, say

PILE_BYTES = 96 * 2**20
MAX_REPEATS = 20  # of a new pair in an epoch; beyond that, a handful would be learnt by heart


def repeats(corpora: list[tuple[int, float]], random: np.random.RandomState) -> Integers:
    """How often each pair appears, given each corpus's size and weight."""
    counts = []
    for pairs, weight in corpora:
        whole, extra = divmod(max(1, round(pairs * weight)), pairs) if pairs else (0, 0)
        counts.append(np.full(pairs, whole))
        if extra:
            counts[-1][random.permutation(pairs)[:extra]] += 1
    return np.concatenate(counts)


def emphasize(counts: Integers, old: Mask, old_share: float, random: np.random.RandomState) -> Integers:
    """Repeat the new pairs, until the old ones are at most `old_share` of all."""
    if old.all() or not old_share:
        return counts if old.all() else counts * ~old
    factor = counts[old].sum() * (1 - old_share) / old_share / max(1, counts[~old].sum())
    repeated = counts * np.clip(factor, 1, MAX_REPEATS) + random.random_sample(len(counts))
    return np.where(old, counts, repeated.astype(np.int64))


def final_repeats(counts: Integers, corpora: list[tuple[int, float]], factors: list[float]) -> np.ndarray:
    """For each appearance of a pair, how often it appears in an epoch of the finish. That is no longer than others."""
    each = np.repeat(np.repeat(np.array(factors, np.float32), [pairs for pairs, _ in corpora]), counts)
    return np.asarray(each / max(1.0, float(each.mean())), "<f4")


def shuffle(
    stem: Path,
    shuffled: Path,
    languages: tuple[str, str],
    corpora: list[tuple[int, float]],
    seed: int,
    seen: Seen | None = None,
    old_share: float = 0.5,
    final_factors: list[float] | None = None,
) -> int:
    """Returns the number of pairs written. `seen` is what the model of a warm start has seen.

    `final_factors` has each corpus's final weight over its usual one.
    """
    random = np.random.RandomState(seed)  # the same stream in every NumPy release
    counts = repeats(corpora, random)
    if seen:
        old = np.concatenate(list(in_parallel(seen.has_pair, read_pairs(stem, languages))))
        counts = emphasize(counts, old, old_share, random)
        share = counts[~old].sum() / counts.sum()
        say(f"{(~old).sum():,} pairs are new to the model, and make up {share:.0%} of an epoch.")
    places = random.permutation(int(counts.sum()))
    if final_factors:
        final_repeats(counts, corpora, final_factors)[np.argsort(places)].tofile(shuffled.with_name(FINAL_REPEATS))
    pair_bytes = sum(path.stat().st_size for path in side_paths(stem, languages)) / len(counts)
    pile_pairs = max(1, int(PILE_BYTES / (pair_bytes + 40)))

    with (
        tempfile.TemporaryDirectory(dir=shuffled.parent) as scratch,
        Progress("shuffling", 2 * len(places)) as progress,
    ):

        def numbered() -> Iterator[tuple[pl.DataFrame, Integers, int]]:
            """Each chunk, its rows with their repeats, and how many were dealt before."""
            read = dealt = 0
            for chunk in read_pairs(stem, languages):
                rows = np.repeat(np.arange(len(chunk)), counts[read : read + len(chunk)])
                yield chunk, rows, dealt
                read, dealt = read + len(chunk), dealt + len(rows)

        def deal(job: tuple[pl.DataFrame, Integers, int]) -> int:
            chunk, rows, first = job
            own = places[first : first + len(rows)]
            dealt = chunk[rows].with_columns(place=own, pile=own // pile_pairs)
            for (pile,), part in dealt.partition_by("pile", as_dict=True, include_key=False).items():
                part.write_ipc(piles[pile] / str(first), compat_level=pl.CompatLevel.oldest())
            return len(rows)

        piles = [Path(scratch, str(pile)) for pile in range(-(-len(places) // pile_pairs))]
        for pile in piles:
            pile.mkdir()
        for count in in_parallel(deal, numbered()):
            progress.advance(count)
        with pair_writer(shuffled, languages) as write:
            for pairs in in_parallel(_in_order, piles):
                write(pairs)
                progress.advance(len(pairs))
    return len(places)


def _in_order(pile: Path) -> pl.DataFrame:
    pairs = pl.concat(pl.read_ipc(part.read_bytes()) for part in pile.iterdir()).sort("place")
    shutil.rmtree(pile)
    return pairs
