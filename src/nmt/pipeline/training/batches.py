"""Which pairs make up each step, and how they are packed into rows.

A batch is a pure function of the seed and the step, whatever the number of ranks. So a run resumes
exactly, and ranks never run out of batches at different times.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from nmt.engine.model.architecture import BEGIN, END, UNKNOWN
from nmt.pipeline.corpus.tokens import Integers, Side, Tokens

MIN_ROW_WIDTH = 64
GPU_ROW_MULTIPLE = 8  # each new shape compiles the whole pass again


class Rows(NamedTuple):
    """Pairs packed side by side, so that few slots are padding. Each array or tensor is [rows, time]."""

    source: Any
    source_position: Any
    source_pair: Any  # which pair a slot belongs to, from 1; 0 is padding
    target: Any
    target_position: Any
    target_pair: Any
    labels: Any


def row_widths(tokens: Tokens, pairs: Integers) -> Integers:
    """Each pair's length bucket: the power of two that holds its longer side and an end mark."""
    longer = np.maximum((tokens.source.lengths[pairs] + 1) / tokens.source_stretch, tokens.target.lengths[pairs] + 1)
    return np.maximum(MIN_ROW_WIDTH, 2 ** np.ceil(np.log2(longer))).astype(np.int64)


class Batches:
    """Every epoch has each pair once, or those of `chosen`, in batches of about `batch_tokens` target tokens."""

    def __init__(self, tokens: Tokens, batch_tokens: int, seed: int, chosen: Integers | None = None) -> None:
        self._pairs = np.arange(len(tokens)) if chosen is None else chosen
        self._sizes = tokens.target.lengths[self._pairs] + 1
        self._widths = row_widths(tokens, self._pairs)
        self._seed = seed
        self._epoch = -1
        self._plan: list[Integers] = []
        # A batch holds at least the longest pair, so none is empty.
        total, longest = int(self._sizes.sum()), int(self._sizes.max())
        self.steps_per_epoch = max(1, min(round(total / batch_tokens), total // longest))

    def pairs(self, step: int) -> Integers:
        """The pairs of a step, counted from 1."""
        epoch, place = divmod(step - 1, self.steps_per_epoch)
        if epoch != self._epoch:
            self._epoch, self._plan = epoch, self._plan_epoch(epoch)
        return self._plan[place]

    def _plan_epoch(self, epoch: int) -> list[Integers]:
        # RandomState, unlike Generator, promises the same stream in every NumPy release.
        random = np.random.RandomState([self._seed, epoch])
        order = random.permutation(len(self._sizes))
        order = order[np.argsort(-self._widths[order], kind="stable")]
        ends = np.cumsum(self._sizes[order])
        cuts = np.arange(1, self.steps_per_epoch) * ends[-1] // self.steps_per_epoch
        batches = np.split(self._pairs[order], np.searchsorted(ends, cuts, side="right"))
        return [batches[index] for index in random.permutation(len(batches))]


def share(tokens: Tokens, pairs: Integers, rank: int, ranks: int) -> Integers:
    """One rank's pairs, longest first. They are dealt out and back, so that shares weigh the same."""
    longer = np.maximum(tokens.source.lengths[pairs], tokens.target.lengths[pairs])
    seat = np.arange(len(pairs)) % (2 * ranks)
    return pairs[np.argsort(-longer, kind="stable")][np.minimum(seat, 2 * ranks - 1 - seat) == rank]


def pack(tokens: Tokens, pairs: Integers, pass_tokens: int, row_multiple: int = 1) -> Iterator[Rows]:
    """Pack pairs, longest first, into passes of nearly equal size and at most `pass_tokens` slots, or one row."""
    if not len(pairs):
        return
    width = int(row_widths(tokens, pairs).max())
    source_width = int(width * tokens.source_stretch)
    row, source_start, target_start = _first_fit(tokens, pairs, source_width, width)
    used = int(row.max()) + 1
    groups = -(-used // row_multiple)
    rows, passes = groups * row_multiple, min(groups, -(-used // max(1, pass_tokens // width)))
    cuts = -(-np.arange(1, passes) * groups // passes) * row_multiple
    source = _lay(tokens.source, pairs, row * source_width + source_start, rows * source_width)
    labels, target_position, target_pair = _lay(tokens.target, pairs, row * width + target_start, rows * width)
    target = np.where(target_position == 0, BEGIN, np.roll(labels, 1))
    arrays = (
        np.split(each.astype(np.int32).reshape(rows, -1), cuts)
        for each in (*source, target, target_position, target_pair, labels)
    )
    yield from map(Rows, *arrays)


def padding() -> Rows:
    """For a rank that got no pair."""
    return Rows(*np.zeros((len(Rows._fields), 1, MIN_ROW_WIDTH), np.int32))


def stacked(passes: Sequence[Rows]) -> Rows:
    """Each array is [passes, rows, time]. The shorter passes end in rows of padding."""
    most = max(len(rows.source) for rows in passes)
    fields = zip(*passes, strict=True)
    return Rows(*(np.stack([np.pad(each, ((0, most - len(each)), (0, 0))) for each in field]) for field in fields))


def word_dropout(rows: Rows, share: float, random: np.random.RandomState) -> Rows:
    """Word dropout. The begin and end marks and the labels stay."""
    source, target = (
        np.where((ids > END) & (random.random_sample(ids.shape) < share), UNKNOWN, ids)
        for ids in (rows.source, rows.target)
    )
    return rows._replace(source=source, target=target)


def _first_fit(tokens: Tokens, pairs: Integers, source_width: int, width: int) -> Integers:
    """For each pair: its row, and where its source and its target start in that row."""
    source_sizes, target_sizes = ((side.lengths[pairs] + 1).tolist() for side in (tokens.source, tokens.target))
    least_source, least_target = min(source_sizes), min(target_sizes)
    used: dict[int, tuple[int, int]] = {}  # of the rows that may have room for a further pair
    places, rows = [], 0
    for source, target in zip(source_sizes, target_sizes, strict=True):
        for row, (source_start, target_start) in used.items():  # noqa: B007
            if target_start + target <= width and source_start + source <= source_width:
                break
        else:
            row, source_start, target_start, rows = rows, 0, 0, rows + 1
        places.append((row, source_start, target_start))
        used[row] = source_start + source, target_start + target
        if used[row][0] + least_source > source_width or used[row][1] + least_target > width:
            del used[row]
    return np.array(places).T


def _lay(side: Side, pairs: Integers, first_slots: Integers, slots: int) -> Integers:
    """Ids with end marks, positions and pair numbers, as [3, slots]."""
    sizes = side.lengths[pairs] + 1
    owner = np.repeat(np.arange(len(pairs)), sizes)
    position = np.arange(len(owner)) - (np.cumsum(sizes) - sizes)[owner]
    inside = position < sizes[owner] - 1
    ids = np.full(len(owner), END)
    ids[inside] = side.ids[(side.starts[pairs][owner] + position)[inside]]
    laid = np.zeros((3, slots), np.int64)
    laid[:, first_slots[owner] + position] = ids, position, owner + 1
    return laid
