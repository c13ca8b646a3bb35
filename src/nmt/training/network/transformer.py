"""A pre-norm Transformer with one embedding for source, target and output, over packed rows."""

from collections.abc import Iterator

import tensorflow as tf

from nmt.model.architecture import Weights, position_encodings
from nmt.model.settings import Model
from nmt.project.params.schema import Precision
from nmt.training.batches import Rows
from nmt.training.network import kernels

Tensors = dict[str, tf.Tensor]


class Transformer(tf.Module):
    def __init__(self, model: Model, weights: Weights, precision: Precision = "float32") -> None:
        super().__init__()
        self.model = model
        self.dtype = tf.as_dtype(precision)
        self.names = tuple(sorted(weights))
        self.weights = {name: tf.Variable(weights[name]) for name in self.names}
        self.positions = tf.constant(position_encodings(model.width))
        self.dropout_sites = 2 * model.encoder_layers + 3 * model.decoder_layers + 2

    def arrays(self) -> Weights:
        return {name: self.weights[name].numpy() for name in self.names}

    def losses(self, rows: Rows) -> tf.Tensor:
        """The negative log-probability of each target token, without dropout. 0 at padding."""
        weights = self.read()
        states = self._states(weights, rows, 0.0, tf.zeros(self.dropout_sites, tf.int32))
        return self._project(states, tf.cast(weights["embedding"], self.dtype), rows, 0.0, 1.0)[0]

    def gradients(
        self, weights: Tensors, rows: Rows, keys: tf.Tensor, scale: tf.Tensor, smoothing: float
    ) -> tuple[tf.Tensor, Tensors]:
        """The summed plain loss, and the gradients of `scale` times the summed smoothed loss."""
        with tf.GradientTape() as tape:
            tape.watch(weights)
            states = self._states(weights, rows, self.model.dropout, keys)
        # The output layer is differentiated by hand, so that the logits are passed over only once.
        embedding = tf.cast(weights["embedding"], self.dtype)
        losses, by_logits = self._project(states, embedding, rows, smoothing, scale)
        gradients = tape.gradient(states, weights, output_gradients=tf.matmul(by_logits, embedding))
        looked_up = gradients["embedding"]
        gradients["embedding"] = tf.tensor_scatter_nd_add(
            tf.cast(tf.matmul(by_logits, states, transpose_a=True), tf.float32),
            looked_up.indices[:, None],
            looked_up.values,
        )
        return tf.reduce_sum(losses), gradients

    def read(self) -> Tensors:
        return {name: self.weights[name].read_value() for name in self.names}

    def _project(
        self, states: tf.Tensor, embedding: tf.Tensor, rows: Rows, smoothing: float, scale: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        real = tf.cast(_flat(rows.target_pair) > 0, tf.float32)
        logits = tf.matmul(states, embedding, transpose_b=True)  # [tokens, vocabulary]
        losses, by_logits = kernels.cross_entropy(logits, _flat(rows.labels), real * scale, smoothing)
        return losses * real, by_logits

    def _states(self, weights: Tensors, rows: Rows, dropout: float, keys: tf.Tensor) -> tf.Tensor:
        """The decoder's output, [rows * time, width]."""
        unused_keys = iter(tf.unstack(keys, self.dropout_sites))
        # Masks are [rows, keys, queries]. A token sees only its own pair.
        source, target = rows.source_pair, rows.target_pair
        causal = rows.target_position[:, :, None] <= rows.target_position[:, None, :]
        source_sees_source = source[:, :, None] == source[:, None, :]
        target_sees_target = (target[:, :, None] == target[:, None, :]) & causal
        target_sees_source = source[:, :, None] == target[:, None, :]

        embedded = self._embed(weights, rows.source, rows.source_position)
        encoder = _Stack(self, "encoder", weights, embedded, dropout, unused_keys)
        for layer in range(self.model.encoder_layers):
            encoder.attend_to_self(layer, source_sees_source)
            encoder.feed_forward(layer)

        embedded = self._embed(weights, rows.target, rows.target_position)
        decoder = _Stack(self, "decoder", weights, embedded, dropout, unused_keys)
        for layer in range(self.model.decoder_layers):
            decoder.attend_to_self(layer, target_sees_target)
            decoder.attend_to(encoder.normed, layer, target_sees_source)
            decoder.feed_forward(layer)
        return decoder.normed

    def _embed(self, weights: Tensors, ids: tf.Tensor, positions: tf.Tensor) -> tf.Tensor:
        tokens = tf.gather(weights["embedding"], _flat(ids)) * self.model.width**0.5
        return tf.cast(tokens + tf.gather(self.positions, _flat(positions)), self.dtype)


class _Stack:
    """One pass through the encoder or the decoder. `normed` is the input of the next sublayer."""

    def __init__(
        self,
        transformer: Transformer,
        name: str,
        weights: Tensors,
        embedded: tf.Tensor,
        dropout: float,
        keys: Iterator[tf.Tensor],
    ) -> None:
        self.heads, self.width = transformer.model.heads, transformer.model.width
        self.weights = {
            key.split(".")[1]: tf.unstack(tf.cast(value, transformer.dtype) if value.shape.rank == 3 else value)
            for key, value in weights.items()
            if key.startswith(name)
        }
        self.norms = zip(self.weights["norm_gain"], self.weights["norm_shift"], strict=True)
        self.add_and_norm = kernels.add_and_norm(dropout)
        self.keys = keys
        self.stream = tf.zeros_like(embedded, tf.float32)
        self._add(embedded)

    def attend_to_self(self, layer: int, visible: tf.Tensor) -> None:
        query, key, value = self._split(self.normed @ self.weights["self_in"][layer], 3, visible)
        self._add(self._attend(query, key, value, visible) @ self.weights["self_out"][layer])

    def attend_to(self, memory: tf.Tensor, layer: int, visible: tf.Tensor) -> None:
        (query,) = self._split(self.normed @ self.weights["cross_query"][layer], 1, visible)
        key, value = self._split(memory @ self.weights["cross_memory"][layer], 2, visible)
        self._add(self._attend(query, key, value, visible) @ self.weights["cross_out"][layer])

    def feed_forward(self, layer: int) -> None:
        inner = kernels.relu(self.normed @ self.weights["feed_in"][layer], self.weights["feed_in_bias"][layer])
        self._add(inner @ self.weights["feed_out"][layer], self.weights["feed_out_bias"][layer])

    def _add(self, branch: tf.Tensor, bias: tf.Tensor | None = None) -> None:
        bias = tf.zeros(self.width) if bias is None else bias
        self.stream, self.normed = self.add_and_norm(self.stream, branch, bias, *next(self.norms), next(self.keys))

    def _split(self, x: tf.Tensor, parts: int, visible: tf.Tensor) -> list[tf.Tensor]:
        """[rows * time, parts * width] to `parts` times [rows, heads, time, depth]."""
        x = tf.reshape(x, [tf.shape(visible)[0], -1, parts, self.heads, self.width // self.heads])
        return tf.unstack(tf.transpose(x, [2, 0, 3, 1, 4]), parts)

    def _attend(self, query: tf.Tensor, key: tf.Tensor, value: tf.Tensor, visible: tf.Tensor) -> tf.Tensor:
        scale = tf.constant((self.width // self.heads) ** -0.5)
        shares = kernels.attention_weights(tf.matmul(key, query, transpose_b=True), visible, scale)
        context = tf.matmul(shares, value, transpose_a=True)  # [rows, heads, time, depth]
        return tf.reshape(tf.transpose(context, [0, 2, 1, 3]), [-1, self.width])


def _flat(x: tf.Tensor) -> tf.Tensor:
    return tf.reshape(x, [-1])
