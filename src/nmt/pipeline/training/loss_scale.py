"""The factor that keeps small gradients from vanishing in float16. It adapts on the device, so the host never waits."""

import math

import tensorflow as tf

FIRST_LOSS_SCALE = 2.0**13
STEPS_TO_DOUBLE = 2000


class LossScale:
    """It is 1 until it is turned on."""

    def __init__(self) -> None:
        self.value = tf.Variable(1.0)
        self._doubles_at = tf.Variable(math.inf)

    def turn_on(self, value: float, last_overflow: int, step: int) -> None:
        """`step` is the last one that was taken."""
        self.value.assign(value)
        self._doubles_at.assign(step + STEPS_TO_DOUBLE - (step - last_overflow) % STEPS_TO_DOUBLE)

    def adapt(self, is_finite: tf.Tensor, step: tf.Tensor) -> tf.Tensor:
        """An overflow halves it, and a long run of good steps doubles it. Returns the new value."""
        is_due = step >= self._doubles_at
        self._doubles_at.assign(tf.where(is_due | ~is_finite, step + STEPS_TO_DOUBLE, self._doubles_at))
        return self.value.assign(self.value * tf.where(is_finite, tf.where(is_due, 2.0, 1.0), 0.5))
