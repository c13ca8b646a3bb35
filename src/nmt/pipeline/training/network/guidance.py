"""Guided alignment: pulling two heads of the decoder's attention toward the source subwords that a table names.

One head learns to look at the source of the next subword, and one at that of the last. A model finds both by itself
in the end, but far later.
"""

import tensorflow as tf

from nmt.engine.model.architecture import END
from nmt.pipeline.corpus.alignments import SHARPNESS, AlignmentTable
from nmt.pipeline.training.batches import Rows
from nmt.pipeline.training.network.kernels import compiled

BACKWARD_SHARE = 0.5  # of the pull, for the head that looks at the last subword's source
DOUBT = 0.01  # links that are weaker than this in all hardly pull


@compiled
def pulls(heads: int, layer: int, table: AlignmentTable, rows: Rows, weight: tf.Tensor) -> dict[int, tf.Tensor]:
    """For the first layer and for `layer`, [rows, heads, source, target]."""
    links = weight * _links(table, rows)
    earlier = tf.pad(links[:, :, :-1], [[0, 0], [0, 0], [1, 0]]) * _ones(rows.target_position > 0)[:, None]
    first_head, last_head = (tf.one_hot(head, heads)[:, None, None] for head in (0, heads - 1))
    found = {0: BACKWARD_SHARE * earlier[:, None] * last_head}
    found[layer] = found.get(layer, 0) + links[:, None] * first_head
    return found


def _links(table: AlignmentTable, rows: Rows) -> tf.Tensor:
    """[rows, source, target]: how each target subword is shared out among its source's."""
    partners, strengths = (tf.gather(each, rows.labels)[:, None] for each in (table.partners, table.strengths))
    strength = tf.reduce_sum(tf.where(partners == rows.source[:, :, None, None], strengths, 0.0), -1)

    signs = _ones(tf.gather(table.starts_match, rows.source))
    is_own = (_sums_so_far(signs, rows.source_pair, rows.source_position) == 0) | (rows.source == END)
    source = _places(_ones(is_own), rows.source_pair, rows.source_position)
    target = _places(tf.ones_like(rows.target_pair, tf.float32), rows.target_pair, rows.target_position)
    is_linked = (rows.source_pair[:, :, None] == rows.target_pair[:, None]) & (is_own & (rows.source_pair > 0))[
        ..., None
    ]
    links = tf.where(is_linked, strength * tf.exp(-SHARPNESS * tf.abs(source[:, :, None] - target[:, None])), 0.0)
    return links / (tf.reduce_sum(links, 1, keepdims=True) + DOUBT)


def _places(counted: tf.Tensor, pair: tf.Tensor, position: tf.Tensor) -> tf.Tensor:
    """Each counted slot's place among those of its sentence, from 0 to 1."""
    lengths = _sums_so_far(counted, pair, tf.zeros_like(position))
    return (_sums_so_far(counted, pair, position) - 0.5) / tf.maximum(lengths, 1)


def _sums_so_far(values: tf.Tensor, pair: tf.Tensor, position: tf.Tensor) -> tf.Tensor:
    """For each slot, over its sentence up to its own position."""
    is_before = (pair[:, :, None] == pair[:, None]) & (position[:, :, None] <= position[:, None])
    return tf.reduce_sum(tf.where(is_before, values[:, :, None], 0.0), 1)


def _ones(condition: tf.Tensor) -> tf.Tensor:
    return tf.cast(condition, tf.float32)
