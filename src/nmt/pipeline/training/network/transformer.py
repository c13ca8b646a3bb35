"""The Transformer, over packed rows. One embedding serves source and target; `Model` says the rest."""

from collections.abc import Iterator
from itertools import repeat
from typing import Any

import tensorflow as tf

from nmt.engine.model.adapters import DOWN, UP, column_sizes
from nmt.engine.model.architecture import BY_PIECE, MAX_POSITIONS, Weights, position_encodings, relative_buckets
from nmt.engine.model.settings import Model
from nmt.pipeline.corpus.alignments import AlignmentTable
from nmt.pipeline.project.params.schema import Precision, Train
from nmt.pipeline.training.batches import Rows
from nmt.pipeline.training.network import guidance, kernels

Tensors = dict[str, tf.Tensor]


class Transformer(tf.Module):
    def __init__(
        self,
        model: Model,
        weights: Weights,
        precision: Precision = "float32",
        frozen: Weights | None = None,
        alignments: AlignmentTable | None = None,
    ) -> None:
        """With `frozen`, `weights` has adapters for its matrices, and the last rows of its tables."""
        super().__init__()
        self.model = model
        self.dtype = tf.as_dtype(precision)
        self.names = tuple(sorted(weights))
        self.weights = {name: tf.Variable(weights[name]) for name in self.names}
        frozen = frozen or {}
        self.frozen_rows = {name: tf.cast(frozen[name], self.dtype) for name in BY_PIECE if name in frozen}
        self.frozen = {
            name: ([tf.cast(matrix, self.dtype) for matrix in each], column_sizes(each))
            for name, each in frozen.items()
            if name not in BY_PIECE
        }
        self.vocab_size = len(weights["embedding"]) + len(frozen.get("embedding", ()))
        self._output = "embedding" if model.tied_output else "output"
        self.positions = tf.constant(position_encodings(model.width))
        self._alignments = alignments and AlignmentTable(*map(tf.constant, alignments))
        self.dropout_sites = 2 * model.encoder_layers + 3 * model.decoder_layers + 2

    def arrays(self) -> Weights:
        return {name: self.weights[name].numpy() for name in self.names}

    def losses(self, rows: Rows) -> tf.Tensor:
        """The negative log-probability of each target token, without dropout. 0 at padding."""
        weights = self.read()
        states = self._states(weights, rows, None, {})
        logits, real = self._logits(states, self._table(weights, self._output), weights), _real(rows)
        return kernels.cross_entropy(logits, _flat(rows.labels), real, 0.0)[0] * real

    def gradients(
        self, weights: dict[str, Any], rows: Rows, keys: tf.Tensor, scale: tf.Tensor, guiding: tf.Tensor, train: Train
    ) -> tuple[tf.Tensor, dict[str, Any], tf.IndexedSlices]:
        """The summed plain loss, and the gradients of `scale` times the summed training loss.

        The embedding's gradient comes in two parts: as the output layer, and for the rows that were looked up.
        A stack of matrices may be given as a list, and then its gradient is one too. `guiding` is the share of
        model.guided_alignment that is left at this step.
        """
        pulls = {}
        if self._alignments:
            weight = self.model.guided_alignment * guiding * scale
            pulls = guidance.pulls(self.model.heads, self.model.guided_layer, self._alignments, rows, weight)
        with tf.GradientTape() as tape:
            tape.watch(weights)
            states = self._states(weights, rows, keys, pulls)
        # The output layer is differentiated by hand, so that the logits are passed over only once.
        table = self._table(weights, self._output)
        logits, real = self._logits(states, table, weights), _real(rows)
        losses, by_logits = kernels.cross_entropy(logits, _flat(rows.labels), real * scale, train.label_smoothing)
        by_trained = by_logits[:, -weights["embedding"].shape[0] :] if self.frozen else by_logits
        outputs = {"embedding": tf.zeros_like(weights["embedding"])}
        outputs[self._output] = tf.cast(tf.matmul(by_trained, states, transpose_a=True), tf.float32)
        if "output_bias" in weights:
            outputs["output_bias"] = tf.reduce_sum(tf.cast(by_trained, tf.float32), 0)
        with tf.control_dependencies(list(outputs.values())):  # so that the logits are freed before the rest starts
            by_states = tf.matmul(by_logits, table)
        gradients = tape.gradient(states, weights, output_gradients=by_states)
        dense = tf.nest.map_structure(tf.convert_to_tensor, gradients | outputs)
        return tf.reduce_sum(losses * real), dense, gradients["embedding"]

    def read(self) -> Tensors:
        return {name: self.weights[name].read_value() for name in self.names}

    def _table(self, weights: Tensors, name: str) -> tf.Tensor:
        trained = tf.cast(weights[name], self.dtype)
        return tf.concat([self.frozen_rows[name], trained], 0) if self.frozen else trained

    def _logits(self, states: tf.Tensor, table: tf.Tensor, weights: Tensors) -> tf.Tensor:
        logits = tf.matmul(states, table, transpose_b=True)  # [tokens, vocabulary]
        return logits + self._table(weights, "output_bias") if "output_bias" in weights else logits

    def _states(self, weights: Tensors, rows: Rows, keys: tf.Tensor | None, pulls: dict[int, tf.Tensor]) -> tf.Tensor:
        """The decoder's output, [rows * time, width]. Without the keys of its masks, there is no dropout."""
        dropout = 0.0 if keys is None else self.model.dropout
        unused_keys = repeat(tf.constant(0)) if keys is None else iter(tf.unstack(keys, self.dropout_sites))
        # Masks are [rows, keys, queries]. A token sees only its own pair.
        source, target = rows.source_pair, rows.target_pair
        causal = rows.target_position[:, :, None] <= rows.target_position[:, None, :]
        source_sees_source = source[:, :, None] == source[:, None, :]
        target_sees_target = (target[:, :, None] == target[:, None, :]) & causal
        target_sees_source = source[:, :, None] == target[:, None, :]

        embedded = self._embed(weights, rows.source, rows.source_position)
        encoder = _Stack(self, "encoder", weights, embedded, tf.shape(source)[1], dropout, unused_keys)
        for layer in range(self.model.encoder_layers):
            encoder.attend_to_self(layer, source_sees_source)
            encoder.feed_forward(layer)

        embedded = self._embed(weights, rows.target, rows.target_position)
        decoder = _Stack(self, "decoder", weights, embedded, tf.shape(target)[1], dropout, unused_keys)
        for layer in range(self.model.decoder_layers):
            decoder.attend_to_self(layer, target_sees_target)
            decoder.attend_to(encoder.normed, layer, target_sees_source, pulls.get(layer))
            decoder.feed_forward(layer)
        return decoder.normed * self.model.width**-0.5 if "outputs" in self.model.scaled else decoder.normed

    def _embed(self, weights: Tensors, ids: tf.Tensor, positions: tf.Tensor) -> tf.Tensor:
        ids, old = _flat(ids), self.vocab_size - weights["embedding"].shape[0]
        tokens = tf.gather(weights["embedding"], tf.maximum(ids - old, 0))
        if self.frozen:
            frozen = tf.gather(self.frozen_rows["embedding"], tf.minimum(ids, old - 1))
            tokens = tf.where(ids[:, None] < old, tf.cast(frozen, tf.float32), tokens)
        if "embeddings" in self.model.scaled:
            tokens *= self.model.width**0.5
        if self.model.positions == "sinusoidal":
            tokens += tf.gather(self.positions, _flat(positions))
        return tf.cast(tokens, self.dtype)


class _Stack:
    """One pass through the encoder or the decoder. `normed` is the input of the next sublayer."""

    def __init__(
        self,
        transformer: Transformer,
        name: str,
        weights: Tensors,
        embedded: tf.Tensor,
        time: tf.Tensor,
        dropout: float,
        keys: Iterator[tf.Tensor],
    ) -> None:
        self.model = model = transformer.model
        self.heads, self.depth, self.width = model.heads, model.head_size, model.width
        own = {key.split(".")[1]: value for key, value in weights.items() if key.startswith(name)}
        self.position_bias = None
        if model.positions == "relative":
            # A pair's tokens stand side by side in their row, so their distance is that of their slots.
            offsets = tf.range(time)[:, None] - tf.range(time)[None, :] + MAX_POSITIONS  # [keys, queries]
            buckets = tf.gather(relative_buckets(is_causal=name == "decoder"), offsets)
            bias = tf.transpose(tf.gather(own.pop("position_bias"), buckets), [2, 0, 1])  # [heads, keys, queries]
            self.position_bias = tf.cast(bias, transformer.dtype)
        self.weights = {key: _by_layer(value, transformer.dtype) for key, value in own.items()}
        for key, (matrices, sizes) in transformer.frozen.items():
            if key.startswith(name):
                key = key.split(".")[1]
                ups = _by_layer(own[key + UP], tf.float32)
                scaled = [up * (size / up.shape[0] ** 0.5) for up, size in zip(ups, sizes, strict=True)]
                self.weights |= {key: matrices, key + UP: _by_layer(scaled, transformer.dtype)}
        self.norms = zip(
            self.weights["norm_gain"], self.weights.get("norm_shift") or repeat(tf.zeros(self.width)), strict=False
        )
        self.add_and_norm = kernels.add_and_norm(dropout, model.norm, model.norm_epsilon, model.norm_position == "post")
        self.keys, self.key, self.drops = keys, next(keys), dropout > 0
        self.stream = tf.zeros_like(embedded, tf.float32)
        if model.norm_position == "pre":
            self._add(embedded, tf.zeros(self.width))
        else:  # the embeddings go in as they are
            zeros, ones = tf.zeros(self.width), tf.ones(self.width)
            self.stream, self.normed = kernels.add_and_norm(dropout, None)(
                self.stream, embedded, zeros, ones, zeros, self.key
            )

    def attend_to_self(self, layer: int, visible: tf.Tensor) -> None:
        joined = self._linear(self.normed, "self_in", layer)
        if self.model.positions == "rotary":
            query, key, value = kernels.rotated_heads(self._by_head(joined, 3, visible))
        else:
            query, key, value = self._split(joined, 3, visible)
        self.key = next(self.keys)
        context = self._attend(query, key, value, visible, self.position_bias)
        self._add(self._product(context, "self_out", layer), self._bias("self_out", layer))

    def attend_to(self, memory: tf.Tensor, layer: int, visible: tf.Tensor, pull: tf.Tensor | None) -> None:
        (query,) = self._split(self._linear(self.normed, "cross_query", layer), 1, visible)
        key, value = self._split(self._linear(memory, "cross_memory", layer), 2, visible)
        self.key = next(self.keys)
        context = self._attend(query, key, value, visible, pull=pull)
        self._add(self._product(context, "cross_out", layer), self._bias("cross_out", layer))

    def feed_forward(self, layer: int) -> None:
        inner = self._product(self.normed, "feed_in", layer)
        if self.model.activation == "relu" and self.model.biases == "none":  # there is nothing to fuse
            inner = tf.nn.relu(inner)
        else:
            inner = kernels.activate(self.model.activation)(inner, self._bias("feed_in", layer))
        self.key = next(self.keys)
        inner = self._dropped(inner, self.model.activation_dropout)
        self._add(self._product(inner, "feed_out", layer), self._bias("feed_out", layer))

    def _product(self, x: tf.Tensor, name: str, layer: int) -> tf.Tensor:
        product = x @ self.weights[name][layer]
        if name + UP in self.weights:
            product += x @ self.weights[name + DOWN][layer] @ self.weights[name + UP][layer]
        return product

    def _bias(self, name: str, layer: int) -> tf.Tensor:
        biases = self.weights.get(f"{name}_bias")
        return biases[layer] if biases else tf.zeros(self.weights[name][layer].shape[1])

    def _linear(self, x: tf.Tensor, name: str, layer: int) -> tf.Tensor:
        product = self._product(x, name, layer)
        return product + tf.cast(self._bias(name, layer), x.dtype) if f"{name}_bias" in self.weights else product

    def _add(self, branch: tf.Tensor, bias: tf.Tensor) -> None:
        self.stream, self.normed = self.add_and_norm(self.stream, branch, bias, *next(self.norms), self.key)

    def _dropped(self, x: tf.Tensor, rate: float) -> tf.Tensor:
        """Inside a sublayer, with a mask that is far from that of its output."""
        return kernels.drop(rate)(x, self.key + 2**30) if rate and self.drops else x

    def _by_head(self, x: tf.Tensor, parts: int, visible: tf.Tensor) -> tf.Tensor:
        return tf.reshape(x, [tf.shape(visible)[0], -1, parts, self.heads, self.depth])

    def _split(self, x: tf.Tensor, parts: int, visible: tf.Tensor) -> list[tf.Tensor]:
        """[rows * time, parts * heads * depth] to `parts` times [rows, heads, time, depth]."""
        return tf.unstack(tf.transpose(self._by_head(x, parts, visible), [2, 0, 3, 1, 4]), parts)

    def _attend(
        self,
        query: tf.Tensor,
        key: tf.Tensor,
        value: tf.Tensor,
        visible: tf.Tensor,
        bias: tf.Tensor | None = None,
        pull: tf.Tensor | None = None,
    ) -> tf.Tensor:
        scale = self.depth**-0.5 if "queries" in self.model.scaled else 1.0
        scores = tf.matmul(key, query, transpose_b=True)  # [rows, heads, keys, queries]
        if bias is not None:
            scores += bias / scale
        if pull is None:
            attention = kernels.attention_weights(scores, visible, tf.constant(scale))
        else:
            attention = kernels.guided_attention_weights(scores, visible, tf.constant(scale), pull)
        attention = self._dropped(attention, self.model.attention_dropout)
        context = tf.matmul(attention, value, transpose_a=True)  # [rows, heads, time, depth]
        return tf.reshape(tf.transpose(context, [0, 2, 1, 3]), [-1, self.heads * self.depth])


def _flat(x: tf.Tensor) -> tf.Tensor:
    return tf.reshape(x, [-1])


def _real(rows: Rows) -> tf.Tensor:
    return tf.cast(_flat(rows.target_pair) > 0, tf.float32)


def _by_layer(weight: tf.Tensor | list[tf.Tensor], dtype: tf.DType) -> list[tf.Tensor]:
    if isinstance(weight, list):
        return [tf.cast(matrix, dtype) for matrix in weight]
    return tf.unstack(tf.cast(weight, dtype) if weight.shape.rank == 3 else weight)
